"""Rows of the grid in, windows out. Training and the device cut with these same classes."""

import math
from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np

from fusewise.base.samples import Array, Outage, Pause, Windows
from fusewise.config import Config
from fusewise.windows.baseline import Baseline
from fusewise.windows.history import History

Cuts = list[Windows | Pause | Outage]


class Cutter(Protocol):
    """Whatever takes the rows of the grid: a windower, or a recording being written."""

    @property
    def needed(self) -> int: ...

    def push(self, rows: Array, time: float) -> Cuts: ...

    def finish(self) -> Cuts: ...


class Windower(ABC):
    """Holds the rows that may still be needed. Positions count from the start of the unbroken stretch."""

    UPDATES = 4  # of the baseline, in the length of a window

    def __init__(self, config: Config) -> None:
        self.length = config.window_samples
        self._period = config.signal.period if config.rate_hz else 0.0  # rows with no rate share a time
        self._widths = np.bincount(config.signal.owners)  # each sensor's number of channels
        self._rows: Array = np.empty((0, self._widths.sum()), np.float32)
        self._first = 0  # the position of the first row held
        self._end = 0  # and one past the last
        self._time = 0.0  # of the last row
        self._last_window = -np.inf
        baselined = len(config.signal.baselined)
        self._baseline = Baseline(config, max(1, self.length // self.UPDATES)) if baselined else None
        self._levels: dict[int, Array] = {}  # the baseline, by update
        self._tracked = 0
        self.history: History | None = None  # which is told of every row and window

    def push(self, rows: Array, time: float) -> Cuts:
        """Take rows, of which the last was sampled at `time`."""
        self._rows = np.ascontiguousarray(np.concatenate([self._rows, rows], dtype=np.float32))
        self._end += len(rows)
        self._time = time
        if self.history:
            self.history.add(rows, time, fresh=self._end == len(rows))
        return self._cut() if self.needed <= 0 else []

    def finish(self) -> Cuts:
        """The stretch has ended: no window will span this point."""
        last = self._cut_last() if self._end else []
        self._rows, self._first, self._end, self._tracked, self._levels = self._rows[:0], 0, 0, 0, {}
        self._restart()
        return last

    @property
    @abstractmethod
    def needed(self) -> int:
        """The fewest further rows after which there could be something to cut."""

    @abstractmethod
    def _cut(self) -> Cuts: ...

    @abstractmethod
    def _cut_last(self) -> Cuts: ...

    @abstractmethod
    def _restart(self) -> None: ...

    def _between(self, start: int, stop: int) -> Array:
        """These rows; beyond those held, the nearest is repeated."""
        return self._rows.take(np.arange(start, stop) - self._first, axis=0, mode="clip")

    def _forget(self, before: int) -> None:
        self._track_to(before)
        before = min(before, self._tracked if self._baseline else self._end)
        if before > self._first:
            self._rows, self._first = self._rows[before - self._first :], before
            if self._baseline:
                oldest = before // self._baseline.step - 1
                self._levels = {update: level for update, level in self._levels.items() if update >= oldest}

    def _track(self, baseline: Baseline) -> float:
        start = self._tracked - self._first
        distance = baseline.update(self._rows[start : start + baseline.step])
        self._levels[self._tracked // baseline.step] = baseline.level
        self._tracked += baseline.step
        return distance

    def _track_to(self, position: int) -> None:
        while self._baseline and self._tracked <= min(position, self._end - self._baseline.step):
            self._track(self._baseline)

    def _one(self, start: int, stop: int) -> Windows:
        return self._windows(self._between(start, stop).T[None].copy(), np.array([start]))

    def _windows(self, values: Array, starts: Array) -> Windows:
        length, baseline = values.shape[2], np.zeros(values.shape[:2], np.float32)
        if self._baseline:
            self._track_to(max(0, starts[-1]))
            levels = [
                self._levels.get(max(0, s) // self._baseline.step, self._baseline.level) for s in starts
            ]
            baseline[:, self._baseline.columns] = np.nan_to_num(levels)
        present = fill(values, baseline, self._widths)
        times = self._time - np.maximum(self._end - length - starts, 0) * self._period
        times = np.maximum(times, self._last_window)
        self._last_window = times[-1]
        if self.history:
            self.history.mark(starts, length, baseline)
        return Windows(values, present, baseline, times)


def fill(values: Array, baseline: Array, widths: Array) -> Array:
    """Interpolate missing samples linearly, in place. A channel with no samples is set to its baseline.

    Gives the share of samples that each sensor had; `widths` are their numbers of channels.
    """
    present = np.ones((len(values), len(widths)), np.float32)
    if not math.isnan(values.item(values.argmin())):  # the first NaN counts as the least
        return present
    missing = np.isnan(values)
    present -= np.add.reduceat(missing.sum(axis=2), widths.cumsum() - widths, axis=1) / (
        widths * values.shape[2]
    )
    empty = missing.all(axis=2)
    values[empty] = baseline[empty][:, None]
    for window, channel in np.argwhere(missing.any(axis=2) & ~empty).tolist():
        gaps, row = missing[window, channel], values[window, channel]
        known = (~gaps).nonzero()[0]
        row[gaps] = np.interp(gaps.nonzero()[0], known, row[known])
    return present


class Sliding(Windower):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._hop = config.hop_samples
        self._next = 0  # where the next window starts

    @property
    def needed(self) -> int:
        return self._next + self.length - self._end

    def _cut(self) -> Cuts:
        starts = np.arange(self._next, self._end - self.length + 1, self._hop)
        row, cell = self._rows.strides
        shape = (len(starts), self._rows.shape[1], self.length)
        offset = (self._next - self._first) * row
        view: Array = np.ndarray(shape, np.float32, self._rows, offset, (self._hop * row, cell, row))
        windows = self._windows(view.copy(), starts)
        self._next += len(starts) * self._hop
        self._forget(self._next)
        return [windows]

    def _cut_last(self) -> Cuts:
        return []

    def _restart(self) -> None:
        self._next = 0
