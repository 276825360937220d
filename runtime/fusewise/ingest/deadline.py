"""Noticing that samples still come, but too slowly for decisions to be about the present."""

import math

from fusewise.ingest.pacing import LEAST_RATE


class Deadline:
    """A quota of rows must reach the windower in each span of time, whatever holds them up."""

    def __init__(self, period: float) -> None:
        self._period = period
        self.rows = 0  # since the span began; the caller adds to it
        self.missed = False  # until a quota is met in time again
        self._due = math.inf

    def renew(self, now: float, patience: float) -> None:
        """Begin a span if none is running, or the quota is met. `patience` is the longest usual silence."""
        span = 2 * patience
        met = self.rows * self._period >= LEAST_RATE * span
        if met or self._due == math.inf:
            self.missed &= not (met and now <= self._due)
            self.rows, self._due = 0, now + span

    def expires(self, now: float) -> bool:
        """True once, when the deadline is first missed."""
        newly = now > self._due and not self.missed
        self.missed |= newly
        return newly

    def stop(self) -> None:
        """There was a gap, which has been announced: time runs again from the next rows."""
        self.rows, self._due = 0, math.inf

    def cancel(self) -> None:
        """No rows are expected for now."""
        self.stop()
        self.missed = False
