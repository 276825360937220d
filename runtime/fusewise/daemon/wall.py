"""Unix time, which is only ever written into payloads: a jump of the clock changes no decision."""

import time


class WallClock:
    """Turns monotonic time into Unix time. The offset changes only when the system's clock is set."""

    def __init__(self) -> None:
        self._offset = 0.0

    def __call__(self, now: float) -> float:
        if abs((offset := time.time() - time.monotonic()) - self._offset) > 0.05:
            self._offset = offset
        return now + self._offset
