"""What some bytes from a source hold: the format, the columns and the rows."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fusewise.config import MAX_CHANNELS
from fusewise.config.inputs import Source
from fusewise.decoding.formats import make_decoder
from fusewise.decoding.lines import Reading, cells, parse
from fusewise.decoding.text import MAX_LINE
from fusewise.decoding.witmotion import FRAMES, frames
from fusewise.errors import UserError
from fusewise.names import is_time, key, split_unit
from fusewise.samples import Array
from fusewise.setup.guessing import name_bare_columns

STUDIED = 1 << 18  # bytes, from which the layout is worked out
BOSCH = ("time_ms", "temperature", "pressure", "humidity", "gas", "status", "step")


class Survey(NamedTuple):
    form: str
    source: Source  # with the settings that decode it
    columns: list[str]
    units: list[str]  # as the source declares them
    rows: Array  # float64 [n, columns]; NaN where missing
    skipped: int
    burst: int | None  # the rows in each burst, where blank lines part bursts of one length


class _Layout(NamedTuple):
    form: str
    names: list[str]
    units: list[str]
    numeric: list[bool]
    named: bool = True


def survey(data: bytes, source: Source) -> Survey | None:
    """None if there are no rows in it."""
    layout = _witmotion(data[:STUDIED]) or _text(data[:STUDIED])
    if not layout:
        return None
    if len(layout.names) > MAX_CHANNELS:
        raise UserError(f"{source.title}: {len(layout.names)} values a sample; the limit is {MAX_CHANNELS}")
    binary = layout.form == "WitMotion"
    source = replace(source, format="witmotion" if binary else "text", columns=tuple(layout.names), time="")
    kept = np.flatnonzero(layout.numeric).tolist()
    found = _decode(
        data, layout.form, source, [layout.names[i] for i in kept], [layout.units[i] for i in kept]
    )
    if not len(found.rows):
        return None
    if not layout.named:
        found = _christen(found)
    time = next(
        (n for n, values in zip(found.columns, found.rows.T, strict=True) if _is_clock(n, values)), None
    )
    return _fold_scans(data, found._replace(source=replace(found.source, time=time)))


def _decode(data: bytes, form: str, source: Source, columns: list[str], units: list[str]) -> Survey:
    decoder = make_decoder(source, columns)
    rows = decoder.feed(data)[:, :-1]
    rows[np.isinf(rows)] = np.nan
    burst = burst_length(decoder.breaks, len(rows)) if form == "delimited" else None
    return Survey(form, source, columns, units, rows, decoder.skipped, burst)


def burst_length(breaks: list[int], rows: int) -> int | None:
    """The rows between blank lines, if that is many and nearly always the same."""
    lengths = np.diff(sorted({0, *breaks, rows}))
    usual = int(np.median(lengths)) if len(lengths) else 0
    regular = usual >= 10 and np.mean(np.abs(lengths - usual) <= 0.05 * usual) > 0.6
    return usual if regular and (len(lengths) > 2 or rows in breaks) else None


def _witmotion(data: bytes) -> _Layout | None:
    counts = Counter(kind for kind, _ in frames(data)[0] if kind in FRAMES)
    if counts.total() < max(4, len(data) / 100):
        return None
    found = [FRAMES[kind] for kind in sorted(counts) if counts[kind] > max(counts.values()) / 2]
    names = [name for triple, _, _ in found for name in triple]
    return _Layout("WitMotion", names, [unit for _, _, unit in found for _ in range(3)], [True] * len(names))


def _text(data: bytes) -> _Layout | None:
    lines = re.split(r"\r\n|\r|\n", data.decode("utf-8-sig", errors="replace"))[:-1]
    parsed = [(line, parse(line) if line.strip() and len(line) <= MAX_LINE else []) for line in lines]
    readings = [reading for _, found in parsed for reading in found]
    usable = [r for r in readings if 0 < 2 * sum(v is not None and v == v for v in r.values) >= len(r.values)]
    shapes = Counter(reading.names or len(reading.values) for reading in usable)
    if not shapes:
        return None
    shape = max(shapes, key=lambda s: (shapes[s], s if isinstance(s, int) else len(s)))
    form = (
        "JSON" if sum(line.lstrip().startswith(("{", "[[", "[{")) for line in lines) > len(lines) / 2 else ""
    )
    if isinstance(shape, int):
        return _bare(
            form or "delimited", lines, [r for r in usable if not r.names and len(r.values) == shape]
        )
    if len(shape) > 3 and all(name == f"{shape[0][:-2]}_{index}" for index, name in enumerate(shape)):
        return _bare(form or "delimited", lines, [r for r in usable if r.names == shape])
    common = [
        names for names, count in shapes.items() if isinstance(names, tuple) and count > shapes[shape] / 2
    ]
    openers = Counter(
        found[0].names for (before, _), (_, found) in pairwise(parsed) if found and not before.strip()
    )
    first = _first_line(common, openers)
    common = common[first:] + common[:first]
    declared = {reading.names: reading.units for reading in usable}
    units = {}
    for names in common:
        for heading, unit in zip(names, declared[names] or [""] * len(names), strict=True):
            units[split_unit(heading)[0]] = split_unit(heading)[1] or unit
    unique = {key(name): name for name in units if key(name)}.values()
    return _Layout(form or "named", list(unique), [units[name] for name in unique], [True] * len(unique))


def _first_line(layouts: list[tuple[str, ...]], openers: Counter[tuple[str, ...]]) -> int:
    """Which line starts a sample, though the port may have been opened in the middle of one."""
    if opener := next(
        (names for names, count in openers.most_common(1) if names in layouts and count > 1), None
    ):
        return layouts.index(opener)
    starts = [index for index, names in enumerate(layouts) if names[0].lower().endswith("x")]
    return starts[0] if starts and layouts[0][0].lower().endswith(("y", "z")) else 0


def _bare(form: str, lines: list[str], readings: list[Reading]) -> _Layout:
    table = np.array([reading.values for reading in readings], float)
    numeric = [
        sum(r.values[i] is not None for r in readings) > 0.8 * len(table) for i in range(table.shape[1])
    ]
    if np.isnan(table[:, -1]).all() and numeric[-1]:  # a delimiter after the last value
        numeric.pop()
    for line in lines[:50]:
        headings = [split_unit(cell.strip('" #')) for cell in cells(line.rstrip(",;"))]
        keys = {key(name) for name, _ in headings if re.match(r"[^\W\d]", name)}
        prose = form != "delimited" or (
            not re.search(r"[,;|\t]", line) and any(len(name) > 5 for name in keys)
        )
        if (
            len(keys) == len(headings) == len(numeric) > 1
            and not prose
            and not re.search(r"[=:\ufffd]", line)
        ):
            return _Layout(
                form, [name for name, _ in headings], [unit or "" for _, unit in headings], numeric
            )
    return _Layout(
        form, [f"c{index + 1}" for index in range(len(numeric))], [""] * len(numeric), numeric, False
    )


def _christen(found: Survey) -> Survey:
    """Names for columns that came with none, from what their values look like."""
    everything, rows = found.source.columns, found.rows
    timed = rows.shape[1] > 1 and _is_clock("t", rows[:, 0])
    if timed and len(everything) == len(BOSCH) and _steps(rows[:, -1]):
        names = dict(zip(everything, BOSCH, strict=True))
    else:
        first = ["time"] if timed else ["count"] if rows.shape[1] > 1 and _is_count(rows[:, 0]) else []
        guessed = first + name_bare_columns(rows[:, len(first) :])
        names = dict(zip(found.columns, guessed, strict=True))
    columns = tuple(names.get(name, f"unused{index}") for index, name in enumerate(everything))
    return found._replace(
        source=replace(found.source, columns=columns), columns=[names[n] for n in found.columns]
    )


def _is_clock(name: str, values: Array) -> bool:
    """Named like a time, and rising. A `t` may be a temperature, so it must rise steadily."""
    steps = np.diff(values[np.isfinite(values)])
    if is_time(name):
        return len(steps) > 0 and bool(np.mean(steps >= 0) > 0.9 and steps.max() > 0)
    if name != "t" or len(steps) < 3 or _is_count(values):
        return False
    if len(steps) > 100 and np.isin(steps, (0, 1)).all():  # milliseconds, at over 1 kHz
        return bool(steps.mean() > 0.2)
    usual = np.median(steps)
    return bool(np.mean(np.abs(steps - usual) < (0.05 if len(steps) < 20 else 0.6) * usual) > 0.9)


def _is_count(values: Array) -> bool:
    return len(values) > 3 and bool(np.mean(np.diff(values) == 1) > 0.9)


def _steps(values: Array) -> int:
    """How many steps a column counts through, again and again; 0 if it does not."""
    count = np.nanmax(values, initial=0) + 1
    cycles = 3 <= count <= 32 and len(values) > count and np.mean(np.diff(values) % count == 1) > 0.7
    return int(count) if cycles else 0


def _fold_scans(data: bytes, found: Survey) -> Survey:
    step = next((name for name in found.columns if re.search("step|index", key(name))), None)
    gas = next((name for name in found.columns if re.search("gas|resist", key(name)) and name != step), None)
    if not step or not gas or not (count := _steps(found.rows[:, found.columns.index(step)])):
        return found
    units = dict(zip(found.columns, found.units, strict=True))
    others = [name for name in found.columns if name not in (step, gas) and key(name) != "status"]
    columns = [*others, *(f"{gas}_{index}" for index in range(count))]
    source = replace(found.source, scan=step)
    declared = [*(units[name] for name in others), *[units[gas]] * count]
    return _decode(data, "heater scans", replace(source, time=""), columns, declared)._replace(source=source)
