"""An EWMA control chart of every feature's deviation from the nearest mode."""

import math
from collections import deque

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.model.manifest import NormalRecord
from fusewise.normal.impossible import vibrating
from fusewise.normal.modes import Modes

NORM = 6  # the score is this norm of the deviations: near their largest, and more if many are large
LIMIT = 6.0  # thresholds, that one window counts for at most: a knock raises no alarm, and an alarm ends soon
LEAST_LIMIT = 3.0
ORDINARY = 3.0  # standard deviations
MOST_RECENT = 100  # windows that are scored again after a lesson
FADED = 1e-4  # the share of the averages under which a mode's part is dropped


def smoothing(seconds: float, step_s: float) -> float:
    """The weight of a new window, for a time constant of so many `seconds`."""
    return 1 - math.exp(-step_s / seconds) if seconds else 1.0


def window_limit(config: Config, record: NormalRecord) -> float:
    """A knock spoils a window's length of a vibration, so a window over a second long counts for less.

    A low sensitivity must not put the threshold out of reach.
    """
    seconds = max(1.0, config.signal.window_s) if vibrating(record) else 1.0
    return max(LIMIT / seconds, LEAST_LIMIT / min(1.0, config.anomaly.sensitivity))


class Chart:
    """Each mode has its own part of the averages. A signal between two modes is over one and under the other,
    and in one average those would cancel."""

    def __init__(self, record: NormalRecord, modes: Modes, step_s: float, limit: float = LIMIT) -> None:
        """Each window brings `step_s` of new signal, and counts for `limit` thresholds at most."""
        self.modes, self._weight = modes, smoothing(record.smoothing_s, step_s)
        self._limit = limit * record.threshold
        self._channels = np.array([each.channel for each in record.features])
        self._of_movement = np.array(
            [each.kind not in ("level", "rise", "share") for each in record.features]
        )
        spreads = {each.channel: at for at, each in enumerate(record.features) if each.kind == "spread"}
        self._spreads = np.array([spreads.get(channel, 0) for channel in self._channels.tolist()])
        self._recent = deque[tuple[Array, Array, Array]](maxlen=min(round(3 / self._weight), MOST_RECENT))
        # [3, features]: deviations in standard deviations, the same as they are, and the mode's share
        self._parts: dict[int, Array] = {}

    @property
    def score(self) -> float:
        """Parts add up channel by channel, so one that is not read counts the same whatever the mode."""
        sizes = [np.bincount(self._channels, part[0] ** NORM) ** (1 / NORM) for part in self._parts.values()]
        return float(np.linalg.norm(np.sum(sizes, axis=0), NORM)) if sizes else 0.0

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
            new = np.array([z / max(1, float(np.linalg.norm(z, NORM)) / self._limit), residual, read])
            kept = 1 - self._weight * read
            self._parts = {at: part * kept for at, part in self._parts.items() if part[2].max() > FADED}
            self._parts[mode] = self._parts.get(mode, 0) + self._weight * new
        return self.score

    def reconsider(self) -> None:
        """Begin again with the latest windows, by the present modes."""
        self._parts.clear()
        for window in list(self._recent):
            self.step(*window)

    def forget(self, features: Array) -> None:
        for part in self._parts.values():
            part[:, features] = 0

    def deviations(self) -> tuple[Array, Array]:
        """Each feature's, in standard deviations and in its own unit, from the mode that scores most."""
        parts = list(self._parts.values()) or [np.zeros((3, len(self._channels)))]
        z, amounts, share = max(parts, key=lambda part: float(np.linalg.norm(part[0], NORM)))
        return z, amounts / np.maximum(share, FADED)
