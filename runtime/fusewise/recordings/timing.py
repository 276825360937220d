"""A file's time column, whatever it counts in, as seconds that only rise."""

from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.ingest.aligning import longest_step
from fusewise.ingest.clocks import DeviceClock, is_count, likely_tick
from fusewise.recordings.cells import DAY

CREDIBLE = 8  # a rate further than this factor from the config's needs its unit declared
SPARSEST = 100  # and one this much slower is refused even then


class Timeline(NamedTuple):
    rows: Array  # which rows of the file, in order of time
    times: Array
    period: float


def timeline(stamps: Array, tick: float | None, period: float | None, window_s: float) -> Timeline | None:
    """None if the stamps only number the rows. `period` is the config's. Raises ValueError for the user."""
    rows = np.flatnonzero(np.isfinite(stamps))
    if len(rows) < 2:
        return None
    rows = np.arange(rows[0], rows[-1] + 1)
    stamps = np.interp(rows, rows[np.isfinite(stamps[rows])], stamps[np.isfinite(stamps)])
    steps = np.diff(stamps)
    if not steps.any() or not np.isfinite(steps).all():
        return None
    if (steps < 0).sum() > 2 * (steps > 0).sum():  # newest first
        rows, stamps, steps = rows[::-1], stamps[::-1], -steps[::-1]
    step, leap, bunched = _pace(steps)
    if not tick:
        tick = _guess_tick(float(stamps[0]), step, period)
        if period and is_count(step, tick, period):
            return None
        if period and not 1 / CREDIBLE < step * tick / period < CREDIBLE:
            raise ValueError(
                f"its time column rises by {step:g} a row, which does not suit {1 / period:g} Hz; "
                'put the unit in its heading, as in "time (ms)", or correct rate_hz'
            )
    own = step * tick
    if period and own > SPARSEST * period:
        raise ValueError(f"its rows are {own:.3g} s apart, too far for {1 / period:g} Hz; correct rate_hz")
    if bunched:  # a coarse clock, or that of the computer which received the rows: count between its gaps
        own = period if period and abs(own / period - 1) < 0.1 else own
        gap = np.maximum(steps * tick, 2 * longest_step(own, window_s))
        evened = np.where(np.abs(steps) > leap, gap, own)
        return Timeline(rows, stamps[0] * tick + np.concatenate([[0], evened.cumsum()]), own)
    fresh = np.flatnonzero(np.concatenate([[True], steps != 0]))
    clock = DeviceClock(own, longest_step(max(own, period or 0), window_s), tick)
    times, kept = map(np.concatenate, zip(clock.read(stamps[fresh], fresh), clock.flush(fresh), strict=True))
    if not len(kept) or clock.erratic:
        raise ValueError("its time column does not rise steadily; sort the rows by time")
    return Timeline(rows[kept], times + stamps[kept[0]] * tick, own)


def _pace(steps: Array) -> tuple[float, float, bool]:
    """The usual step, the step that is a gap where rows come in bunches, and whether they do."""
    rising = steps[steps > 0]
    leap = 3 * float(np.quantile(rising, 0.98, method="lower"))
    changes = np.flatnonzero(steps > rising.mean() / 2)
    inner = steps[changes[0] + 1 : changes[-1] + 1] if len(changes) > 1 else steps  # whole bunches only
    usual = inner[(inner >= 0) & (inner <= leap)]
    mean = float(usual.mean() if usual.any() else rising.mean())
    median = float(np.median(steps))
    bunched = median < mean / 4 or np.mean(steps == 0) > 0.1
    even = steps[np.abs(steps - median) < 0.6 * median]
    return (mean if bunched or not len(even) else float(even.mean())), leap, bool(bunched)


def _guess_tick(first: float, step: float, period: float | None) -> float:
    if 30_000 < first < 70_000 and step < 2e-4:  # a spreadsheet's days
        return DAY
    if period:
        return likely_tick(step, period)
    for tick in (1, 1e-3, 1e-6, 1e-9):
        if 1e9 < first * tick < 4e9:  # since 1970
            return tick
    return 1 if step < 1.5 else 1e-3 if step < 2400 else 1e-6 if step < 2.4e6 else 1e-9
