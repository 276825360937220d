"""What flows from the sources to the model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SILENT, MISSING = "silent", "missing"  # a sensor's condition when none of its samples arrive, or too few


class Block(NamedTuple):
    """Consecutive samples of one source."""

    source: int  # index into the config's sources
    times: Array  # float64 [n], seconds
    values: Array  # float32 [n, that source's channels in the config's order]; NaN where missing


END = Block(0, np.empty(0), np.empty((0, 0), np.float32))  # marks a gap, or the end of the signal


class Windows(NamedTuple):
    """N consecutive windows of one length T, over all C channels of all S sensors in the config's order."""

    values: Array  # float32 [N, C, T], always finite; T is 1 where every sensor is of kind `features`
    present: Array  # float32 [N, S], the share of each sensor's samples that arrived rather than being filled
    baseline: Array  # float32 [N, C], each gas channel's resting level; zero for other channels
    times: Array  # float64 [N], when each window ended

    def rows(self, rows: Array | slice) -> "Windows":
        return Windows(*(part[rows] for part in self))

    def split(self, most: int) -> list["Windows"]:
        count = len(self.times)
        return (
            [self] if 0 < count <= most else [self.rows(slice(at, at + most)) for at in range(0, count, most)]
        )


class Pause(NamedTuple):
    """Windows have stopped coming, and why. Sent once per pause."""

    time: float
    reason: str  # "no_data" or "warming_up", or "idle" between triggered windows


class Outage(NamedTuple):
    """Which sources cannot be heard, from now on. Sent whenever that changes."""

    time: float
    conditions: tuple[str | None, ...]  # for each source: SILENT, MISSING, or None while its samples come
