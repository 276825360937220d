"""The layout of a source's output: which lines hold samples, and what their values are called."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fusewise.config.names import key, split_unit
from fusewise.ingest.lines import Reading, cells, parse
from fusewise.ingest.subjects import Subjects
from fusewise.ingest.text import MAX_LINE
from fusewise.ingest.witmotion import FRAMES, frames


class Layout(NamedTuple):
    form: str
    names: list[str]
    units: list[str]
    numeric: list[bool]
    named: bool = True


def find_layout(data: bytes) -> Layout | None:
    return _witmotion(data) or _text(data)


def _witmotion(data: bytes) -> Layout | None:
    counts = Counter(kind for kind, _ in frames(data)[0] if kind in FRAMES)
    if counts.total() < max(4, len(data) / 100):
        return None
    found = [FRAMES[kind] for kind in sorted(counts) if counts[kind] > max(counts.values()) / 2]
    names = [name for triple, _, _ in found for name in triple]
    return Layout("WitMotion", names, [unit for _, _, unit in found for _ in range(3)], [True] * len(names))


def _text(data: bytes) -> Layout | None:
    lines = re.split(r"\r\n|\r|\n", data.decode("utf-8-sig", errors="replace"))[:-1]
    parsed = [(line, parse(line) if line.strip() and len(line) <= MAX_LINE else []) for line in lines]
    parsed = _with_subjects(parsed)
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
    after_blanks = [index for index, (line, _) in enumerate(parsed) if not line.strip()]
    following = (
        [r.names for _, found in parsed[at : at + 3] for r in found if r.names] for at in after_blanks
    )
    openers = Counter(names[0] for names in following if names)
    first = _first_line(common, openers)
    common = common[first:] + common[:first]
    declared = {reading.names: reading.units for reading in usable}
    units = {}
    for names in common:
        for heading, unit in zip(names, declared[names] or [""] * len(names), strict=True):
            units[split_unit(heading)[0]] = split_unit(heading)[1] or unit
    unique = {key(name): name for name in units if key(name)}.values()
    return Layout(form or "named", list(unique), [units[name] for name in unique], [True] * len(unique))


def _with_subjects(parsed: list[tuple[str, list[Reading]]]) -> list[tuple[str, list[Reading]]]:
    """Titles and tags become part of the names only where several take turns, line after line."""
    subjects = Subjects()
    qualified = [subjects.qualify(line, found) if line.strip() else None for line, found in parsed]
    tags = [reading.tag for reading in qualified if reading]
    turns = sum(before != after for before, after in pairwise(tags))
    if turns < max(3, len(parsed) / 20) or len(set(tags)) > turns / 2 + 1:
        return parsed
    return [(line, [new] if new else old) for (line, old), new in zip(parsed, qualified, strict=True)]


def _first_line(layouts: list[tuple[str, ...]], openers: Counter[tuple[str, ...]]) -> int:
    """Which line starts a sample, though the port may have been opened in the middle of one."""
    if openers.total() > 1:
        usual = (index for index, names in enumerate(layouts) if openers[names] > max(openers.values()) / 2)
        return next(usual, 0)
    starts = [index for index, names in enumerate(layouts) if names[0].lower().endswith("x")]
    return starts[0] if starts and layouts[0][0].lower().endswith(("y", "z")) else 0


def _bare(form: str, lines: list[str], readings: list[Reading]) -> Layout:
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
            return Layout(form, [name for name, _ in headings], [unit or "" for _, unit in headings], numeric)
    return Layout(
        form, [f"c{index + 1}" for index in range(len(numeric))], [""] * len(numeric), numeric, False
    )
