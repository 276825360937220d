"""A board's own clock, read through wrap-around, resets and damaged digits."""

import math

import numpy as np

from fusewise.samples import Array

WRAPS = (2.0**16, 2.0**24, 2.0**31, 2.0**32)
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


class TickFinder:
    """Holds a board's first rows back until their stamps show what its clock counts in."""

    STAMPS = 4  # so that one, cut short when the port was opened, cannot mislead
    LONGEST_S = 5.0

    def __init__(self, period: float) -> None:
        self._period = period
        self.rows: Array | None = None

    def find(self, rows: Array) -> float | None:
        """The seconds in a tick; None while it cannot tell, and 0 for a clock that stands still."""
        self.rows = rows if self.rows is None else np.concatenate([self.rows, rows])
        stamps, most = self.rows[:, -1], max(2 * self.STAMPS, round(self.LONGEST_S / self._period))
        known = np.flatnonzero(np.isfinite(stamps[:most]))
        known = known[np.diff(stamps[known], prepend=np.nan) != 0][: self.STAMPS]
        if len(known) < self.STAMPS and len(stamps) < most:
            return None
        steps = np.diff(stamps[known]) / np.diff(known)
        step = float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0
        return live_tick(step, self._period) if step > 0 else 0.0


class DeviceClock:
    """Turns stamps into seconds that only rise.

    A stamp that jumps is believed once the next one agrees with it. Until then its row is held back, and
    if the next one disagrees it was a damaged number. A jump backwards is a reset, and shows as a gap.
    """

    MOST_HELD = 4096

    def __init__(self, period: float, longest: float, tick: float) -> None:
        self._period, self._longest, self._tick = period, longest, tick
        self._stamp = math.nan  # the last one believed
        self._stamp_time = self._time = -2 * longest  # its time, and that of the last row
        self._held: list[tuple[float, Array]] = []
        self.jumps = 0

    def read(self, stamps: Array, rows: Array) -> tuple[Array, Array]:
        """The times of the rows, and the rows: less those held back now, plus those released."""
        if len(stamps) > 4 and not self._held and self._time == self._stamp_time:
            steps = np.diff(stamps, prepend=self._stamp) * self._tick
            if steps.min() > 0 and steps.max() <= self._longest:
                times = self._stamp_time + (stamps - self._stamp) * self._tick
                self._stamp, self._stamp_time, self._time = stamps[-1], times[-1], times[-1]
                return times, rows
        if len(stamps) > 16:  # halve until the odd stamp is found
            half = len(stamps) // 2
            first, second = self.read(stamps[:half], rows[:half]), self.read(stamps[half:], rows[half:])
            return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])
        timed = [pair for stamped in zip(stamps.tolist(), rows, strict=True) for pair in self._one(*stamped)]
        kept = np.array([row for _, row in timed]) if timed else rows[:0]
        return np.array([time for time, _ in timed]), kept

    def _one(self, stamp: float, row: Array) -> list[tuple[float, Array]]:
        unstamped = not math.isfinite(stamp)
        if self._held and (unstamped or stamp == self._held[0][0]):
            self._held += [(stamp, row)] * (len(self._held) < self.MOST_HELD)
            return []
        if unstamped or stamp == self._stamp:  # within a batch, or within one tick of a coarse clock
            self._time += self._period
            return [(self._time, row)]
        if step := self._step(self._stamp, stamp, self._time - self._stamp_time):
            self._held = []
            self._stamp, self._stamp_time = stamp, self._stamp_time + step
            self._time = max(self._stamp_time, self._time + self._period / 100)
            return [(self._time, row)]
        held, self._held = self._held, [(stamp, row)]
        if not held or not self._step(held[0][0], stamp, (len(held) - 1) * self._period):
            return []
        leap = min((held[0][0] - self._stamp) * self._tick, LONGEST_LEAP_S) if self.jumps else 0
        self._time = self._stamp_time = max(self._stamp_time + leap, self._time + 2 * self._longest)
        self._stamp, self._held = held[0][0], []
        self.jumps += 1
        released = [(self._time, held[0][1])]
        return released + [pair for later in [*held[1:], (stamp, row)] for pair in self._one(*later)]

    def _step(self, previous: float, stamp: float, counted: float) -> float | None:
        """The seconds from one stamp to the next, if it can follow with no gap."""
        for wrap in (0, *WRAPS):
            if 0 < (step := (stamp + wrap - previous) * self._tick) <= counted + self._longest:
                return step
        return None


class HostClock:
    """Moves a source's seconds onto the host's clock, and keeps them there as the two drift apart."""

    SETTLING_S = 5.0
    REPLAYED_S = 2.0  # a source this far ahead is being played faster than it was recorded

    def __init__(self, slew: float) -> None:
        self._slew = slew  # the most by which time may be stretched
        self._offset: float | None = None
        self._last = 0.0

    def restart(self) -> None:
        self._offset = None

    def read(self, times: Array, now: float) -> Array:
        if self._offset is None:
            self._offset, self._last = now - times[-1], times[-1]
            return times + self._offset  # type: ignore[no-any-return]
        span, lag = times[-1] - self._last, now - times[-1] - self._offset
        stretch = 0.0 if lag < -self.REPLAYED_S else lag / max(span, self.SETTLING_S)
        stretch = min(max(stretch, -self._slew), self._slew)
        moved: Array = times + self._offset + stretch * (times - self._last)
        self._offset, self._last = self._offset + stretch * span, times[-1]
        return moved
