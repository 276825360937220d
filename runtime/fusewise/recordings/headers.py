"""How a CSV file is laid out: its delimiter, and where its header stands."""

import csv
import re
from collections import Counter
from collections.abc import Collection

from fusewise.config import units
from fusewise.config.names import key
from fusewise.recordings.cells import looks_numeric


def split(line: str, delimiter: str) -> list[str]:
    """Line by line, so that one stray quote cannot swallow the rows after it."""
    line = " ".join(line.split()) if delimiter == " " else line.rstrip("\n")
    if '"' not in line:
        return line.split(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def find_delimiter(lines: list[str]) -> str:
    unquoted = [re.sub(r'"[^"]*"', "", line.strip()) for line in lines if line.strip()][-20:]
    usual = (mark for mark in "\t;|, " if sum(mark in line for line in unquoted) > len(unquoted) * 0.6)
    return next(usual, ",")


def find_header(rows: list[list[str]], known: Collection[str]) -> tuple[int, list[str]]:
    """How many lines stand before the data, and the headings: none if there is no header."""
    counts = [sum(map(looks_numeric, row)) for row in rows]
    usual = Counter(filter(None, counts)).most_common(1)[0][0] if any(counts) else 0
    first = counts.index(usual) if usual else len(rows)
    scores = [
        (sum(key(cell) in known for cell in row), not _is_units(row), len({*row} - {""}) - 2 * count, index)
        for index, (row, count) in enumerate(zip(rows[: first + 1], counts, strict=False))
        if any(row) and (index < first or all(key(cell) in known for cell in row))
    ]
    if not scores or len(rows[index := max(scores)[-1]]) < usual:
        return first, []
    headings = [cell.strip("\ufeff# \t\xa0") for cell in rows[index]]
    while headings and not headings[-1]:
        headings.pop()
    below = [cell.strip("()[] ") for cell in rows[index + 1]] if index + 1 < first else []
    if len(below) < len(headings) or not any(below) or counts[index + 1] or "nan" in below:
        return index + 1, headings
    pairs = zip(headings, below, strict=False)
    return index + 2, [f"{name} ({unit})" if unit else name for name, unit in pairs]


def _is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell.strip()]
    return sum(bool(units.find(cell.strip("()[] "))) for cell in filled) > len(filled) / 2
