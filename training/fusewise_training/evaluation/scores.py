"""Scores from true and predicted classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from fusewise.base.samples import Array


class Scores(Struct):
    """All are shares of one. The four after accuracy are means over the classes that occur."""

    accuracy: float
    precision: float
    recall: float
    f_score: float
    false_alarm_rate: float
    per_class: dict[str, dict[str, float]]
    per_group: dict[str, float]
    confusion: list[list[int]]  # [true][predicted]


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
    true: Array, predicted: Array, groups: Array, classes: Sequence[str], group_names: Sequence[str]
) -> dict[str, Any]:
    """The fields of `Scores`, from indices into `classes` and `group_names`."""
    counts, correct = confusion(true, predicted, len(classes)), true == predicted
    measures, occurring = per_class(counts), np.unique(true)
    return {
        "accuracy": float(correct.mean()),
        **{name: float(values[occurring].mean()) for name, values in measures.items()},
        "per_class": {
            classes[index]: {name: float(values[index]) for name, values in measures.items()}
            for index in occurring
        },
        "per_group": {
            group_names[group]: float(correct[groups == group].mean()) for group in np.unique(groups)
        },
        "confusion": counts.tolist(),
    }
