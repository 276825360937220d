"""The files of one take, converted to the config's units and laid on its grid."""

import logging
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config, units
from fusewise.config.names import RECORDED_TIME, is_time, key, split_unit, time_unit
from fusewise.errors import UserError
from fusewise.ingest.aligning import Aligner, Track
from fusewise.ingest.screening import Screen
from fusewise.recordings.sheets import TOLERATED, Sheet
from fusewise.recordings.takes import Part, Take
from fusewise.recordings.timing import Timeline, timeline

log = logging.getLogger(__name__)


class Piece(NamedTuple):
    """An unbroken stretch on the config's grid."""

    start: float  # seconds into the take
    values: Array  # float32 [n, C]; NaN where missing
    texts: dict[str, Array]  # for each text column that was asked for and found, its cell in each row
    rate_hz: float | None  # by the file's own time column


class _Samples(NamedTuple):
    values: Array
    texts: dict[str, Array]
    line: Timeline | None
    breaks: list[int]


def load(config: Config, take: Take, texts: tuple[str, ...] = (), strict: bool = False) -> list[Piece]:
    """`strict` refuses a file of mostly impossible values; else they count as a broken sensor."""
    parts = [_samples(config, part, texts, strict) for part in take]
    rates = {config.sources[config.source_of(sensor)].rate_hz or config.rate_hz for sensor in config.sensors}
    if len(parts) == 1 and not parts[0].line and (len(config.sources) > 1 or rates == {config.rate_hz}):
        return _counted(config, parts[0])
    lines = [
        samples.line or _numbered(config, part, samples) for part, samples in zip(take, parts, strict=True)
    ]
    origin = min(line.times[0] for line in lines)
    if max(line.times[0] for line in lines) > min(line.times[-1] for line in lines):
        names = " and ".join(part.sheet.path.name for part in take)
        raise UserError(
            f"{take[0].sheet.path.parent}: the times of {names} do not overlap; give them one clock"
        )
    end = min(line.times[-1] for line in lines)
    end = (
        np.inf if max(line.times[-1] for line in lines) - end > 1 + 2 * max(x.period for x in lines) else end
    )
    tracks = []
    for part, samples, line in zip(take, parts, lines, strict=True):
        tracks += _tracks(config, part, line.times - origin, samples.values[line.rows], line.period)
    rate = config.signal.rate_hz
    pieces = []
    for start, values, _ in Aligner(tracks, rate, config.signal.window_s).drain():
        grid = origin + start + np.arange(len(values)) / rate
        grid = grid[grid <= end + 0.5 / rate]
        words: dict[str, Array] = {}
        for samples, line in zip(parts, lines, strict=True):
            if samples.texts:
                nearest = line.rows[np.maximum(line.times.searchsorted(grid + 0.25 / rate) - 1, 0)]
                words |= {name: cells[nearest] for name, cells in samples.texts.items()}
        pieces.append(
            Piece(start, values[: len(grid)], words, 1 / lines[0].period if parts[0].line else None)
        )
    return [piece for piece in pieces if len(piece.values)]


def time_column(sheet: Sheet, declared: str | None = None, taken: frozenset[int] = frozenset()) -> int | None:
    free = [(column, heading) for column, heading in enumerate(sheet.headings) if column not in taken]
    named = [column for column, heading in free if declared and key(heading) == key(declared)]
    usual = [column for column, heading in free if is_time(heading)]
    terse = [column for column, heading in free if split_unit(heading)[0] == "t"]
    return next(iter(named + usual + terse), None)


