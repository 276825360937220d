"""What is wrong with the recordings."""

from collections.abc import Iterator

import numpy as np

from fusewise_training.features.training_set import TrainingSet

MAX_IMBALANCE = 3  # the largest class over the smallest
FEW_GROUPS = 3


def problems(training_set: TrainingSet) -> Iterator[str]:
    table = training_set.table
    counts = np.bincount(table.y)
    if counts.max() > MAX_IMBALANCE * counts.min():
        most, least = table.classes[counts.argmax()], table.classes[counts.argmin()]
        yield (
            f"The classes are out of balance: {most} has {counts.max() / counts.min():.0f} times as many "
            f"windows as {least}. Record more of the rare ones."
        )
    groups = {name: len(set(table.groups[table.y == index])) for index, name in enumerate(table.classes)}
    if few := [name for name, count in groups.items() if count < FEW_GROUPS]:
        yield (
            f"Too few groups: {', '.join(few)} came from fewer than {FEW_GROUPS} people, days or recordings, "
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
