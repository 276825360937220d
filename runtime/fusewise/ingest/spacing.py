"""Even times for rows whose stamps come in bunches, from a coarse clock or the computer that got them."""

import math

from fusewise.ingest.aligning import TIE
from fusewise.ingest.pacing import Meter

EVENED = 32  # rows after a bunch that are still spaced evenly
COUNTED = 4  # the first of those, which are one pace apart; the rest ease back to their stamps


class Spacing:
    """One stretch's pace. Bunched rows are counted at it, and kept near their stamps."""

    def __init__(self, period: float, pace: float, bunch: float, rows: int, rounded: bool = False) -> None:
        """`pace` and `bunch` were measured on so many `rows`. Stamps that are `rounded` are never even."""
        self._period, self._rounded = period, rounded
        self.bunch = bunch  # the longest recent step, while rows are bunched
        self.uneven = EVENED * bool(bunch or rounded)  # rows that are still to be spaced evenly
        self.crowded = 0  # consecutive rows that were each too close to the one before
        self.rows = 0  # since the anchor
        self.anchor: float | None = None  # the time from which the pace is next measured
        self._set_pace(pace, rows)
        self._meter = Meter(1000)
        self._meter.add(self.pace * rows, rows)

    def expect_bunch(self) -> None:
        self.uneven = EVENED

    def place(self, stamp_time: float, step: float, last: float) -> float:
        """The time of a row that is stamped `step` after the last stamp. `last` is the last row's time."""
        self.crowded = self.crowded + 1 if step < self.least_step else 0
        self.uneven = EVENED if self.crowded or self._rounded else max(0, self.uneven - 1)
        self.bunch = max(step, self.bunch * math.exp(-step / 5)) if self.uneven else 0
        if not self.crowded and (
            self.uneven or self.anchor is None or last > stamp_time - step + self.least_step
        ):
            self._measure(stamp_time - step)
        self.rows += 1
        if self.uneven > EVENED - COUNTED:
            return min(max(last + self.pace, stamp_time - 2 * self.bunch), stamp_time + self.bunch)
        if not self.uneven:
            return stamp_time
        time = min(
            max(stamp_time, last + 0.8 * self.pace), last + 1.25 * self.pace
        )  # back to the stamps, gently
        self.uneven += time != stamp_time and self.uneven == 1
        return time

    def _measure(self, end: float) -> None:
        """From the end of one bunch to the end of another, since those rows were held up the least."""
        if self.anchor is not None:
            self._meter.add(end - self.anchor, self.rows)
            self._set_pace(self._meter.rate, self._meter.seconds)
        self.anchor, self.rows = end, 0

    def _set_pace(self, measured: float, rows: float) -> None:
        """The config's period stands unless the stamps clearly say otherwise."""
        doubt = self._period / 100 + (self.bunch / rows if self.bunch > self._period else 0)
        self.pace = self._period if abs(measured - self._period) <= min(doubt, self._period / 4) else measured
        self.least_step = min(self.pace, self._period) / 4 / TIE  # rows that are closer are in one bunch
