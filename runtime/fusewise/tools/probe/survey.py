"""What some bytes from a source or a file hold: the format, the columns, the rows and their clock."""

import re
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fusewise.base.samples import Array
from fusewise.config import MAX_CHANNELS
from fusewise.config.inputs import Source
from fusewise.config.names import axes, is_time, key, split_unit, time_unit
from fusewise.errors import UserError
from fusewise.ingest.columns import Column
from fusewise.ingest.formats import make_decoder
from fusewise.ingest.layout import Layout, find_layout
from fusewise.ingest.pacing import TYPICAL_PERIOD, find_tick, is_counter, is_since_1970, measure_steps
from fusewise.ingest.text import MAX_LINE, TextDecoder
from fusewise.ingest.witmotion import FRAMES, frames
from fusewise.recordings.sheets import stated_rate
from fusewise.tools.probe.guessing import has_gas, is_clock, name_bare_columns

STUDIED = 1 << 18  # bytes, from which the layout is worked out
GAS_PERIOD = 0.5  # with no unit, a step under 16 is then seconds, and under 16,000 milliseconds
BOSCH = ("time_ms", "temperature", "pressure", "humidity", "gas", "status", "step")


class Survey(NamedTuple):
    form: str
    source: Source  # with the settings that decode it
    columns: list[str]  # those that hold numbers
    units: list[str]  # as the source declares them
    rows: Array  # float64 [n, columns]; NaN where missing
    skipped: int
    burst: int | None  # the rows in each burst, where blank lines part bursts of one length
    stamps: Array  # of each row; NaN where nothing tells the time
    tick: float | None  # their unit, where anything says
    labels: Array | None  # a number for each row's label, where a column has them
    named: bool = True  # the names are the source's own
    stated_hz: float | None = None  # by a title
    left_out: tuple[tuple[str, str], ...] = ()  # the columns that are no sensor's whatever they hold, and why
    mixed: str = ""  # as in Layout

    def rate_hz(self, expected: float | None = None) -> float | None:
        """By its clock. The `expected` rate, or else the kind of sensor, settles what that counts in."""
        if not (step := measure_steps(self.stamps).usual if len(self.stamps) > 1 else 0):
            return None
        first = float(self.stamps[np.isfinite(self.stamps)][0])
        period = 1 / expected if expected else None
        typical = GAS_PERIOD if has_gas(self.columns) and not axes(self.columns) else TYPICAL_PERIOD
        tick = self.tick or find_tick(step, first, period, None, typical)
        if self.tick or is_since_1970(first * tick):
            return 1 / (step * tick)
        counts = tick == period or not is_time(self.source.time or "time")
        return None if counts and 1 <= step < 1.5 else 1 / (step * tick)


def survey(data: bytes, source: Source) -> Survey | None:
    """None if there are no rows in it."""
    head = data[:STUDIED]
    whole = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1].decode(errors="replace")
    lines = [line for line in whole.splitlines() if len(line) <= MAX_LINE]
    if not (layout := witmotion_layout(head) or find_layout(lines, source.regex)):
        return None
    if len(layout.headings) > MAX_CHANNELS + 3:
        raise UserError(
            f"{source.title}: {len(layout.headings)} values a sample; the limit is {MAX_CHANNELS}"
        )
    names, units = zip(*map(split_unit, layout.headings), strict=True)
    keys = list(map(key, names))
    names = tuple(
        name if keys[i] and keys[i] not in keys[:i] else f"unused{i}" for i, name in enumerate(names)
    )
    source = replace(
        source, format="witmotion" if layout.form == "WitMotion" else "text", columns=names, time=None
    )
    # Named values are gathered from several lines, each of which may tell the time.
    gathered = layout.form != "delimited" and layout.named
    wanted = {
        name: unit or ""
        for name, unit, own, numeric in zip(names, units, keys, layout.numeric, strict=True)
        if (numeric or (gathered and is_time(name))) and key(name) == own not in ("label", "group")
    }
    found = _decode(data, layout, source, wanted) if wanted else None
    if not found or not len(found.rows):
        return None
    found = _fold_scans(data, layout, found if layout.named else _name_columns(found))
    why = "it is on several lines of a sample" if gathered else "it holds text, or has no name of its own"
    unread = [new for old, new in zip(names, found.source.columns, strict=True) if old not in wanted]
    left_out = found.left_out + tuple((name, why) for name in unread if key(name) not in ("label", "group"))
    title = "\n".join(lines[: layout.first])
    return _find_clock(found._replace(left_out=left_out, stated_hz=stated_rate(title)))


