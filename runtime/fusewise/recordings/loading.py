"""The files of one take, screened, timed and laid on the config's grid as a live source's samples are."""

import logging
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.base.words import counted
from fusewise.config import Config
from fusewise.config.names import key
from fusewise.errors import UserError
from fusewise.ingest.aligning import Aligner, Track
from fusewise.ingest.clocks import DeviceClock, Run
from fusewise.ingest.columns import Column
from fusewise.ingest.filters import SlowChannels
from fusewise.ingest.pacing import LEAST_RATE, find_tick, is_since_1970, measure_steps
from fusewise.ingest.screening import Screen
from fusewise.recordings.matching import Part
from fusewise.recordings.sheets import TOLERATED, warn_once
from fusewise.recordings.takes import Take
from fusewise.recordings.timebase import Timebase, find_timebase

log = logging.getLogger(__name__)

CREDIBLE = 8  # a rate further than this factor from the config's needs its unit declared
SPARSEST = 100  # and one this much slower is refused even then
MEASURED = 20_000  # rows, from which a file's rate is measured


class Piece(NamedTuple):
    """An unbroken stretch on the config's grid."""

    start: float  # seconds into the take
    values: Array  # float32 [n, C]; NaN where missing
    texts: dict[str, Array]  # for each text column that was asked for and found, its cell in each row
    rate_hz: float | None  # by the file's own time column
    origin: float = 0.0  # when the take began, in seconds of its own clock


class _Samples(NamedTuple):
    runs: list[Run]  # each row has the channels, and then the labels' indices
    origin: float  # of the runs' times
    period: float  # what the config says of the rows, unless they are much slower
    longest: float
    rate_hz: float | None
    labels: dict[str, Array]  # for each text column, what its indices stand for
    on_grid: bool = False  # the rows need no resampling, and a run has only its first time
    stamps: Array | None = None  # the time column, as it was read
    tick: float | None = None  # the seconds in one of its units, if known
    timed: bool = False  # the runs' times come from it


def load(config: Config, take: Take, texts: tuple[str, ...] = (), strict: bool = False) -> list[Piece]:
    """`strict` refuses a file of mostly impossible values; else they count as a broken sensor."""
    return _pieces(config, take, [_samples(config, part, texts, strict) for part in take])


def load_timed(
    config: Config, take: Take, texts: tuple[str, ...], strict: bool, of: int
) -> tuple[list[Piece], Timebase]:
    """As `load`, with the timebase of the file that has the index `of` in the take."""
    parts = [_samples(config, part, texts, strict) for part in take]
    own, start = parts[of], min(part.origin + part.runs[0].times[0] for part in parts)
    if own.on_grid:
        times = np.arange(sum(len(run.rows) for run in own.runs)) * own.period
    else:
        times = np.concatenate([run.times for run in own.runs]) + (own.origin - start)
    base = find_timebase(
        take[of].sheet, times, own.period, own.stamps, own.tick, start if own.timed else None
    )
    return _pieces(config, take, parts), base


def _pieces(config: Config, take: Take, parts: list[_Samples]) -> list[Piece]:
    step, width = config.signal.period, len(config.channels)
    if parts[0].on_grid:
        return [
            Piece(times[0], np.ascontiguousarray(rows[:, :width]), _labels(parts[0], rows, width), None)
            for times, rows, _ in parts[0].runs
        ]
    starts, ends = ([part.origin + part.runs[at].times[at] for part in parts] for at in (0, -1))
    if max(starts) > min(ends):
        names = " and ".join(part.sheet.path.name for part in take)
        raise UserError(
            f"{take[0].sheet.path.parent}: the times of {names} do not overlap; give them one clock"
        )
    end = np.inf if max(ends) - min(ends) > 1 + 2 * max(part.period for part in parts) else min(ends)
    tracks = [
        Track(list(part.wanted), samples.period, step) for part, samples in zip(take, parts, strict=True)
    ]
    for track, samples in zip(tracks, parts, strict=True):
        for times, rows, pace in samples.runs:
            track.add(times + (samples.origin - min(starts)), rows[:, : len(track.columns)], pace)
        track.flush()
        track.longest = samples.longest
    labelled = [
        (one, len(t.columns), *_joined(one.runs)) for t, one in zip(tracks, parts, strict=True) if one.labels
    ]
    pieces = []
    for start, values, _ in Aligner(tracks, 1 / step, config.signal.window_s).drain():
        values = values[: int(max(0, min(len(values), (end - min(starts) - start) / step + 1.5)))]
        words: dict[str, Array] = {}
        for samples, first, times, rows in labelled:
            grid = min(starts) - samples.origin + start + (np.arange(len(values)) + 0.25) * step
            nearest = np.maximum(times.searchsorted(grid) - 1, 0)
            words |= _labels(samples, rows[nearest, first:], 0)
        pieces.append(Piece(start, values, words, parts[0].rate_hz, min(starts)))
    return [piece for piece in pieces if len(piece.values)]


def _joined(runs: list[Run]) -> tuple[Array, Array]:
    return np.concatenate([run.times for run in runs]), np.concatenate([run.rows for run in runs])


