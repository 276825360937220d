"""Spans as rows of start, end and label: from a spreadsheet, an editor or Audacity."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from fusewise.config.names import key, with_units
from fusewise.errors import UserError
from fusewise.ingest.cells import Numbers, looks_numeric, looks_timed, seconds
from fusewise.ingest.lines import delimiters, headings
from fusewise.recordings.labels import tidy
from fusewise.recordings.spans.span import Span, Spans, from_text

_TIME = r"(time(stamp)?|t|at)?(s|secs?|seconds|ms|millis|us|ns|min|row|sample|index|idx)?"
_ROLES = {
    "start": re.compile(rf"(time|t)?(start|begin|from|onset){_TIME}"),
    "end": re.compile(rf"(time|t)?(end|stop|finish|to|until|offset){_TIME}"),
    "length": re.compile(rf"(duration|length){_TIME}"),
    "label": re.compile("(label|class|activity|category|annotation)(s|name)?"),
    "name": re.compile("name|state|event|tag|text|gesture|description"),  # the label, if there is no other
    "group": re.compile("group"),
    "file": re.compile("(file|recording)(name|path)?|path"),
    "aside": re.compile(r"|id|index|no|n|row|confidence|score|notes?|comments?|unnamed\w*"),
}
_COMMENT = re.compile(r"\\|#(?![A-Z/0]+[!?]$|N/A$|#+$)")  # but a spreadsheet's #REF! is a mistake
Row = tuple[str, list[str]]  # where it is, and its cells


class Shape(NamedTuple):
    first: int  # how many lines are titles and header
    delimiter: str
    names: list[str]
    headed: bool = True


def roles(names: list[str]) -> dict[str, int]:
    """The place of each column that spans can have; none unless there is a start, and an end or a length."""
    found = {
        role: at
        for at, name in reversed(list(enumerate(names)))
        for role, pattern in _ROLES.items()
        if pattern.fullmatch(key(name))
    }
    return found if "start" in found and ("end" in found or "length" in found) else {}


def find_shape(lines: list[str]) -> Shape | None:
    """None if the lines have neither a header of spans, nor rows of two times and a label."""
    other_header = False
    for index, line in enumerate(lines):
        splits = [(mark, headings(line, mark)) for mark in delimiters(line) if mark]
        for mark, cells in splits:
            if roles(cells) and (mark != " " or len(cells) <= 4):  # and not a sentence with "from" and "to"
                return Shape(index + 1, mark, cells)
        if line.lstrip("\ufeff ").startswith("#"):
            continue
        for mark, cells in splits:
            timed = [_is_time(cell) for cell in cells]
            if sum(timed) < 2:
                continue
            if other_header or sum(timed) > 4:
                return None
            if timed[:2] == [True, True] and (len(cells) <= 3 or (mark == " " and not timed[2])):
                return Shape(index, mark, ["start", "end", "label"], headed=False)
            if timed == [False, True, True]:
                return Shape(index, mark, ["label", "start", "end"], headed=False)
        other_header |= any(mark != " " and sum(map(bool, cells)) > 2 for mark, cells in splits)
    return None


def rows_of(lines: list[str], shape: Shape) -> Iterator[Row]:
    """Without empty rows, comments, and the lines of frequencies that Audacity starts with a backslash."""
    spaced = shape.delimiter == " "
    own = [(" ".join(line.split()) if spaced else line.lstrip("\ufeff")) + "\n" for line in lines]
    reader = csv.reader(own[shape.first :], delimiter=shape.delimiter, skipinitialspace=True)
    last, number = len(shape.names) - 1, shape.first + 1
    for found in reader:
        cells = [cell.strip() for cell in found]
        if spaced:
            cells[last:] = [" ".join(cells[last:])]
        comment = cells and _COMMENT.match(cells[0]) and roles(shape.names).get("label") != 0
        if any(cells) and not comment and cells[: last + 1] != shape.names:
            yield f"line {number}", cells + [""] * (last + 1 - len(cells))
        number = shape.first + reader.line_num + 1


def are_spans(shape: Shape, rows: list[Row], named: bool, known: Collection[str]) -> bool:
    """Whether rows are spans, not samples. `named`: the file's name says so. `known`: the channels' keys."""
    found = roles(shape.names)
    if shape.headed:
        others = [
            at
            for at, name in enumerate(shape.names)
            if not any(p.fullmatch(key(name)) for p in _ROLES.values())
        ]
        values = any(looks_numeric(cells[at]) for _, cells in rows for at in others)
        timed = sum(_is_time(cells[found["start"]]) for _, cells in rows) >= len(rows) / 2  # and not prose
        labelled = timed and ("label" in found or "name" in found)
        return not any(key(name) in known for name in shape.names) and (named or (labelled and not values))
    if named:
        return True
    times = [_value(cells[found[role]]) for _, cells in rows for role in ("start", "end")]
    rising = sum(before <= after for before, after in pairwise(times))
    worded = sum(bool(re.search(r"[^\W\d]", c := cells[found["label"]])) > _is_time(c) for _, cells in rows)
    return worded > len(rows) / 2 and rising >= 0.75 * (len(times) - 1)


def read_rows(path: Path, shape: Shape, rows: list[Row]) -> list[Spans]:
    """One for each recording that a `file` column names, or else just one."""
    names, found = shape.names, roles(shape.names)
    if rows and not any(map(_is_time, rows[0][1])) and (joined := with_units(names, rows[0][1])):
        names, rows = joined, rows[1:]
    if (label := found.get("label", found.get("name"))) is None:
        raise UserError(f"{path}: its header has {', '.join(names)}; add a column called label")
    start, end = found["start"], found["end" if "end" in found else "length"]
    numbers = Numbers()
    numbers.learn((cells[at] for _, cells in rows for at in (start, end)), shape.delimiter)
    whole = Spans(path, [], (), (names[start], names[end]), "end" not in found, numbers.mark)
    by_file: dict[str, list[Span]] = defaultdict(list)
    for where, cells in rows:
        group, file = (tidy(cells[found[role]]) if role in found else "" for role in ("group", "file"))
        span = Span(where, cells[start], cells[end], from_text(tidy(cells[label])), group)
        if any(cells[len(names) :]) or "\n" in cells[label]:
            raise whole.error(span, f"expected {', '.join(names)}; check its commas and quotes")
        if "file" in found and not file:
            raise whole.error(span, f"fill in its {names[found['file']]}")
        by_file[file].append(span)
    return [whole._replace(spans=own, targets=(file,) * bool(file)) for file, own in by_file.items()] or [
        whole
    ]


def _is_time(cell: str) -> bool:
    return looks_numeric(cell) or bool(re.fullmatch(r"\d+:[\d:.,]+", cell)) or looks_timed(cell)


def _value(cell: str) -> float:
    """Good enough to tell whether times rise."""
    with suppress(ValueError):
        return seconds(cell) if ":" in cell else float(cell.replace(",", "."))
    return float("nan")
