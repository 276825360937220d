"""An EWMA control chart of every feature's deviation from the nearest mode."""

import math
from collections import deque

import numpy as np

from fusewise.base.samples import Array
from fusewise.model.manifest import NormalRecord
from fusewise.normal.modes import Modes

NORM = 6  # the score is this norm of the deviations: near their largest, and more if many are large
LIMIT = 6.0  # thresholds, that one window counts for at most: a knock raises no alarm, and an alarm ends soon
ORDINARY = 3.0  # standard deviations
MOST_RECENT = 100  # windows that are scored again after a lesson


def smoothing(seconds: float, step_s: float) -> float:
    """The weight of a new window, for a time constant of so many `seconds`."""
    return 1 - math.exp(-step_s / seconds) if seconds else 1.0


class Chart:
    def __init__(self, record: NormalRecord, modes: Modes, step_s: float) -> None:
        """Each window brings `step_s` of new signal."""
        self.modes, self._weight = modes, smoothing(record.smoothing_s, step_s)
        self._limit = LIMIT * record.threshold
        self._channels = np.array([each.channel for each in record.features])
        self._of_movement = np.array(
            [each.kind not in ("level", "rise", "share") for each in record.features]
        )
        spreads = {each.channel: at for at, each in enumerate(record.features) if each.kind == "spread"}
        self._spreads = np.array([spreads.get(channel, 0) for channel in self._channels.tolist()])
        self._recent = deque[tuple[Array, Array, Array]](maxlen=min(round(3 / self._weight), MOST_RECENT))
        self._averages = np.zeros((2, len(record.features)))  # in standard deviations, and as they are

    @property
    def score(self) -> float:
        return float(np.linalg.norm(self._averages[0], NORM))

    def step(self, features: Array, read: Array, flat: Array) -> float:
        """The score. Features that are not `read` keep their averages.

        A `flat` channel may be freezing, which says nothing of the machine. So it counts against normal only
        by a level that is no ordinary reading, and for normal only in a mode in which it is often flat.
        """
        self._recent.append((features, read, flat))
        modes, flat = self.modes, flat[self._channels]
        if read.any():
            mode = modes.nearest(features, read & ~(flat & self._of_movement))
            residual = np.nan_to_num(features - modes.means[mode])
            if flat.any():
                usual = np.abs(residual / modes.spreads[mode])[self._spreads] < ORDINARY
                reach = ORDINARY * np.exp((modes.means[mode] + modes.spreads[mode])[self._spreads[flat]])
                residual[flat] *= ~self._of_movement[flat] & (np.abs(residual[flat]) > reach)
                read = read & (~flat | usual | (residual != 0))
            residual = np.where(read, residual, 0)
            z = residual / modes.smoothed[mode]
            new = np.array([z / max(1, float(np.linalg.norm(z, NORM)) / self._limit), residual])
            self._averages += self._weight * read * (new - self._averages)
        return self.score

    def reconsider(self) -> None:
        """Begin again with the latest windows, by the present modes."""
        self._averages[:] = 0
        for window in list(self._recent):
            self.step(*window)

    def forget(self, features: Array) -> None:
        self._averages[:, features] = 0

    def deviations(self) -> tuple[Array, Array]:
        """Each feature's, in standard deviations and in its own unit."""
        return self._averages[0], self._averages[1]
