"""An EWMA control chart of every feature's deviation from the nearest mode."""

import math

import numpy as np

from fusewise.base.samples import Array
from fusewise.model.manifest import NormalRecord
from fusewise.normal.modes import Modes

NORM = 6  # the score is this norm of the deviations: near their largest, and more if many are large
LIMIT = 6.0  # thresholds, that one window counts for at most: a knock raises no alarm, and an alarm ends soon


def smoothing(seconds: float, step_s: float) -> float:
    """The weight of a new window, for a time constant of so many `seconds`."""
    return 1 - math.exp(-step_s / seconds) if seconds else 1.0


class Chart:
    def __init__(self, record: NormalRecord, modes: Modes, step_s: float) -> None:
        """Each window brings `step_s` of new signal."""
        self.modes, self._weight = modes, smoothing(record.smoothing_s, step_s)
        self._limit = LIMIT * record.threshold
        self._channels = np.array([each.channel for each in record.features])
        self._of_movement = np.array([each.kind not in ("level", "rise") for each in record.features])
        self._averages = np.zeros((2, len(record.features)))  # in standard deviations, and as they are

    def step(self, features: Array, read: Array, flat: Array) -> float:
        """The score. Features that are not `read` keep their averages.

        Of a `flat` channel only the level counts: it may be freezing, which says nothing of the machine.
        """
        modes, skipped = self.modes, self._of_movement & flat[self._channels]
        if read.any():
            mode = modes.nearest(features, read & ~skipped)
            residual = np.where(read & ~skipped, np.nan_to_num(features - modes.means[mode]), 0)
            z = residual / modes.smoothed[mode]
            new = np.array([z / max(1, float(np.linalg.norm(z, NORM)) / self._limit), residual])
            self._averages += self._weight * read * (new - self._averages)
        return float(np.linalg.norm(self._averages[0], NORM))

    def forget(self, features: Array) -> None:
        self._averages[:, features] = 0

    def deviations(self) -> tuple[Array, Array]:
        """Each feature's, in standard deviations and in its own unit."""
        return self._averages[0], self._averages[1]
