"""How far apart samples are: by their stamps, or by when they arrive."""

import math
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.ingest.cells import DAY

LEAST_RATE = 0.375  # a board under this share of the config's rate is `missing`; above, it is resampled
MOST_RATE = 4.4  # a board with no clock, at over this many times the config's rate, is taken to be a replay
TYPICAL_PERIOD = 0.06  # where no rate is known, steps under 2 are seconds, and under 2,000 milliseconds
SLOWEST_S = 900  # the longest step between Unix timestamps; a larger one is an uptime in a finer unit
TICKS = (1, 1e-3, 1e-6, 1e-9)


class Steps(NamedTuple):
    """What some stamps say of their pace, in their own unit."""

    usual: float  # from one row to the next; 0 if they do not rise
    bunch: float  # from one bunch of rows to the next, where rows share stamps or nearly do; else 0
    bunches: int


def steps_to(times: Array, before: float) -> Array:
    """As `np.diff` with `prepend`, at a fraction of its cost for a few times."""
    steps = times - before
    np.subtract(times[1:], times[:-1], steps[1:])
    return steps


def measure_steps(stamps: Array) -> Steps:
    """The usual step, ignoring gaps, resets and damaged stamps. A row with no stamp shares the last one."""
    known = np.isfinite(stamps)
    steps = np.diff(stamps[np.maximum.accumulate(np.where(known, np.arange(len(stamps)), known.argmax()))])
    if not (rising := steps[steps > 0]).size:
        return Steps(0, 0, 0)
    ordinary = steps[(steps >= 0) & (steps <= 3 * np.quantile(rising, 0.98, method="lower"))]
    if np.mean(ordinary < ordinary.mean() / 4) > 0.1:
        starts = np.flatnonzero(ordinary > ordinary.mean() / 2)
        whole = ordinary[starts[0] : starts[-1]] if len(starts) > 1 else ordinary  # whole bunches only
        return Steps(
            float(whole.mean()), float(np.quantile(ordinary[starts], 0.75, method="lower")), len(starts)
        )
    median = float(np.quantile(ordinary, 0.5, method="lower"))
    rounded = median == 1 and np.mean(ordinary == 2) > 0.1  # as a period of 1.3 shows in whole units
    near = np.abs(ordinary - median) <= (1 if rounded else 0.6) * median
    return Steps(float(ordinary[near].mean()), 0, 0)


def find_tick(
    step: float, stamp: float, period: float | None, declared: float | None, typical: float = TYPICAL_PERIOD
) -> float:
    """The seconds in one unit of a clock that reads `stamp`, and rises by `step` a row.

    A unit that fits the period comes first, since a board may have been reflashed. A counter's is the period.
    """
    tick = min(TICKS, key=lambda tick: abs(math.log(step) + math.log(tick / (period or typical))))
    counts = step == 1 and not declared and not 0.5 < tick / (period or 1) < 2
    if period and fits(step * tick, period) and not counts:
        return tick
    if declared:
        return declared
    if 30_000 < stamp < 70_000 and step < 2e-4:  # a spreadsheet's days
        return DAY
    since_1970 = (unit for unit in TICKS if is_since_1970(stamp * unit) and step * unit <= SLOWEST_S)
    return next(since_1970, period if period and 1 <= step < 1.5 else tick)


def fits(step_s: float, period: float) -> bool:
    return period / 3 < step_s < period * 3


def is_since_1970(seconds: float) -> bool:
    return 1e9 < seconds < 4e9


def is_counter(values: Array) -> bool:
    """Whole numbers that nearly always rise by the same step, but for lost ones and starting again."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 5 or (steps % 1).any() or (usual := np.median(steps)) <= 0:
        return False
    return bool(np.mean(steps == usual) > 0.7 and np.mean((steps >= usual) | (steps < -2 * usual)) > 0.95)


class Meter:
    """An exponentially weighted rate: amount per second, with a time constant of `memory` seconds."""

    def __init__(self, memory: float) -> None:
        self._memory = memory
        self._amount = self.seconds = 0.0

    def add(self, amount: float, seconds: float) -> None:
        kept = math.exp(-seconds / self._memory)
        self._amount, self.seconds = self._amount * kept + amount, self.seconds * kept + seconds

    @property
    def rate(self) -> float:
        return self._amount / self.seconds if self.seconds > 0 else 0.0

    @property
    def settled(self) -> bool:
        return self.seconds > self._memory / 3


class ArrivalPace:
    """The period of a board with no clock. It changes only when two spans of time in a row agree on it."""

    OFF, AGREE = 0.1, 0.05  # by how much it must differ from the config's, and may differ between the spans

    def __init__(self, period: float) -> None:
        self.period = self._declared = period
        self._spans = 0  # that have been measured
        self._rows, self._seconds = 0, 0.0  # of the one that is running
        self._last = math.nan  # the period in the one before

    @property
    def in_doubt(self) -> bool:
        """The first rows come at another pace than the config's; it will soon be known whether that lasts."""
        if self._spans > 1:
            return False
        return self._differs(self._last if self._spans else self._seconds / (self._rows or 1))

    def add(self, rows: int, seconds: float) -> None:
        self._rows, self._seconds = self._rows + rows, self._seconds + seconds
        least_s, least_rows = (0.4, 4) if self._spans < 2 else (3, 30)
        if self._seconds >= least_s and self._rows >= least_rows:
            period = self._seconds / self._rows
            if abs(period / self._last - 1) < self.AGREE:
                mean = (period + self._last) / 2
                self.period = mean if self._differs(mean) else self._declared
            self._spans, self._last, self._rows, self._seconds = self._spans + 1, period, 0, 0.0

    def _differs(self, period: float) -> bool:
        ratio = self._declared / period if period else math.inf
        return LEAST_RATE < ratio < MOST_RATE and abs(ratio - 1) > self.OFF