def _samples(config: Config, part: Part, texts: tuple[str, ...], strict: bool) -> _Samples:
    sheet, bursts = part.sheet, config.trigger == "burst"
    owners = config.signal.channel_sensors
    source = config.sources[config.source_of(owners[min(part.columns)])]
    taken = frozenset(part.columns.values())
    timed = config.window or len(part.columns) < len(owners)
    timed = timed and (source.time != "" or RECORDED_TIME in sheet.headings)
    time = time_column(sheet, source.time, taken) if timed else None
    found = {
        key(h): column for column, h in enumerate(sheet.headings) if key(h) in texts and column not in taken
    }
    read = sheet.read(list(part.columns.values()), time, list(found.values()), blanks=bursts)
    values, stamps, words = read.numbers, read.stamps, dict(zip(found, read.texts, strict=True))
    for place, (channel, column) in enumerate(part.columns.items()):
        try:
            factor = units.factor(split_unit(sheet.headings[column])[1], owners[channel].unit)
        except ValueError as error:
            raise UserError(
                f"{sheet.path}: column {sheet.headings[column]}: {error}; correct either"
            ) from error
        if factor != 1:
            values[:, place] *= factor
        if len(values) and np.isnan(values[0, place]) and np.isnan(values[:, place]).all():
            log.warning("%s: the column %s is empty", sheet.path, sheet.headings[column])
    breaks = read.breaks if bursts else []
    if (keep := _screen(config, part, values, strict)) is not None:
        values, words = values[keep], {name: cells[keep] for name, cells in words.items()}
        stamps, breaks = None if stamps is None else stamps[keep], [int(keep[:row].sum()) for row in breaks]
    if not len(values):
        raise UserError(f"{sheet.path}: holds no usable row; remove it")
    if stamps is None or time is None or any(0 < row < len(values) for row in breaks):
        return _Samples(values, words, None, breaks)
    try:
        tick = 1 if read.dated else time_unit(sheet.headings[time])
        period = 1 / rate if (rate := source.rate_hz or config.rate_hz) else None
        line = timeline(stamps, tick, period, config.signal.window_s)
    except ValueError as error:
        raise UserError(f"{sheet.path}: {error}") from error
    return _Samples(values, words, line, breaks)


def _screen(config: Config, part: Part, values: Array, strict: bool) -> Array | None:
    screen = Screen(config, part.columns)
    if not len(values) or screen.all_possible(values):
        return None
    wrong = np.argwhere(screen.impossible(values) & np.isfinite(values))
    if len(wrong):
        row, place = wrong[0]
        heading = part.sheet.headings[list(part.columns.values())[place]]
        first = f"{part.sheet.path}: data row {row + 1}: {heading} cannot be {values[row, place]:g}"
        count = len(set(wrong[:, 0].tolist()))
        if strict and count > max(5, TOLERATED * len(values)):
            raise UserError(
                f"{first}, and {count} rows are like it; correct the sensor's unit, or set its limits"
            )
        log.warning("%s; left out %d such", first, count)
    return screen.keep(values)


def _counted(config: Config, samples: _Samples) -> list[Piece]:
    edges = sorted({0, *samples.breaks, len(samples.values)})
    return [
        Piece(
            a / config.signal.rate_hz,
            samples.values[a:b],
            {k: v[a:b] for k, v in samples.texts.items()},
            None,
        )
        for a, b in pairwise(edges)
    ]


def _numbered(config: Config, part: Part, samples: _Samples) -> Timeline:
    owners = config.signal.channel_sensors
    period = 1 / (
        config.sources[config.source_of(owners[min(part.columns)])].rate_hz or config.signal.rate_hz
    )
    rows = np.arange(len(samples.values))
    return Timeline(rows, rows * period, period)


def _tracks(config: Config, part: Part, times: Array, values: Array, period: float) -> list[Track]:
    """One track; or one for each sensor, where sensors take turns and leave each other's cells empty."""
    channels = list(part.columns)
    owners = np.array([index for index, sensor in enumerate(config.sensors) for _ in sensor.channels])[
        channels
    ]
    shares: list[tuple[Array, Array, float]] = [
        (np.ones(len(times), bool), np.ones(len(channels), bool), period)
    ]
    if np.isnan(values.min()):
        filled: list[tuple[Any, Array]] = [
            (~np.isnan(values[:, owners == owner]).all(axis=1), owners == owner) for owner in set(owners)
        ]
        steps = [float(np.median(np.diff(times[rows]))) if rows.sum() > 2 else period for rows, _ in filled]
        if max(steps) > 1.5 * period:
            shares = [(rows, places, step) for (rows, places), step in zip(filled, steps, strict=True)]
    tracks = []
    for rows, places, step in shares:
        tracks.append(Track(np.array(channels)[places].tolist(), step))
        if rows.any():
            tracks[-1].add(times[rows], values if len(shares) == 1 else values[np.ix_(rows, places)])
    return tracks
