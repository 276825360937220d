"""What the model, and any lessons, make of each window."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fusewise.adaptation.taught import TaughtModel
from fusewise.model.choices import SOUND, Choice
from fusewise.model.model import Model, Readings, Typicality

TYPICAL = Typicality(0.0, False, 1.0, 1.0)


class Verdict(NamedTuple):
    probabilities: list[float]
    at_end: list[float]  # the same about the window's last moment, if the bundle can tell
    label: int
    anomaly: float
    typicality: Typicality


def judge(
    model: Model,
    taught: TaughtModel | None,
    choice: Choice,
    present: Choice | None,
    readings: Readings,
    conditions: Sequence[str],
) -> Iterator[Verdict]:
    """A window that is like a lesson is typical, whatever training would say."""
    trusted = [condition in SOUND for condition in conditions]
    probabilities, labels, anomaly = model.answer(choice, readings, trusted)
    typicality = model.typicality(labels, readings, trusted)
    at_end = model.fuse(present, readings)[1] if present else None
    if taught:
        probabilities, strangeness = taught.correct(choice, readings.features, tuple(trusted), probabilities)
        labels, anomaly = probabilities.argmax(1), np.minimum(anomaly, strangeness)
        typicality = [TYPICAL if far <= 1 else own for far, own in zip(strangeness, typicality, strict=True)]
        if present and at_end is not None:
            at_end = taught.correct(present, readings.features, tuple(trusted), at_end)[0]
    rows = probabilities.tolist()
    ends = rows if at_end is None else at_end.tolist()
    return map(Verdict, rows, ends, labels.tolist(), anomaly.tolist(), typicality)
