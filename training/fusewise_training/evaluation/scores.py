"""Scores from true and predicted classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from fusewise.base.samples import Array
from fusewise_training.fitting.intervals import Interval, interval, units_of


class ClassDetail(Struct):
    interval: Interval  # 95%, of its recall
    windows: int  # that do not overlap
    groups: int
    taken_for: dict[str, float]  # the shares of its windows that got each wrong answer, the largest first


class GroupDetail(Struct):
    windows: int  # that do not overlap
    weakest: str  # the class with the least recall in this group
    weakest_recall: float


class Scores(Struct):
    """All are shares of one. The four after accuracy are means over the classes that occur."""

    accuracy: float
    precision: float
    recall: float
    f_score: float
    false_alarm_rate: float
    per_class: dict[str, dict[str, float]]
    per_group: dict[str, float]
    confusion: list[list[int]]  # [true][predicted], of all windows, overlapping or not
    separate_windows: int  # that do not overlap
    interval: Interval  # 95%, of the accuracy
    recall_interval: Interval
    class_details: dict[str, ClassDetail]
    group_details: dict[str, GroupDetail]


def confusion(true: Array, predicted: Array, classes: int) -> Array:
    """Counts [true, predicted]."""
    return np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, classes)


def per_class(counts: Array) -> dict[str, Array]:
    """Precision, recall, F-score and false-alarm rate, each [C]; zero where there is nothing to divide by.

    A class's false-alarm rate is the share of the other classes' windows that were taken for it.
    """
    correct, true, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    return {
        "precision": correct / np.maximum(predicted, 1),
        "recall": correct / np.maximum(true, 1),
        "f_score": 2 * correct / np.maximum(true + predicted, 1),
        "false_alarm_rate": (predicted - correct) / np.maximum(counts.sum() - true, 1),
    }


def score(
    true: Array,
    predicted: Array,
    groups: Array,
    classes: Sequence[str],
    group_names: Sequence[str],
    separate: Array | None = None,
) -> dict[str, Any]:
    """The fields of `Scores`, from indices into `classes` and `group_names`, in order of time.

    `separate` marks windows that do not overlap each other; all of them, if it is left out.
    """
    counts, correct = confusion(true, predicted, len(classes)), true == predicted
    measures, occurring, units = per_class(counts), np.unique(true), units_of(true, groups)
    counted = np.ones(len(true), bool) if separate is None else separate

    def of_class(index: int) -> ClassDetail:
        own, row = true == index, counts[index]
        wrong = [other for other in np.argsort(-row, kind="stable") if other != index and row[other]]
        return ClassDetail(
            interval(correct[own], true[own], units[own], int(counted[own].sum())),
            int(counted[own].sum()),
            len(np.unique(groups[own])),
            {classes[other]: float(row[other] / row.sum()) for other in wrong},
        )

    def of_group(own: Array) -> GroupDetail:
        present, label = np.unique(true[own], return_inverse=True)
        recalls = np.bincount(label, correct[own]) / np.bincount(label)
        return GroupDetail(int(counted[own].sum()), classes[present[recalls.argmin()]], float(recalls.min()))

    rows = {group_names[group]: np.flatnonzero(groups == group) for group in np.unique(groups)}
    return {
        "accuracy": float(correct.mean()),
        **{name: float(values[occurring].mean()) for name, values in measures.items()},
        "per_class": {
            classes[index]: {name: float(values[index]) for name, values in measures.items()}
            for index in occurring
        },
        "per_group": {name: float(correct[own].mean()) for name, own in rows.items()},
        "confusion": counts.tolist(),
        "separate_windows": int(counted.sum()),
        "interval": interval(correct, true, units, int(counted.sum())),
        "recall_interval": interval(correct, true, units, int(counted.sum()), balanced=True),
        "class_details": {classes[index]: of_class(index) for index in occurring},
        "group_details": {name: of_group(own) for name, own in rows.items()},
    }


def score_names(
    true: Sequence[str],
    predicted: Sequence[str],
    groups: Sequence[str],
    classes: Sequence[str],
    separate: Array | None = None,
) -> dict[str, Any]:
    """The same, from each window's names."""
    labels, answers = (np.array([*map(classes.index, each)]) for each in (true, predicted))
    group_names, of_row = np.unique(groups, return_inverse=True)
    return score(labels, answers, of_row, classes, group_names.tolist(), separate)
