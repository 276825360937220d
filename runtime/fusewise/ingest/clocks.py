"""A board's own clock, read through wrap-around, resets and damaged digits."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.ingest.aligning import FILLED, longest_step
from fusewise.ingest.cells import DAY
from fusewise.ingest.pacing import LEAST_RATE, Steps, find_tick, fits, measure_steps, steps_to
from fusewise.ingest.spacing import Spacing

WRAPS = (2.0**16, DAY, 2.0**24, 2.0**31, 2.0**32)
SLOWEST = 16  # a steady board up to this many times slower than `longest_step` is slow, not full of gaps
LONGEST_LEAP_S = 1e7  # a longer jump is cut to this, or later times would lose precision
LONGEST_BUNCH_S = 3.0
AHEAD = 4  # rows that are looked at before a stamp is judged damaged, or the clock to have jumped
ERRATIC = 4  # jumps in a row after which stamps are ignored, and rows are counted


class Run(NamedTuple):
    times: Array
    rows: Array
    pace: float  # if they start a stretch, the seconds between them; 0 if they follow on from the last


class DeviceClock:
    """Turns stamps into seconds that only rise, whatever the board's clock does.

    A stamp that does not follow from the last is damaged if a later one follows after all. Otherwise the
    clock has jumped, which shows as a gap, and the next stamps tell its unit and pace anew. While it stands
    still or jumps all the time, rows are counted. A row waits until enough have followed to judge it, so
    the times do not depend on how the rows are split.
    """

    def __init__(self, period: float, window_s: float, fixed_tick: float | None = None) -> None:
        """A file gives a `fixed_tick`. Its clock may then look far ahead, since latency does not matter."""
        self._period, self._fixed_tick = period, fixed_tick
        self.longest = longest_step(period, window_s)  # step that is no gap; it grows for a slow board
        self._usual_longest = self._slow_longest = self.longest
        self._settling_s = min(16 * period, window_s / 4)  # of rows, from which a stretch's pace is measured
        self._most_ahead = 1 << 20 if fixed_tick else max(AHEAD, round(LONGEST_BUNCH_S / period))
        self._tick = 0.0  # until it is known
        self.origin = math.nan  # what its stamps read at time zero, in seconds
        self._stamp = math.nan  # the last stamp that was accepted
        self._stamp_time = self._time = -period  # its time, and that of the last row
        self._spacing = Spacing(period, period, 0, 1)
        self._jumps_in_a_row = 0
        self._distrust = 0  # orderly steps that must come before stamps are used again
        self._waiting: tuple[Array, Array] | None = None

    @property
    def erratic(self) -> bool:
        return self._distrust > 0

    @property
    def reached(self) -> float:
        """About the time of the last row, though it may still be waiting."""
        return self._time + (len(self._waiting[0]) * self._spacing.pace if self._waiting else 0)

    def read(self, stamps: Array, rows: Array, declared: float | None, last: bool = False) -> list[Run]:
        """Give the rows times. `declared` is the tick, if known. With `last`, no row is held back."""
        if self._waiting:
            stamps, rows = map(np.concatenate, zip(self._waiting, (stamps, rows), strict=True))
        self._declared, self._last, times = declared, last, np.empty(len(rows))
        at, calm, paces, damaged = 0, AHEAD, {0: 0.0}, False
        while at < len(rows):
            spacing = self._spacing
            if calm >= AHEAD and len(rows) - at > AHEAD:
                count = self._orderly(stamps[at : at + 64 * calm], times[at:])
                at, calm = at + count, min(count, 1024)
                continue
            if (time := self._one(float(stamps[at]), stamps[at:])) is None:
                break
            if spacing is not self._spacing:
                paces[at] = self._spacing.pace
            times[at], damaged = time, damaged or math.isnan(time)
            at, calm = at + 1, 0 if spacing.uneven else calm + 1
        self._waiting = (stamps[at:], rows[at:]) if at < len(rows) else None
        runs = [Run(times[a:b], rows[a:b], paces[a]) for a, b in pairwise([*paces, at])]
        if damaged:
            runs = [Run(own[own == own], timed[own == own], pace) for own, timed, pace in runs]
        return [run for run in runs if len(run.times)]

    def _orderly(self, stamps: Array, times: Array) -> int:
        """Time the stamps that rise evenly from the start, all at once, and say how many those are."""
        spacing = self._spacing
        if spacing.anchor is None or spacing.uneven or self._distrust or self._time != self._stamp_time:
            return 0
        own = self._stamp_time + (stamps - self._stamp) * self._tick
        steps = steps_to(own, self._stamp_time)
        even = (steps >= spacing.least_step) & (steps <= min(self._usual_longest, spacing.pace / LEAST_RATE))
        if count := len(even) if even[first := int(even.argmin())] else first:
            times[:count], spacing.rows = own[:count], spacing.rows + count
            self._believe(float(stamps[count - 1]), float(own[count - 1]))
        return count

    def _one(self, stamp: float, ahead: Array) -> float | None:
        """The time of the first of these rows; NaN if its stamp is damaged, None if it must wait."""
        spacing = self._spacing
        if stamp == self._stamp or not math.isfinite(stamp):
            if stamp == self._stamp:
                spacing.expect_bunch()
            self._time, spacing.rows = self._time + spacing.pace, spacing.rows + 1
            return self._time
        if self._distrust:
            return self._count(stamp)
        if not self._tick and stamp > self._stamp:  # it stood still until now
            self._tick = self._find_tick((stamp - self._stamp) / (spacing.rows + 1), stamp)
        step, follows = self._step_to(stamp)
        if spacing.pace / LEAST_RATE < step < LONGEST_BUNCH_S and not (follows and spacing.uneven):
            if (catches_up := self._catches_up(ahead, step)) is None:
                return None
            if catches_up:
                follows = True
                spacing.expect_bunch()
        if not follows:
            damaged = any(self._step_to(later)[1] for later in ahead[1:AHEAD].tolist())
            return math.nan if damaged else self._jump(ahead)
        endless_bunch = spacing.crowded * self._period > LONGEST_BUNCH_S
        if (
            endless_bunch and self._find_tick(step / self._tick, stamp) != self._tick
        ):  # its unit was misjudged
            return self._jump(ahead)
        return self._follow(stamp, step)

    def _step_to(self, stamp: float) -> tuple[float, bool]:
        """The seconds from the last stamp to this one, and whether it follows with no gap."""
        most = max(self._time - self._stamp_time, self._spacing.bunch) + self.longest
        rise = stamp - self._stamp
        if rise < 0 and self._tick == self._period and 0 <= stamp <= FILLED:  # a counter may wrap anywhere
            rise = 1
        elif rise < 0:
            rise = next((rise + wrap for wrap in WRAPS if 0 < (rise + wrap) * self._tick <= most), rise)
        return rise * self._tick, 0 < rise * self._tick <= most

    def _catches_up(self, ahead: Array, step: float) -> bool | None:
        """Whether a late row opens a bunch that makes up for its delay; None if that cannot be told yet."""
        needed = int(step / self._spacing.pace) + AHEAD
        since = (ahead[:needed] - ahead[0]) * self._tick
        first = np.diff(since[:AHEAD])
        if not ((first >= 0) & (first < self._spacing.least_step)).any():
            needed = AHEAD
        elif (step + since - np.arange(len(since)) * self._spacing.pace <= self.longest).any():
            return bool(first.min() >= 0)
        return False if self._last or len(since) >= needed else None

    def _follow(self, stamp: float, step: float) -> float:
        stamp_time = self._stamp_time + step
        if stamp_time < self._time - max(step, self._spacing.bunch) - self.longest:  # it had stood still
            self._spacing.anchor = None
            self._believe(stamp, self._time + self._spacing.pace)
        else:
            self._believe(stamp, stamp_time, self._spacing.place(stamp_time, step, self._time))
        self.longest = self._slow_longest if step > self._usual_longest else self._usual_longest
        return self._time

    def _look_ahead(self, ahead: Array) -> tuple[Steps, float, Array] | None:
        """A new stretch's steps and unit, and the stamps that tell them; None if too few have come."""
        count = AHEAD
        while count <= len(ahead) or self._last:
            steps = measure_steps(ahead[:count])
            tick = self._find_tick(steps.usual, float(ahead[0])) if steps.usual else self._tick
            enough = steps.usual and steps.bunches != 1 and count * steps.usual * tick >= self._settling_s
            if enough or count >= min(self._most_ahead, len(ahead) + 1):
                return steps, tick, ahead[:count]
            count = min(2 * count, self._most_ahead)
        return None

    def _jump(self, ahead: Array) -> float | None:
        """Start a new stretch at the first of these stamps. The result is as for `_one`."""
        if not (found := self._look_ahead(ahead)):
            return None
        steps, tick, stamps = found
        if len(stamps) == 1 and self._tick:  # nothing backs this stamp up
            return math.nan
        first, jumps = float(stamps[0]), self._jumps_in_a_row + 1
        self._distrust = AHEAD * (jumps >= ERRATIC)
        pace = self._period if self._distrust else steps.usual * tick or self._period
        steady = np.ptp(np.diff(stamps[:AHEAD], prepend=first - steps.usual)) < steps.usual / 2
        slow = steady and self._usual_longest / 2 < pace < SLOWEST * self._usual_longest
        self._slow_longest = 2 * pace if slow else self._usual_longest
        bunch = steps.bunch * tick if np.isfinite(stamps).all() else 0  # a batch's one stamp is exact
        rounded = tick == 1 and self._period % 1 > 0 and self._period < 4 and not (stamps % 1).any()
        self._spacing = Spacing(self._period, pace, bunch, len(stamps), rounded)
        leap = (first - self._stamp) * tick if tick == self._tick and first > self._stamp else 0
        gap = self._period if math.isnan(self._stamp) else 2 * self._slow_longest
        self._believe(first, max(self._time + gap, self._stamp_time + min(LONGEST_LEAP_S, leap)))
        self._tick, self.longest, self._jumps_in_a_row = tick, self._slow_longest, jumps
        self.origin = first * tick - self._time if math.isnan(self.origin) else self.origin
        return self._time

    def _count(self, stamp: float) -> float:
        """Time a row by counting, and watch for the stamps to become regular again."""
        step = stamp - self._stamp
        tick = self._find_tick(step, stamp) if step > 0 else 0
        self._distrust = self._distrust - 1 if fits(step * tick, self._period) else AHEAD
        self._tick = self._tick if self._distrust else tick
        self._believe(stamp, self._time + self._period)
        return self._time

    def _find_tick(self, step: float, stamp: float) -> float:
        return self._fixed_tick or find_tick(step, stamp, self._period, self._tick or self._declared)

    def _believe(self, stamp: float, stamp_time: float, time: float | None = None) -> None:
        self._stamp, self._stamp_time, self._jumps_in_a_row = stamp, stamp_time, 0
        self._time = max(stamp_time if time is None else time, self._time + self._spacing.pace / 100)
        self.longest = self._usual_longest
