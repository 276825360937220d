"""Lining several sources up on the clock of the computer that reads them."""

from fusewise.base.samples import Array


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
