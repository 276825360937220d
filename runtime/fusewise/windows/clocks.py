"""A board's own clock, read through wrap-around, resets and damaged digits."""

import math

import numpy as np

from fusewise.samples import Array

WRAPS = (2.0**16, 2.0**24, 2.0**31, 2.0**32)


def likely_tick(step: float, period: float) -> float:
    """Seconds, milli-, micro- or nanoseconds: whichever makes this step most like the period."""
    return min((1, 1e-3, 1e-6, 1e-9), key=lambda tick: abs(math.log(step) + math.log(tick / period)))


class DeviceClock:
    """Turns stamps into seconds that only rise.

    A stamp that jumps is believed once the next one agrees with it. Until then its row is held back, and
    if the next one disagrees it was a damaged number. A jump backwards is a reset, and shows as a gap.
    """

    def __init__(self, period: float, longest: float, tick: float | None = None) -> None:
        self._period, self._longest = period, longest
        self._declared = self._tick = tick
        self._stamp = math.nan  # the last one believed
        self._stamp_time = self._time = -2 * longest  # its time, and that of the last row
        self._held: list[tuple[float, Array]] = []
        self.jumps = 0

    def read(self, stamps: Array, rows: Array) -> tuple[Array, Array]:
        """The times of the rows, and the rows: less those held back now, plus those released."""
        if self._tick and not self._held:
            steps = np.diff(stamps, prepend=self._stamp) * self._tick
            if steps.min() > 0 and steps.max() <= self._longest and self._time == self._stamp_time:
                times = self._stamp_time + (stamps - self._stamp) * self._tick
                self._stamp, self._stamp_time, self._time = stamps[-1], times[-1], times[-1]
                return times, rows
        if len(stamps) > 16:  # halve until the odd stamp is found
            half = len(stamps) // 2
            first, second = self.read(stamps[:half], rows[:half]), self.read(stamps[half:], rows[half:])
            return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])
        timed = [
            pair for stamp, row in zip(stamps.tolist(), rows, strict=True) for pair in self._one(stamp, row)
        ]
        return np.array([time for time, _ in timed]), np.array([row for _, row in timed]) if timed else rows[
            :0
        ]

    def _one(self, stamp: float, row: Array) -> list[tuple[float, Array]]:
        if self._held and (math.isnan(stamp) or stamp == self._held[0][0]):
            self._held = [*self._held[:4096], (stamp, row)]
            return []
        if math.isnan(stamp) or stamp == self._stamp:  # within a batch, or within one tick of a coarse clock
            self._time += self._period
            return [(self._time, row)]
        step = self._step(self._stamp, stamp, self._tick, self._time - self._stamp_time)
        if step is not None:
            self._held = []
            self._stamp, self._stamp_time = stamp, self._stamp_time + step
            self._time = max(self._stamp_time, self._time + self._period / 100)
            return [(self._time, row)]
        held, self._held = self._held, [(stamp, row)]
        if not held or stamp <= held[0][0]:
            return []
        first, covered = held[0][0], len(held) * self._period
        tick = self._declared or likely_tick(stamp - first, covered)
        if self._step(first, stamp, tick, covered - self._period) is None:
            return []
        leap = (first - self._stamp) * tick if self.jumps and tick == self._tick else 0
        self._time = self._stamp_time = max(self._stamp_time + leap, self._time + 2 * self._longest)
        self._stamp, self._tick, self._held = first, tick, []
        self.jumps += 1
        released = [(self._time, held[0][1])]
        return released + [pair for later in [*held[1:], (stamp, row)] for pair in self._one(*later)]

    def _step(self, previous: float, stamp: float, tick: float | None, counted: float) -> float | None:
        """The seconds from one stamp to the next, if it can follow with no gap."""
        if tick:
            for wrap in (0, *WRAPS):
                step = (stamp + wrap - previous) * tick
                if 0 < step <= counted + self._longest:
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
