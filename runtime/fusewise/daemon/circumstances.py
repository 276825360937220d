"""How the sensors stood when each part of the recent signal came. A lesson may be taught long after."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.messages import Health, Mounting
from fusewise.model.choices import FROZEN, WRONG_UNIT
from fusewise.teaching.lesson import Stretch
from fusewise.windows.history import Clip

KEPT = 1000  # changes


class Standing(NamedTuple):
    since: int  # the first row
    dead: list[bool]  # for each sensor: it gives numbers, but no signal
    mounting: dict[str, Mounting]
    turns: Sequence[Array]


class Circumstances:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._changes = deque([Standing(0, [False] * len(config.sensors), {}, ())], KEPT)

    def note(self, health: Health, turns: Sequence[Array], end: int) -> None:
        """The `health` is about the window that ends at this row."""
        dead, last = [each in (FROZEN, WRONG_UNIT) for each in health.sensors.values()], self._changes[-1]
        if (dead, health.mounting) != (last.dead, last.mounting):
            self._changes.append(Standing(end - self._config.window_samples, dead, health.mounting, turns))

    def stretch(self, label: str, origin: str, clip: Clip) -> Stretch:
        """A dead sensor is blanked, or its fault would be learnt."""
        own = self._at(clip.start + np.arange(len(clip.rows)))
        dead = np.array([each.dead for each in self._changes])[own][:, self._config.signal.owners]
        turns = self._changes[own[-1]].turns
        return Stretch.of(label, origin, clip.start, np.where(dead, np.nan, clip.rows), clip.baselines, turns)

    def mounted_as_now(self, clip: Clip) -> bool:
        return (
            self._changes[self._at(np.array(clip.start + len(clip.rows) - 1))].mounting
            == self._changes[-1].mounting
        )

    def _at(self, rows: Array) -> Array:
        return np.asarray(np.searchsorted([each.since for each in self._changes][1:], rows, side="right"))
