"""What some bytes from a source hold: the format, the columns and the rows."""

import re
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fusewise.base.samples import Array
from fusewise.config import MAX_CHANNELS
from fusewise.config.inputs import Source
from fusewise.config.names import is_time, key
from fusewise.errors import UserError
from fusewise.ingest.formats import make_decoder
from fusewise.tools.probe.guessing import name_bare_columns
from fusewise.tools.probe.layouts import find_layout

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


def survey(data: bytes, source: Source) -> Survey | None:
    """None if there are no rows in it."""
    layout = find_layout(data[:STUDIED])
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
