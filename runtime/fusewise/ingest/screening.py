"""Keeping impossible values out."""

from collections.abc import Iterable

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config

DAMAGED_RUN = 3  # more consecutive impossible rows than this are a broken sensor, not a damaged line


class Screen:
    """Drops a row with an impossible value. If they keep coming, only those values go missing."""

    def __init__(self, config: Config, columns: Iterable[int]) -> None:
        limits = np.array([sensor.possible for sensor in config.signal.channel_sensors])
        self._low, self._high = limits[list(columns)].T
        self._floor, self._ceiling = self._low.max(), self._high.min()
        self.run = 0

    def all_possible(self, values: Array) -> bool:
        """A fast check against the tightest limits. False means only that a full check is needed."""
        flat = values.ravel()  # on a few rows, `min` and `max` cost several times as much as these
        return bool(self._floor <= flat[flat.argmin()] and flat[flat.argmax()] <= self._ceiling)

    def impossible(self, values: Array) -> Array:
        return (values < self._low) | (values > self._high)  # type: ignore[no-any-return]

    def keep(self, values: Array) -> Array | None:
        """Which rows to keep; None for all. Impossible values become NaN in place."""
        if self.all_possible(values):
            self.run = 0
            return None
        values[np.isinf(values)] = np.nan
        wrong = self.impossible(values)
        if not wrong.any():
            self.run = 0
            return None
        values[wrong] = np.nan
        bad, index = wrong.any(axis=1), np.arange(len(values))
        runs = index - np.maximum.accumulate(np.where(bad, -1 - self.run, index))
        self.run = int(runs[-1])
        return ~bad | (runs > DAMAGED_RUN)
