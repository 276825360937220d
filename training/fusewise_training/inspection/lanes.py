"""What one recording is said to show over time: by its labels, and by the device's pipeline."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.messages import Decision, Message, State, class_name
from fusewise.model.model import Model
from fusewise.recordings.labels import tidy, usual_spellings
from fusewise.recordings.loading import Piece
from fusewise.recordings.reading import blocks_of
from fusewise.replaying import taught_pipeline


class Stretch(NamedTuple):
    start: float  # seconds from the start of the recording
    end: float
    label: str
    doubt: str = ""  # why the label is not to be trusted


def given(config: Config, pieces: list[Piece]) -> list[Stretch]:
    """The labels that spans or a label column give."""
    found, period = [], config.signal.period
    for piece in pieces:
        if (cells := piece.texts.get("label")) is not None:
            edges = [0, *(np.flatnonzero(cells[1:] != cells[:-1]) + 1).tolist(), len(cells)]
            found += [
                Stretch(piece.start + first * period, piece.start + last * period, class_name(label))
                for first, last in pairwise(edges)
                if (label := tidy(cells[first]))
            ]
    usual = usual_spellings([one.label for one in found], quietly=True)
    return merged(one._replace(label=usual[one.label]) for one in found)


def decided(config: Config, model: Model, pieces: list[Piece]) -> tuple[list[Stretch], list[Stretch], Array]:
    """The `label`, the `state`, and rows of a time and its `anomaly`, as `replay` gives them."""
    pipeline, labels, states = taught_pipeline(config, model), list[Stretch](), list[Stretch]()
    scores: list[tuple[float, float | None]] = []
    state: list[State] = []  # the latest, once there is one
    for piece in pieces:
        messages: list[Message] = []
        for block in blocks_of(config, piece.values, piece.start):
            messages += pipeline.push(block)
        decisions = [one for one in messages if isinstance(one, Decision)]
        labels += _labels(config, decisions, piece.start)
        scores += [*((one.time, one.anomaly) for one in decisions), (end_of(config, piece), None)]
        state = state[-1:] + [one for one in messages if isinstance(one, State)]
        states += _states(config, state, piece)
    return merged(labels), merged(states), np.array(scores, float)


def _labels(config: Config, decisions: list[Decision], begins: float) -> list[Stretch]:
    """Each lies over the signal that it is about: its window, or the middle hop where windows overlap."""
    period = config.signal.period
    window, hop = config.window_samples * period, config.hop_samples * period
    margin, found = max(0, window - hop) / 2, list[Stretch]()
    for one in decisions:
        end = one.time + period  # a decision has the time of its window's last row
        start = max(found[-1].end, end - window + margin) if found else max(begins, end - window)
        doubt = "novel" if one.novel else "unsure" if one.confidence < config.state.min_confidence else ""
        found.append(Stretch(start, end - margin * (one is not decisions[-1]), one.label, doubt))
    return found


def _states(config: Config, states: list[State], piece: Piece) -> list[Stretch]:
    """Each lasts until the next. A triggered one may end at once, so it also covers its window."""
    lead = config.window_samples * config.signal.period if config.trigger else 0
    ends = [*(one.time for one in states), end_of(config, piece)][1:]
    found = [
        Stretch(
            max(one.time - lead, piece.start), end, one.state, (one.reason or "").replace("background", "")
        )
        for one, end in zip(states, ends, strict=True)
        if one.reason not in ("idle", "no_data")
    ]
    return [one for one in found if one.end > one.start]


def end_of(config: Config, piece: Piece) -> float:
    return piece.start + len(piece.values) * config.signal.period


def touch(before: Stretch, after: Stretch) -> bool:
    """Messages have their times to a millisecond."""
    return after.start - before.end < 0.002


def merged(stretches: Iterable[Stretch]) -> list[Stretch]:
    result: list[Stretch] = []
    for one in stretches:
        if (
            result
            and (one.label, one.doubt) == (result[-1].label, result[-1].doubt)
            and touch(result[-1], one)
        ):
            result[-1] = result[-1]._replace(end=one.end)
        else:
            result.append(one)
    return result
