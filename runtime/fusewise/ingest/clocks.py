"""A board's own clock, read through wrap-around, resets and damaged digits."""

import math
from collections.abc import Iterable

import numpy as np

from fusewise.base.samples import Array

WRAPS = (2.0**16, 2.0**24, 2.0**31, 2.0**32)
SLOWEST = 16  # times the longest usual step: beyond that, a slow loop is a run of gaps
LONGEST_LEAP_S = 1e7  # a longer one would cost later times their precision


def likely_tick(step: float, period: float) -> float:
    """Seconds, milli-, micro- or nanoseconds: whichever makes this step most like the period."""
    return min((1, 1e-3, 1e-6, 1e-9), key=lambda tick: abs(math.log(step) + math.log(tick / period)))


def is_count(step: float, tick: float, period: float) -> bool:
    """Stamps that rise by one, where no unit of time would, only number the samples."""
    return step == 1 and not 0.5 < tick / period < 2


def live_tick(step: float, period: float) -> float:
    tick = likely_tick(step, period)
    return period if is_count(step, tick, period) else tick


class DeviceClock:
    """Turns stamps into seconds that only rise, whatever the board's clock does.

    A row whose stamp does not follow from the last is held back. If a later stamp follows after all, the
    held one was a damaged number. Otherwise the clock has jumped, which shows as a gap, and the held stamps
    tell its unit and pace anew, since the board may have been reflashed. Rows are counted at `period` while
    the clock stands still, or jumps all the time.
    """

    HELD = 4  # rows; enough that one stamp, cut short when the port was opened, cannot mislead
    ERRATIC = 4  # jumps in a row after which the stamps are no clock

    def __init__(self, period: float, longest: float, tick: float | None) -> None:
        self._period, self._usual_longest, self._tick = period, longest, tick
        self.longest = longest  # the longest step that is no gap; more while the board's loop is slow
        self._stamp = math.nan  # the last one believed
        self._stamp_time = self._time = -2 * longest  # its time, and that of the last row
        self._counted = 0  # rows since that stamp
        self._held: list[tuple[float, Array]] = []
        self._jumps_in_a_row = 0
        self._distrust = 0  # orderly steps that must come before stamps are used again
        self.jumps = 0

    @property
    def erratic(self) -> bool:
        return self._distrust > 0

    def read(self, stamps: Array, rows: Array) -> tuple[Array, Array]:
        """The times of the rows, and the rows: less those held back now, plus those released."""
        if (
            len(stamps) > 4
            and self._tick
            and not (self._held or self._distrust)
            and self._time == self._stamp_time
        ):
            steps = np.diff(stamps, prepend=self._stamp) * self._tick
            if steps.min() > 0 and steps.max() <= self._usual_longest:
                times = self._stamp_time + (stamps - self._stamp) * self._tick
                self._believe(float(stamps[-1]), float(times[-1]))
                self.longest, self._jumps_in_a_row = self._usual_longest, 0
                return times, rows
        if len(stamps) > 16:  # halve until the odd stamp is found
            half = len(stamps) // 2
            first, second = self.read(stamps[:half], rows[:half]), self.read(stamps[half:], rows[half:])
            return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])
        return _stacked(self._each(zip(stamps.tolist(), rows, strict=True)), rows)

    def flush(self, rows: Array) -> tuple[Array, Array]:
        """No more rows will come: release those held, unless a single one has nothing to back it up."""
        return _stacked(self._jump() if len(self._held) > 1 else [], rows)

    def _each(self, stamped: Iterable[tuple[float, Array]]) -> list[tuple[float, Array]]:
        return [timed for stamp, row in stamped for timed in self._one(stamp, row)]

    def _one(self, stamp: float, row: Array) -> list[tuple[float, Array]]:
        if not self._held and (stamp == self._stamp or not math.isfinite(stamp)):
            self._time += self._period  # within a batch, or within one tick of a coarse or stopped clock
            self._counted += 1
            return [(self._time, row)]
        if self.erratic:
            self._count_erratic(stamp)
            return [(self._time, row)]
        if stamp > self._stamp and (self._counted or not self._tick):
            self._learn_unit((stamp - self._stamp) / (self._counted + 1))
        if step := self._step_to(stamp):
            time = self._stamp_time + step
            stopped = time < self._time - self.longest  # it stood still, and goes on from where it was
            self._believe(stamp, self._time + self._period if stopped else time)
            self._held, self._jumps_in_a_row = [], 0
            self.longest = self._usual_longest if step <= self._usual_longest else self.longest
            return [(self._time, row)]
        self._held.append((stamp, row))
        return self._jump() if len(self._held) >= self.HELD else []

    def _jump(self) -> list[tuple[float, Array]]:
        (first, row), *rest = held = self._held
        steps = np.sort(np.nan_to_num(np.diff([stamp for stamp, _ in held])))
        step, tick, self.longest = float(steps[(len(steps) - 1) // 2]), self._tick, self._usual_longest
        steady = steps[-1] - steps[0] < step / 2
        if step > 0 and (steady or not tick):
            seconds = step * self._learn_unit(step)
            if steady and self.longest / 2 < seconds < SLOWEST * self.longest:
                self.longest = 2 * seconds
        leap = (first - self._stamp) * tick if tick and tick == self._tick and self.jumps else 0
        self._believe(first, max(self._time + 2 * self.longest, self._stamp_time + min(LONGEST_LEAP_S, leap)))
        self._held, self.jumps, self._jumps_in_a_row = [], self.jumps + 1, self._jumps_in_a_row + 1
        self._distrust = self.HELD * (self._jumps_in_a_row >= self.ERRATIC)
        return [(self._time, row), *self._each(rest)]

    def _count_erratic(self, stamp: float) -> None:
        step = stamp - self._stamp
        orderly = step > 0 and _fits(step * live_tick(step, self._period), self._period)
        self._distrust, self._jumps_in_a_row = self._distrust - 1 if orderly else self.HELD, 0
        self._believe(stamp, self._time + self._period)
        if not self._distrust:
            self._learn_unit(step)

    def _believe(self, stamp: float, time: float) -> None:
        self._stamp, self._stamp_time, self._counted = stamp, time, 0
        self._time = max(time, self._time + self._period / 100)

    def _learn_unit(self, step: float) -> float:
        """From the stamps' rise in one row. A known unit gives way only to one that fits the rate well."""
        tick = live_tick(step, self._period)
        if not self._tick or _fits(step * tick, self._period):
            self._tick = tick
        return self._tick

    def _step_to(self, stamp: float) -> float | None:
        """The seconds from the last stamp to this one, if it can follow with no gap."""
        most = self._time - self._stamp_time + self.longest
        steps = ((stamp + wrap - self._stamp) * (self._tick or 0) for wrap in (0, *WRAPS))
        return next((step for step in steps if 0 < step <= most), None)


def _fits(step: float, period: float) -> bool:
    return period / 3 < step < period * 3


def _stacked(timed: list[tuple[float, Array]], like: Array) -> tuple[Array, Array]:
    return np.array([time for time, _ in timed]), np.array([row for _, row in timed]) if timed else like[:0]


class HostClock:
    """Moves a source's seconds onto the host's clock, and keeps them there as the two drift apart."""

    SETTLING_S = 5.0
    REPLAYED_S = 2.0  # a source this far ahead is being played faster than it was recorded

    def __init__(self, slew: float, most_behind_s: float) -> None:
        self._slew = slew  # the most by which time may be stretched
        self._most_behind_s = most_behind_s  # a source too slow to keep up skips ahead, and holds up no other
        self._offset: float | None = None
        self._last = 0.0

    def restart(self) -> None:
        self._offset = None

    def read(self, times: Array, now: float) -> Array:
        if self._offset is None or now - times[-1] - self._offset > self._most_behind_s:
            self._offset, self._last = now - times[-1], times[-1]
            return times + self._offset  # type: ignore[no-any-return]
        span, lag = times[-1] - self._last, now - times[-1] - self._offset
        stretch = 0.0 if lag < -self.REPLAYED_S else lag / max(span, self.SETTLING_S)
        stretch = min(max(stretch, -self._slew), self._slew)
        moved: Array = times + self._offset + stretch * (times - self._last)
        self._offset, self._last = self._offset + stretch * span, times[-1]
        return moved
