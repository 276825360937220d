"""What is wrong with the recordings."""

from collections.abc import Iterator

import numpy as np

from fusewise_training.evaluation.scores import Scores
from fusewise_training.evaluation.wording import listed
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.intervals import FEW_GROUPS

MAX_IMBALANCE = 3  # the largest class over the smallest


def problems(training_set: TrainingSet, scores: Scores) -> Iterator[str]:
    counts = {name: max(1, its.windows) for name, its in scores.class_details.items()}
    most, least = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    if counts[most] > MAX_IMBALANCE * counts[least]:
        yield (
            f"The classes are out of balance: {most} has {counts[most] / counts[least]:.0f} times as many "
            f"windows as {least}. Record more of the rare ones."
        )
    if few := [name for name, its in scores.class_details.items() if its.groups < FEW_GROUPS]:
        yield (
            f"Too few groups: {listed(few)} came from fewer than {FEW_GROUPS} people, days or recordings, "
            "so the model has seen little of how they vary."
        )
    lows, highs = (
        end([end(clip.windows.values, axis=(0, 2)) for clip in training_set.clips], axis=0)
        for end in (np.min, np.max)
    )
    if constant := [
        name for name, same in zip(training_set.config.channels, lows == highs, strict=True) if same
    ]:
        yield f"Constant channels: {', '.join(constant)} never changed. Check the wiring, or leave them out."