def witmotion_layout(data: bytes) -> Layout | None:
    is_text = data.isascii() and b"\0" not in data
    kinds = [] if is_text else [kind for kind, _ in frames(data)[0] if kind in FRAMES]
    counts = {kind: kinds.count(kind) for kind in sorted(set(kinds))}
    if len(kinds) < max(4, len(data) / 100):
        return None
    found = [FRAMES[kind] for kind, count in counts.items() if count > max(counts.values()) / 2]
    headings = [f"{name} ({unit})" for triple, _, unit in found for name in triple]
    return Layout("WitMotion", headings, [True] * len(headings))


def _decode(data: bytes, layout: Layout, source: Source, units: dict[str, str]) -> Survey:
    """Where values come by name, a time is the stamp: as a value, it would end each sample early."""
    tabular = layout.form == "delimited"
    timed = [] if tabular or not layout.named or len(units) == 1 else list(filter(is_time, units))
    wanted = [name for name in units if name not in timed]
    labels = [Column("label", text=True)] * (tabular and "label" in map(key, source.columns))
    decoder = make_decoder(source, [*map(Column, wanted), *labels])
    if isinstance(decoder, TextDecoder):
        decoder.expect(layout.mark, header=tabular and layout.named)
    table = decoder.feed(data)
    table[np.isinf(table)] = np.nan
    return Survey(
        form="heater scans" if source.scan else layout.form,
        source=source,
        columns=[*units],
        units=[*units.values()],
        rows=table[:, [wanted.index(name) if name in wanted else -1 for name in units]],
        skipped=decoder.skipped,
        burst=burst_length(decoder.breaks, len(table)) if tabular else None,
        stamps=table[:, -1],
        tick=decoder.tick,
        labels=table[:, -2] if labels else None,
        named=layout.named,
        mixed=layout.mixed,
    )


def burst_length(breaks: list[int], rows: int) -> int | None:
    """The rows between blank lines, if that is many and nearly always the same."""
    lengths = np.diff(sorted({0, *breaks, rows}))
    usual = int(np.median(lengths)) if len(lengths) else 0
    regular = usual >= 10 and np.mean(np.abs(lengths - usual) <= 0.05 * usual) > 0.6
    return usual if regular and (len(lengths) > 2 or rows in breaks) else None


def _name_columns(found: Survey) -> Survey:
    """Names for columns that came with none, from what their values look like."""
    everything, rows = found.source.columns, found.rows
    several = rows.shape[1] > 1
    counting = [several and is_counter(values) and np.nanmedian(np.diff(values)) == 1 for values in rows.T]
    timing = [
        several and not count and is_clock("", "", values)
        for values, count in zip(rows.T, counting, strict=True)
    ]
    rises = (
        np.mean(np.diff(rows[:, 0]) > 0) > 0.9 and np.mean(np.diff(rows[:, -1]) == 1) > 0.4
        if rows[1:].size
        else False
    )
    if len(everything) == len(BOSCH) and rises and np.nanmax(rows[:, -1]) < 10:
        names = dict(zip(everything, BOSCH, strict=True))
    else:
        plain = (
            ~np.logical_or(counting, timing)
            if not all(np.logical_or(counting, timing))
            else np.arange(len(timing)) > 0
        )
        guessed, roles = iter(name_bare_columns(rows[:, plain])), []
        for sensor, count in zip(plain, counting, strict=True):
            roles.append(next(guessed) if sensor else "count" if count else "time")
        roles = [role + (str(at) if role in roles[:at] else "") for at, role in enumerate(roles)]
        names = dict(zip(found.columns, roles, strict=True))
    columns = tuple(names.get(name, f"unused{index}") for index, name in enumerate(everything))
    return found._replace(
        source=replace(found.source, columns=columns), columns=[names[n] for n in found.columns]
    )