def _labels(samples: _Samples, rows: Array, first: int) -> dict[str, Array]:
    codes = np.nan_to_num(rows[:, first:], nan=-1).astype(int)
    columns: list[Array] = list(codes.T)
    return {name: texts[own] for own, (name, texts) in zip(columns, samples.labels.items(), strict=False)}


def _samples(config: Config, part: Part, texts: tuple[str, ...], strict: bool) -> _Samples:
    sheet, width = part.sheet, len(part.wanted)
    one_sensor = bool(config.window) and not part.source.regex
    if one_sensor and sheet.layout.mixed:
        raise UserError(f"{sheet.path}: {sheet.layout.mixed}")
    found = [name for name in texts if name in map(key, part.unused) and sheet.layout.form == "delimited"]
    rows, stamps, tick, words, breaks = sheet.read(
        part.source, [*part.wanted.values(), *(Column(n, text=True) for n in found)], one_sensor=one_sensor
    )
    labels = dict.fromkeys(found, np.array([*words, ""], object))
    for column, values in zip(part.wanted.values(), rows.T, strict=False):
        if len(rows) and np.isnan(values[0]) and np.isnan(values).all():
            warn_once(f"{sheet.path}: the column {column.name} is empty")
    if config.window:
        SlowChannels(width).fill(rows)
    breaks = breaks if config.trigger == "burst" else []
    if (keep := _screen(config, part, rows[:, :width], strict)) is not None:
        rows, breaks = rows[keep], [int(keep[:row].sum()) for row in breaks]
        stamps = None if stamps is None else stamps[keep]
    if not len(rows):
        raise UserError(f"{sheet.path}: holds no usable row; remove it")
    rate = part.source.rate_hz or config.rate_hz
    gridded = config.window or width < len(config.channels)
    if stamps is not None and gridded and not any(0 < row < len(rows) for row in breaks):
        try:
            if timed := _timed(stamps, rows, tick, rate and 1 / rate, config.signal.window_s):
                return timed._replace(labels=labels, stamps=stamps)
        except ValueError as error:
            raise UserError(f"{sheet.path}: {error}") from error
    if rate and sheet.stated_hz and abs(sheet.stated_hz / rate - 1) > 0.1:
        warn_once(
            f"{sheet.path}: it says {sheet.stated_hz:g} Hz, but has no times and is read at {rate:g} Hz"
        )
    period = 1 / rate if rate else config.signal.period
    edges = pairwise(sorted({0, *breaks, len(rows)}))
    on_grid = width == len(config.channels) and (len(config.sources) > 1 or period == config.signal.period)
    runs = [Run(np.arange(a, a + 1 if on_grid else b) * period, rows[a:b], period) for a, b in edges]
    return _Samples(runs, 0, period, 0, None, labels, on_grid, stamps, tick)


def _timed(
    stamps: Array, rows: Array, declared: float | None, period: float | None, window_s: float
) -> _Samples | None:
    """None if the stamps never rise. `period` is the config's. Raises ValueError for the user."""
    known = stamps[np.isfinite(stamps)][:MEASURED]
    if (np.diff(known) < 0).sum() > 2 * (np.diff(known) > 0).sum():  # newest first
        rows, stamps = rows[::-1], stamps[::-1]
    if not (step := measure_steps(stamps[np.isfinite(stamps).argmax() :][:MEASURED]).usual):
        return None
    tick = declared or find_tick(step, known[0], period, None)
    own, period = step * tick, period or step * tick
    if not (declared or is_since_1970(known[0] * tick) or 1 / CREDIBLE < own / period < CREDIBLE):
        raise ValueError(
            f"its time column rises by {step:g} a row, which does not suit {1 / period:g} Hz; "
            'put the unit in its heading, as in "time (ms)", or correct rate_hz'
        )
    if own > SPARSEST * period:
        raise ValueError(f"its rows are {own:.3g} s apart, too far for {1 / period:g} Hz; correct rate_hz")
    rate_hz, period = None if tick == period != 1 else 1 / own, own if own > period / LEAST_RATE else period
    clock = DeviceClock(period, window_s, fixed_tick=tick)
    if not (runs := clock.read(stamps, rows, tick, last=True)) or clock.erratic:
        raise ValueError("its time column does not rise steadily; sort the rows by time")
    return _Samples(runs, clock.origin, period, clock.longest, rate_hz, {}, tick=tick, timed=True)


def _screen(config: Config, part: Part, values: Array, strict: bool) -> Array | None:
    screen = Screen(config, part.wanted)
    if not len(values) or screen.all_possible(values):
        return None
    wrong = np.argwhere(screen.impossible(values) & np.isfinite(values))
    if len(wrong):
        row, place = wrong[0]
        heading = list(part.wanted.values())[place].name
        first = f"{part.sheet.path}: data row {row + 1}: {heading} cannot be {values[row, place]:g}"
        count = len(set(wrong[:, 0].tolist()))
        if strict and count > max(5, TOLERATED * len(values)):
            raise UserError(
                f"{first}, and {count} rows are like it; correct the sensor's unit, or set its limits"
            )
        warn_once(f"{first}; found {counted(count, 'row')} with an impossible value")
    return screen.keep(values)
