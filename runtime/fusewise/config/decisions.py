"""The sections that say how windows are judged, and how decisions become a state."""

from typing import Annotated

from msgspec import Meta

from fusewise.config.section import Section

Seconds = Annotated[float, Meta(ge=0, lt=1e9)]


class StateSettings(Section, frozen=True):
    hold_s: Seconds | None = None  # how long a new answer must last; left out, a filter decides
    class_hold_s: dict[str, Seconds] = {}  # noqa: RUF012  (msgspec copies it)
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.5


class AnomalySettings(Section, frozen=True):
    sensitivity: Annotated[float, Meta(ge=0.01, le=100)] = 1.0  # multiplies the score, whose threshold is 1
    learn_s: Seconds = 0.0  # how long a bundle of normal operation keeps learning, once installed
