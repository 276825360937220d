"""Sending no faster than a broker with a quota will acknowledge."""

import math

FIRST_RATE, LEAST_RATE = 50.0, 2.0  # messages a second
DOUBLING_S = 30.0


class Throttle:
    """No limit at first. Each stall at least halves the rate, which then recovers exponentially."""

    def __init__(self) -> None:
        self._rate, self._since = math.inf, 0.0

    def rate(self, now: float) -> float:
        doublings = (now - self._since) / DOUBLING_S
        return self._rate * 2**doublings if doublings < 10 else math.inf

    def slow_down(self, now: float) -> None:
        self._rate, self._since = max(LEAST_RATE, min(FIRST_RATE, self.rate(now) / 2)), now
