"""How a file's time column and its row numbers map to seconds from the start of its recording."""

from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.ingest.cells import DAY, seconds
from fusewise.ingest.pacing import find_tick, measure_steps
from fusewise.recordings.sheets import Sheet


class Timebase(NamedTuple):
    name: str  # the file's
    rows: Array  # the time of each row, and then of the end of the last
    stamps: Array  # some rising values of the time column, in seconds; none if there is no such column
    times: Array  # the time of each of those
    tick: float = 1.0  # the seconds in one unit of that column
    written: str = ""  # one of its cells, if it holds dates or times of day
    restarts: bool = False
    backwards: bool = False  # the newest row is the first

    @property
    def has_clock(self) -> bool:
        return len(self.stamps) > 0

    @property
    def first(self) -> float:
        return float(self.stamps[0]) if self.has_clock else 0.0

    @property
    def described(self) -> str:
        """For the end of a sentence about the file."""
        shown = self.written or f"{self.first / self.tick:.15g}"
        return f" (its time column {'has' if self.written else 'starts at'} {shown})" * self.has_clock

    def at(self, stamps: Array) -> Array:
        return _extended(stamps, self.stamps, self.times, 1)

    def at_row(self, rows: Array) -> Array:
        return _extended(rows, np.arange(len(self.rows)), self.rows, self.rows[-1] - self.rows[-2])


def find_timebase(
    sheet: Sheet, times: Array, period: float, stamps: Array | None, tick: float | None, origin: float | None
) -> Timebase:
    """`times` has each row's. If they come from the `stamps`, `origin` is what those read at time zero."""
    base = Timebase(sheet.path.name, np.append(times, times[-1] + period), np.empty(0), np.empty(0))
    if stamps is None or not (known := np.isfinite(stamps)).any():
        return base
    own = stamps[known]
    backwards = bool(origin is not None and (np.diff(own) < 0).sum() > 2 * (np.diff(own) > 0).sum())
    if not (step := measure_steps(own := own[::-1] if backwards else own).usual):
        return base
    tick = tick or find_tick(step, own[0], None, None)
    written = next((cell for cell in sheet.written_times() if seconds(cell) in own), "")
    if origin is None:  # the rows are counted, so only a look-up finds a stamp's
        own, times, restarts = own * tick, times[known], bool((np.diff(own) < 0).any())
    else:
        lag = origin + times[-1] - own[-1] * tick
        lag = (lag + DAY / 2) % DAY - DAY / 2 if written else lag  # a time of day may pass midnight
        own, times, restarts = np.array([origin + times[0]]), times[:1], abs(lag) > max(1, 4 * period)
    return Timebase(base.name, base.rows, own, times, tick, written, restarts, backwards)


def _extended(wanted: Array, known: Array, values: Array, slope: float) -> Array:
    """Interpolated, and carried on at `slope` beyond both ends."""
    return np.array(np.interp(wanted, known, values) + (wanted - wanted.clip(known[0], known[-1])) * slope)
