"""Samples at any times, from any number of tracks, laid on one even grid."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.ingest.filters import LowPass
from fusewise.ingest.pacing import LEAST_RATE, steps_to

FILLED = 5  # so many samples in a row may be missing before there is a gap
HICCUP_S = 0.25  # or this many seconds, if that is more, but at most a quarter of a window
TIE = 1.001  # moves a threshold off the round numbers that stamps have, where rounding would decide
FINENESS = 64  # interpolation weights are rounded to 1/64, so that jitter in a stamp changes no value
FILTERED = 1.3  # a source over this many times the grid's rate is low-pass filtered
NEAR = 0.1  # a source this close to the grid's rate is not interpolated, which would smooth its noise


class Stretch(NamedTuple):
    """Consecutive rows of the grid."""

    start: float
    values: Array  # float32 [n, C]; NaN where nothing arrived
    after_gap: bool


def longest_step(period: float, window_s: float) -> float:
    """Samples further apart than this have a gap between them."""
    return max((FILLED + 1.5) * period, min(HICCUP_S, window_s / 4)) * TIE


class Track:
    """The samples of one source or file that the grid has not passed yet."""

    def __init__(self, columns: Sequence[int], period: float, step: float) -> None:
        """`period` is what the config says of its samples, and `step` of the grid."""
        self.columns = list(columns)
        self.period = self.pace = period
        self.longest = 0.0  # a step up to this is no gap, however long
        self.times: Array = np.empty(0)
        self.values: Array = np.empty((0, len(columns)), np.float32)
        self.latest = -np.inf
        self._step = step
        self._taken = -np.inf  # the time of the last sample that was taken as it is
        self._filter: LowPass | None = None

    def add(self, times: Array, values: Array, pace: float = 0) -> None:
        """A `pace`, the seconds between these samples, marks the start of a new stretch."""
        if pace:
            self.pace = pace
            self.flush()
        self._keep(*(self._filter.push(times, values) if self._filter else (times, values)))

    def flush(self) -> None:
        """The stretch has ended, so the filter lets its last samples out."""
        if self._filter:
            self._keep(*self._filter.push(self.times[:0], self.values[:0], last=True))
        ratio = self._step / self.pace if self.pace else 0
        self._filter = LowPass(min(ratio, 2000)) if ratio > FILTERED else None

    def _keep(self, times: Array, values: Array) -> None:
        if len(times) and times[0] <= self.latest:
            fresh = times > self.latest
            times, values = times[fresh], values[fresh]
        if len(times):
            self.times = np.concatenate([self.times, times])
            self.values = np.concatenate([self.values, values], dtype=np.float32)
            self.latest = times[-1]

    def forget(self, before: float) -> None:
        keep = max(0, int(self.times.searchsorted(before, "right")) - 2)
        self.times, self.values = self.times[keep:], self.values[keep:]

    def at(self, grid: Array) -> Array:
        """Interpolated values; NaN where a sample is missing."""
        step = self._step
        first = max(0, int(self.times.searchsorted(grid[0])) - 2)  # one spare, which may have been skipped
        times = self.times[first : int(self.times.searchsorted(grid[-1])) + 1]
        values = self.values[first : first + len(times)]
        if len(times) - len(grid) in (0, 1, 2):
            close = np.abs(times[-len(grid) :] - grid).max() < step / 10_000
            if close:
                self._taken = times[-1]
                return values[-len(grid) :]
        position = np.rint(np.interp(grid, times, np.arange(len(times))) * FINENESS) / FINENESS
        left, right = np.floor(position).astype(int), np.ceil(position).astype(int)
        weight, span = (position - left).astype(np.float32), times[right] - times[left]
        if abs(self.pace / step - 1) < NEAR:
            nearest, close = self._in_turn(position, times), span < 1.5 * step * TIE
            left, right = np.where(close, nearest, left), np.where(close, nearest, right)
        before = values.take(left, axis=0)
        result: Array = before + weight[:, None] * (values.take(right, axis=0) - before)
        period = max(self.period, step)
        behind, ahead = np.abs(grid - times[left]), np.abs(times[right] - grid)
        distance = np.minimum(behind, ahead)
        lost = (span > period / LEAST_RATE) | (span == 0)  # or the grid is beyond the samples
        usual = self.pace if period < self.pace <= period / LEAST_RATE else period
        result[lost & (distance > 0.9 * usual * TIE)] = np.nan
        return result

    def _in_turn(self, position: Array, times: Array) -> Array:
        """Indices of consecutive samples. One is skipped or repeated only once they drift a sample off."""
        taken, at, index = np.empty(len(position), int), 0, int(times.searchsorted(self._taken, "right"))
        while at < len(position):
            ahead = position[at : at + 256]
            index = index if abs(index - ahead[0]) < 0.9 else int(ahead[0] + 0.5)
            own = np.arange(index, index + len(ahead))
            count = int(np.append(np.abs(own - ahead) < 0.9, False).argmin())
            taken[at : at + count], at, index = own[:count], at + count, index + count
        self._taken = times[taken[-1]]
        return taken


class Aligner:
    def __init__(self, tracks: Sequence[Track], rate_hz: float, window_s: float) -> None:
        self.tracks = tracks
        self._step = 1 / rate_hz
        self._slowest = max(self._step, *(track.period for track in tracks))
        self._longest = longest_step(self._slowest, window_s)
        self._width = sum(len(track.columns) for track in tracks)
        self._origin: float | None = None
        self._count = 0  # rows laid since the origin
        self._laid = False  # any, ever
        self._reached = -np.inf

    def restart(self) -> None:
        """The next sample starts a new stretch."""
        self._origin = None

    def drain(self, awaited: Collection[Track] = ()) -> list[Stretch]:
        """Resample up to the time that every awaited track has reached; with none, that any track has."""
        reach = [track.latest for track in awaited or self.tracks]
        horizon = min(reach) if awaited else max(reach)
        if horizon <= self._reached:
            return []
        times = self.tracks[0].times
        if len(self.tracks) > 1:
            times = np.sort(np.concatenate([track.times for track in self.tracks]))
        times = times[times.searchsorted(self._reached, "right") : times.searchsorted(horizon, "right")]
        longest = max(self._longest, *(track.longest for track in self.tracks))
        gaps = (steps_to(times, self._reached) > longest).nonzero()[0].tolist()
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
        rounding = min(self._step, *(track.pace or self._step for track in self.tracks)) / 1000
        count = int((end - origin + rounding) // self._step) + 1
        if count <= self._count:
            return []
        grid = origin + np.arange(self._count, count) * self._step
        if len(self.tracks) == 1 and self.tracks[0].columns == list(range(self._width)):
            values = self.tracks[0].at(grid)
        else:
            values = np.full((len(grid), self._width), np.nan, np.float32)
            for track in self.tracks:
                if len(track.times):
                    values[:, track.columns] = track.at(grid)
        after_gap, self._count, self._laid = self._count == 0 and self._laid, count, True
        return [Stretch(float(grid[0]), values, after_gap)]
