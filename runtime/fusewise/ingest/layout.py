"""The layout of a file or a capture: which lines hold samples, and what their values are called."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import combinations, pairwise
from typing import NamedTuple

from fusewise.config.names import is_subject, key, split_unit, with_units
from fusewise.ingest.cells import Numbers, looks_numeric
from fusewise.ingest.gathering import Subjects
from fusewise.ingest.lines import Line, Reading, delimiters, headings, split, unwrap
from fusewise.ingest.mixing import mixing_complaint
from fusewise.ingest.readings import OPENINGS, read_line

HEAD = 600  # lines in which a header must stand
_SAMPLE = 30  # the last lines of those, which show the dialect
_LABELLED = re.compile(
    r"=|:(?:\s*$|\s+[-+]?\d)|[^\W\d]{2}\W*[\s:=\[(][-+]?\d|^\W*[^\W\d] ?[:= ]+[-+]?\d|\.\d+\s+[^\W\d]"
    r"|:\s*[(\[]\s*[-+]?\d"
)
_PROSE = re.compile(
    r"[=!\ufffd]|\.\.|\.$|[ :]0x\w|^[^,;|\t]*(:|ing\b|\b(is|found|ready|ok|done)\b| \d+ \D+ \d)[^,;|\t]*$",
    re.I,
)


class Layout(NamedTuple):
    form: str
    headings: list[str]  # with their units in brackets; c1, c2 and so on where the values have no names
    numeric: list[bool]  # whether each holds one number for a sample
    named: bool = True
    first: int = 0  # how many lines are titles and header
    mark: str | None = None  # the decimal mark
    mixed: str = ""  # if rows of several sensors or nodes take turns: a complaint about that


def find_layout(texts: list[str], regex: str | None = None, known: Collection[str] = ()) -> Layout | None:
    """None if no line holds values. `known` has the keys of names that may stand in a header."""
    table, sure = (None, False) if regex else _table(texts[:HEAD], known)
    return table if sure else _named([unwrap(text) for text in texts], regex) or table


def _cells(line: Line) -> tuple[int, str, list[str]]:
    """The count of numbers, the delimiter and the cells, by whichever delimiter suits the line best."""
    splits = [(mark, split(line.table, mark)) for mark in delimiters(line.table)]
    counted = [(sum(map(looks_numeric, cells)), mark, cells) for mark, cells in splits]
    return max(counted, key=lambda one: one[0] / max(1, sum(bool(cell.strip()) for cell in one[2])))


def _table(texts: list[str], known: Collection[str]) -> tuple[Layout | None, bool]:
    """The lines as a table, and whether they can hardly be anything else."""
    sample = [unwrap(text) for text in [text for text in texts if text.strip(" \t,;")][-_SAMPLE:]]
    found = [_cells(line) for line in sample if not line.text.lstrip().startswith(OPENINGS)]
    shapes = Counter[tuple[str, int]]()
    for count, mark, cells in found:
        shapes[mark, len(cells)] += count
    if not shapes.total():
        return None, False
    (delimiter, width), _ = shapes.most_common(1)[0]
    rows = [cells for count, mark, cells in found if count and (mark, len(cells)) == (delimiter, width)]
    usual = min(Counter(sum(map(looks_numeric, row)) for row in rows).most_common(2))[0]
    rows = [row for row in rows if sum(map(looks_numeric, row)) >= usual]
    above: list[list[str]] = []
    for text in texts:
        cells = headings(unwrap(text).table, delimiter)
        if (
            sum(map(looks_numeric, cells)) >= usual
            and len(cells) <= width
            and not all(key(c) in known for c in cells)
        ):
            break
        above.append(cells)
    filled = max(index for row in rows for index, cell in enumerate(row) if cell.strip()) + 1
    first, names = _header(above, range(filled, width + 1), delimiter, known)
    columns = [[row[i] for row in rows if i < width and row[i].strip()] for i in range(len(names) or filled)]
    numeric = [sum(map(looks_numeric, cells)) >= 0.8 * len(cells) for cells in columns]
    numbers = Numbers()
    if any("," in cell for row in rows for cell in row):
        numbers.learn((cell for row in rows for cell in row), delimiter)
    mixed = _mixed(names, columns, numeric)
    layout = Layout("delimited", names or _numbered(filled), numeric, bool(names), first, numbers.mark, mixed)
    if len({line.topic + line.logger for line in sample}) > 1:
        return layout, False
    words = [cell for cells, plain in zip(columns, numeric, strict=True) if not plain for cell in cells]
    if any(map(_LABELLED.search, words)) or (
        delimiter == " " and any(re.match(r"[^\W\d]", row[0]) for row in rows)
    ):
        return (layout, True) if names and sum(numeric) > 1 else (None, False)
    tags = [cells[0] for count, _, cells in found if count and re.match(r"\W?[^\W\d]", cells[0])]
    return layout, bool(names or (len(rows) > 0.75 * len(sample) and not _take_turns(tags, len(sample))))


def _mixed(names: list[str], columns: list[list[str]], numeric: list[bool]) -> str:
    """A complaint if rows of several sensors alternate. With no header, a leading text column names them."""
    for at, cells in enumerate(columns):
        says_whose = is_subject(names[at]) if names else not numeric[at] and any(numeric[at:])
        if says_whose and (complaint := mixing_complaint([cell.strip() for cell in cells])):
            return complaint
    return ""


def _header(
    above: list[list[str]], widths: range, delimiter: str, known: Collection[str]
) -> tuple[int, list[str]]:
    """How many of the lines above the rows to pass over, and the headings: none if there is no header."""
    scores = [
        (hits, not with_units(cells, cells), len(set(cells)) - 2 * sum(map(looks_numeric, cells)), index)
        for index, cells in enumerate(above)
        for hits in [sum(key(cell) in known for cell in cells)]
        if (hits and len(cells) >= widths[0] / 2)
        or (
            (len(cells) in widths and not _PROSE.search((delimiter or ",").join(cells)))
            and not any(cell.endswith(",") for cell in cells)
            and 2 * sum(map(looks_numeric, cells)) < len(cells)
        )
    ]
    if not scores:
        return len(above), []
    index = max(scores)[-1]
    joined = with_units(above[index], above[index + 1]) if above[index + 1 :] else None
    return index + 1 + bool(joined), joined or above[index]


def _numbered(count: int) -> list[str]:
    return [f"c{index + 1}" for index in range(count)]


def _take_turns(tags: list[str], lines: int) -> bool:
    turns = sum(before != after for before, after in pairwise(tags))
    return turns >= max(3, lines / 60) and len(set(tags)) <= turns / 2 + 1


def _named(lines: list[Line], regex: str | None) -> Layout | None:
    subjects, plain, qualified, openers = Subjects(), list[Reading](), [], set()
    for line in lines:
        try:
            readings = read_line(line, regex)
        except ValueError:
            continue
        if not readings and line.text.strip():
            subjects.entitle(line.text)
        if not re.search(r"\w", line.text):  # a blank line or a rule: the next reading opens a sample
            openers.add(len(plain))
        plain += readings
        qualified += [subjects.qualify(reading, line) for reading in readings]
    tags = [one.tag for one in qualified if one]
    if _take_turns(tags, len(plain)) or any(
        one.tag and one.names in ((), ("value",), ("v",)) and len(one.values) == 1 for one in plain[:9]
    ):
        plain = [new or old for old, new in zip(plain, qualified, strict=True)]
    usable = [one for one in plain if any(value == value for value in one.values)]
    shapes = Counter(one.names or len(one.values) for one in usable if one.names or one.style)
    bare, repeating = len(usable) - shapes.total(), sum(count for count in shapes.values() if count > 1)
    if (repeating if bare > 2 else shapes.total()) <= bare / 2 or len(shapes) > max(20, shapes.total() / 2):
        return None
    shape = max(shapes, key=lambda s: (shapes[s], s if isinstance(s, int) else len(s)))
    form = (
        "JSON" if 2 * sum(line.text.lstrip().startswith(OPENINGS) for line in lines) > len(lines) else "named"
    )
    least = max(min(3, shapes[shape] / 2), shapes[shape] / 12)  # a slower sensor's line, and no banner
    common = [names for names, count in shapes.items() if isinstance(names, tuple) and count > least]
    example = next(one for one in usable if (one.names or len(one.values)) == shape)
    if isinstance(shape, int) or (example.style and len(shape) > 3 and len(common) == 1):
        names = map(_with_unit, _numbered(len(example.values)), example.units or [""] * len(example.values))
        return Layout("delimited" if form == "named" else form, [*names], [True] * len(example.values), False)
    start = _first_line(common, Counter(plain[at].names for at in openers if at < len(plain)))
    declared = {one.names: one.units or [""] * len(one.names) for one in usable}
    pairs = (
        pair for names in common[start:] + common[:start] for pair in zip(names, declared[names], strict=True)
    )
    unique = {key(name): _with_unit(name, unit) for name, unit in pairs if key(name)}
    fullest = [set(names) for names in common if not any({*names} < {*other} for other in common)]
    repeated = {key(name) for one, other in combinations(fullest, 2) if one != other for name in one & other}
    return Layout(form, list(unique.values()), [name not in repeated for name in unique])


def _with_unit(name: str, unit: str) -> str:
    fits = unit and not split_unit(name)[1] and not re.search(r"[()\[\]]|.{41}", unit)
    return f"{name} ({unit})" if fits else name


def _first_line(layouts: list[tuple[str, ...]], openers: Counter[tuple[str, ...]]) -> int:
    """Which line starts a sample, though the port may have been opened in the middle of one."""
    opening = [i for i, names in enumerate(layouts) if openers[names] > max([2, *openers.values()]) / 2]
    if len(opening) == 1:
        return opening[0]
    starts = [index for index, names in enumerate(layouts) if names[0].lower().endswith("x")]
    return starts[0] if starts and layouts[0][0].lower().endswith(("y", "z")) else 0
