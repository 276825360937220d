"""Samples at any times, from any number of tracks, laid on one even grid."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array

FILLED = 5  # so many samples in a row may be missing before there is a gap
HICCUP_S = 0.25  # or so long, if that is more and the window is four times as long
FINENESS = 64  # positions between two samples; a clock's rounding then changes no value


class Stretch(NamedTuple):
    """Consecutive rows of the grid."""

    start: float
    values: Array  # float32 [n, C]; NaN where nothing arrived
    after_gap: bool


def longest_step(period: float, window_s: float) -> float:
    """Samples further apart than this have a gap between them."""
    return max((FILLED + 1.5) * period, min(HICCUP_S, window_s / 4))


class Track:
    """The samples of one source or file that the grid has not passed yet."""

    def __init__(self, columns: Sequence[int], period: float) -> None:
        self.columns = list(columns)
        self.period = period
        self.longest = 0.0  # a step up to this is no gap, however long
        self.times: Array = np.empty(0)
        self.values: Array = np.empty((0, len(columns)), np.float32)
        self.latest = -np.inf

    def add(self, times: Array, values: Array) -> None:
        if times[0] <= self.latest:
            fresh = times > self.latest
            times, values = times[fresh], values[fresh]
        if len(times):
            self.times = np.concatenate([self.times, times])
            self.values = np.concatenate([self.values, values], dtype=np.float32)
            self.latest = times[-1]

    def forget(self, before: float) -> None:
        keep = max(0, int(self.times.searchsorted(before, "right")) - 1)
        self.times, self.values = self.times[keep:], self.values[keep:]

    def at(self, grid: Array, step: float) -> Array:
        """Interpolated values; NaN where a sample is missing."""
        first = max(0, int(self.times.searchsorted(grid[0])) - 1)
        times = self.times[first : int(self.times.searchsorted(grid[-1])) + 1]
        values = self.values[first : first + len(times)]
        if len(times) - len(grid) in (0, 1):
            close = np.abs(times[-len(grid) :] - grid).max() < step / FINENESS / 2
            if close:
                return values[-len(grid) :]
        position = np.rint(np.interp(grid, times, np.arange(len(times))) * FINENESS) / FINENESS
        left, right = np.floor(position).astype(int), np.ceil(position).astype(int)
        weight = (position - left).astype(np.float32)[:, None]
        result: Array = values[left] + weight * (values[right] - values[left])
        period = max(self.period, step)
        distance = np.minimum(np.abs(grid - times[left]), np.abs(times[right] - grid))
        result[distance > 0.9 * period] = np.nan
        return result


class Aligner:
    def __init__(self, tracks: Sequence[Track], rate_hz: float, window_s: float) -> None:
        self.tracks = tracks
        self._step = 1 / rate_hz
        self._slowest = max(self._step, *(track.period for track in tracks))
        self._longest = longest_step(self._slowest, window_s)
        self._width = sum(len(track.columns) for track in tracks)
        self._origin: float | None = None
        self._count = 0  # rows laid since the origin
        self._reached = -np.inf

    def restart(self) -> None:
        """The next sample starts a new stretch."""
        self._origin = None

    def drain(self, awaited: Collection[Track] = ()) -> list[Stretch]:
        """Lay the grid as far as every awaited track has come; with none awaited, as far as any has."""
        reach = [track.latest for track in awaited or self.tracks]
        horizon = min(reach) if awaited else max(reach)
        if horizon <= self._reached:
            return []
        times = np.concatenate([track.times for track in self.tracks])
        if len(self.tracks) > 1:
            times.sort()
        times = times[times.searchsorted(self._reached, "right") : times.searchsorted(horizon, "right")]
        longest = max(self._longest, *(track.longest for track in self.tracks))
        gaps = np.flatnonzero(np.diff(times, prepend=self._reached) > longest).tolist()
        stretches = []
        for first, stop in zip([0, *gaps], [*gaps, len(times)], strict=True):
            if stop == first:
                self._origin = None
                continue
            if first or self._origin is None:
                self._origin, self._count = self._common_start(times[first]), 0
            stretches += self._lay(self._origin, times[stop - 1])
        self._reached = horizon
        for track in self.tracks:
            track.forget(horizon - self._step)
        return stretches

    def _common_start(self, earliest: float) -> float:
        """Tracks that start at about the same time start together."""
        starts = (track.times[track.times.searchsorted(earliest) :][:1] for track in self.tracks)
        return float(max(start[0] for start in starts if len(start) and start[0] <= earliest + self._longest))

    def _lay(self, origin: float, end: float) -> list[Stretch]:
        count = int(np.floor((end - origin) / self._step + 0.5 / FINENESS)) + 1
        if count <= self._count:
            return []
        grid = origin + np.arange(self._count, count) * self._step
        if len(self.tracks) == 1 and self.tracks[0].columns == list(range(self._width)):
            values = self.tracks[0].at(grid, self._step)
        else:
            values = np.full((len(grid), self._width), np.nan, np.float32)
            for track in self.tracks:
                if len(track.times):
                    values[:, track.columns] = track.at(grid, self._step)
        after_gap, self._count = self._count == 0, count
        return [Stretch(float(grid[0]), values, after_gap)]
