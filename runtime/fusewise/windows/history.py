"""The recent raw signal, in a ring buffer, and where each window lay in it."""

from bisect import bisect_right
from collections import deque
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config

KEPT_S = 300.0
MAX_VALUES = 500_000  # 2 MB
MIN_WINDOWS = 3  # however large they are
MAX_MARKS = 4000


class Clip(NamedTuple):
    """An unbroken stretch of signal."""

    start: int  # the position of its first row
    time: float  # when that was sampled
    rows: Array  # float32 [n, C]; NaN where missing
    baselines: Array  # float32 [n, channels that have a baseline]


class Mark(NamedTuple):
    """A window. A triggered one may reach past its stretch, whose first or last row is then repeated."""

    start: int
    stop: int
    first: int  # the first row of its stretch
    end: int  # one past the last row that had arrived
    baseline: bytes  # float32; an array would take ten times the memory


class History:
    """Positions count rows since the start. The nth window is that of the decision whose `seq` is n."""

    def __init__(self, config: Config) -> None:
        channels, signal = len(config.channels), config.signal
        usual = min(round(KEPT_S * signal.rate_hz), MAX_VALUES // (channels + 2))
        self._size = max(usual, MIN_WINDOWS * config.window_samples)
        self._rows, self._times = np.empty((self._size, channels), np.float32), np.empty(self._size)
        self._fresh = np.empty(self._size, bool)  # whether a row begins a stretch
        self._period, self._baselined = signal.period if config.rate_hz else 0.0, signal.baselined
        self._sliding = not config.trigger
        self._marks: deque[Mark] = deque(maxlen=MAX_MARKS)
        self._first = self.end = self.windows = 0  # the latest stretch's first row; rows and windows so far

    @property
    def oldest(self) -> int:
        return max(0, self.end - self._size)

    def add(self, rows: Array, time: float, fresh: bool) -> None:
        """The last row was sampled at `time`. `fresh` rows do not follow on from those before."""
        self._first = self.end if fresh else self._first
        self.end += len(rows)
        rows = rows[-self._size :]
        while left := len(rows):  # twice, where the ring comes round
            at = (self.end - left) % self._size
            count = min(left, self._size - at)
            places = slice(at, at + count)
            self._rows[places], self._fresh[places] = rows[:count], False
            self._times[places] = time - np.arange(left - 1.0, left - 1 - count, -1) * self._period
            self._fresh[at], rows = self.end - left == self._first, rows[count:]

    def mark(self, starts: Array, length: int, baselines: Array) -> None:
        """`starts` count from the beginning of the latest stretch."""
        for start, baseline in zip(
            (starts + self._first).tolist(), baselines[:, self._baselined], strict=True
        ):
            self._marks.append(Mark(start, start + length, self._first, self.end, baseline.tobytes()))
        self.windows += len(starts)
        while self._marks and max(self._marks[0].start, self._marks[0].first) < self.oldest:
            self._marks.popleft()

    def since(self, time: float) -> int:
        """The position of the first row from this time on."""
        positions = range(self.oldest, self.end)
        return self.oldest + bisect_right(positions, time, key=lambda at: self._times[at % self._size])

    def window(self, seq: int) -> Clip | None:
        """The signal behind a decision, if it is still held."""
        if not 0 < self.windows - seq <= len(self._marks):
            return None
        mark = self._marks[seq - self.windows]
        if max(mark.start, mark.first) < self.oldest:
            return None
        positions = np.arange(mark.start, mark.stop).clip(mark.first, mark.end - 1)
        return self._clip(positions, np.tile(np.frombuffer(mark.baseline, np.float32), (len(positions), 1)))

    def stretches(self, start: int, stop: int) -> list[Clip]:
        """The rows between these positions that are held, parted at the gaps."""
        positions = np.arange(max(start, self.oldest), min(stop, self.end))
        parts = np.split(positions, np.flatnonzero(self._fresh[positions % self._size]))
        return [self._clip(part, self._baselines(part)) for part in parts if len(part)]

    def begins(self, position: int) -> bool:
        """Whether there is a gap before this row."""
        return bool(self._fresh[position % self._size])

    def examples(self, start: int, stop: int) -> list[Clip]:
        """What can be learnt from between these positions: the stretches, or each triggered window."""
        if self._sliding:
            return self.stretches(start, stop)
        seqs = enumerate(self._marks, self.windows - len(self._marks))
        found = (self.window(seq) for seq, mark in seqs if start < min(mark.stop, mark.end) <= stop)
        return [clip for clip in found if clip]

    def _clip(self, positions: Array, baselines: Array) -> Clip:
        places = positions % self._size
        return Clip(int(positions[0]), float(self._times[places[0]]), self._rows[places], baselines)

    def _baselines(self, positions: Array) -> Array:
        """For each row, the baseline of the latest window to have started."""
        if not len(self._baselined) or not self._marks:
            return np.zeros((len(positions), len(self._baselined)), np.float32)
        first, last = (
            max(1, bisect_right(self._marks, at, key=attrgetter("start"))) for at in positions[[0, -1]]
        )
        marks = [self._marks[index] for index in range(first - 1, last)]
        levels = np.array([np.frombuffer(mark.baseline, np.float32) for mark in marks])
        return levels[np.searchsorted([mark.start for mark in marks[1:]], positions, side="right")]