def _find_clock(found: Survey) -> Survey:
    """Of the columns that count or tell the time, the best is the clock. None of them is a sensor."""
    columns = list(zip(found.columns, found.units, found.rows.T, strict=True))
    rising = [one for one in columns if is_clock(*one) or is_time(one[0])] if columns[1:] else []
    rising = rising[:1] if len(rising) == len(columns) else rising
    usable = [one for one in rising if is_clock(*one) and (is_time(one[0]) or _is_fine(one[2]))]
    usable = [one for one in usable if not _in_tenths(*one, found.stated_hz)]
    dated = bool(measure_steps(found.stamps).usual)
    timing = [one for one in usable if is_time(one[0]) or np.nanmedian(np.diff(one[2])) != 1]
    best = max(timing or ([] if dated else usable), key=lambda one: is_time(one[0]), default=None)
    why = {name: "it counts or tells the time" for name, _, _ in rising}
    if best:
        why[best[0]] = "it is the clock"
        found = found._replace(stamps=best[2], tick=time_unit(*best[:2]))
    time = best[0] if best else "" if not dated and any(is_time(name) for name in why) else None
    return found._replace(source=replace(found.source, time=time), left_out=(*why.items(), *found.left_out))


def _in_tenths(name: str, unit: str, values: Array, stated_hz: float | None) -> bool:
    """By the stated rate it counts in 0.1 ms, as Xsens's does, and would be taken for milliseconds."""
    ticks = measure_steps(values).usual * (stated_hz or 0)
    return not (unit or is_time(name)) and abs(ticks / 10_000 - 1) < 0.02


def _is_fine(values: Array) -> bool:
    """Whether a clock is fine enough: it rises on most rows, or is Unix time."""
    return bool(np.mean(np.diff(values) > 0) > 0.5 or is_since_1970(values[0]))


def step_column(found: Survey) -> str | None:
    """The column that numbers the steps of a heater scan, if rows have not been folded into scans by it."""
    for name, values in zip(found.columns, found.rows.T, strict=True):
        cycles = np.nanmin(np.diff(values), initial=0) < 0
        named = re.search("step|(gas|heater)index" + "|index" * bool(cycles), key(name))
        small = 0 < np.nanmax(values, initial=0) < 32 and not np.nan_to_num(values % 1).any()
        if named and small and _gas_column(found, name) and np.mean(np.diff(values) == 1) > 0.4:
            return name
    return None


def _gas_column(found: Survey, step: str) -> str | None:
    return next((name for name in found.columns if re.search("gas|resist", key(name)) and name != step), None)


def _fold_scans(data: bytes, layout: Layout, found: Survey) -> Survey:
    if not (step := step_column(found)) or not (gas := _gas_column(found, step)):
        return found
    steps = found.rows[:, found.columns.index(step)]
    if not (np.diff(steps) < 0).any():  # the last step may not have come yet
        return found
    units = dict(zip(found.columns, found.units, strict=True))
    others = {name: unit for name, unit in units.items() if name not in (step, gas) and key(name) != "status"}
    others |= {f"{gas}_{index}": units[gas] for index in range(int(np.nanmax(steps)) + 1)}
    folded = _decode(data, layout, replace(found.source, scan=step), others)
    left_out = (
        (step, "it numbers the heater's steps"),
        *((n, "it is bookkeeping") for n in units if key(n) == "status"),
    )
    return folded._replace(left_out=left_out) if len(folded.rows) else found
