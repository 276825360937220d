"""Numbers and times as spreadsheets and apps spell them. None stands for a cell that is neither."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from unicodedata import normalize

from fusewise.decoding.lines import number, uncoloured

DAY = 86_400
_NUMERIC = re.compile(r"\s*[-+−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s*")
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+"
_CLOCK = re.compile(r"(?<![\d:])(?:(\d+):)?(\d+):(\d\d)(?:[.,:](\d+))?\s*([ap]\.?m\b)?", re.IGNORECASE)
_TIDY = str.maketrans({"−": "-", "'": None, "’": None, "\xa0": None, "\u202f": None, "\u200b": None})
_EMPTY = {"-", "--", "–", "—", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#num!"}


class Ambiguous(ValueError):
    def __init__(self, row: int, cell: str) -> None:
        super().__init__(
            f"is the comma in {cell!r} a decimal mark? Save numbers with a point and no grouping"
        )
        self.row = row


def looks_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


def numbers(columns: Sequence[Sequence[str]], delimiter: str) -> list[list[float | None]]:
    """All columns of a file share one decimal mark."""
    mark = _decimal_mark(columns, delimiter)
    grouping = "," if mark == "." else "."
    grouped = re.compile(_GROUPED % re.escape(grouping) + f"(?:{re.escape(mark)}\\d*)?")

    def one(cell: str) -> float | None:
        cell = re.sub(r"(?<=\d) (?=\d{3}\b)", "", normalize("NFKC", cell.translate(_TIDY)).strip())
        if grouping in cell and grouped.fullmatch(cell):
            cell = cell.replace(grouping, "")
        return math.nan if cell.lower() in _EMPTY else number(cell.replace(mark, "."))

    def column(texts: Sequence[str]) -> list[float | None]:
        joined = "\n".join(texts)
        if grouping not in joined and "_" not in joined:
            plain = [
                number(cell) for cell in (texts if mark == "." else (t.replace(",", ".") for t in texts))
            ]
            return (
                [one(t) if v is None else v for t, v in zip(texts, plain, strict=True)]
                if None in plain
                else plain
            )
        return [one(cell) for cell in texts]

    return [column(texts) for texts in columns]


def _decimal_mark(columns: Sequence[Sequence[str]], delimiter: str) -> str:
    suspects = [
        (row, cell)
        for texts in columns
        if "," in "".join(texts)
        for row, cell in enumerate(texts)
        if "," in cell
    ]
    suspects = [(row, cell.strip()) for row, cell in suspects[:1000] if looks_numeric(cell)]
    if not suspects:
        return "."
    grouped = re.compile(_GROUPED % "," + r"(\.\d*)?")
    if not all(grouped.fullmatch(cell) for _, cell in suspects):
        return ","
    if any("." in cell and not re.fullmatch(_GROUPED % r"\.", cell) for texts in columns for cell in texts):
        return "."
    if delimiter != ";":
        raise Ambiguous(*suspects[0])
    return ","


@lru_cache(maxsize=4096)
def tidy(text: str) -> str:
    """A label or group, without what cannot be seen in it."""
    words = uncoloured(normalize("NFKC", text)).split()
    return " ".join("".join(filter(str.isprintable, word)) for word in words).strip()


@lru_cache(maxsize=4096)
def identity(text: str) -> str:
    """Walk and walk are one class, and 1.0 is 1. Single letters may differ in case."""
    text = re.sub(r"(?<=\w)\.0*$", "", tidy(text))
    return text.casefold() if len(text) > 1 else text


def are_dates(texts: Sequence[str]) -> bool:
    return sum(":" in cell for cell in texts[:20]) > len(texts[:20]) / 2


def seconds(texts: Sequence[str]) -> list[float | None]:
    """Only the steps between rows matter, so a date in any order of day and month need not be understood."""
    result: list[float | None] = []
    days, last, last_date = 0, 0.0, None
    for text in map(str.strip, texts):
        try:
            moment = datetime.fromisoformat(text)
            result.append((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
            continue
        except ValueError:
            match = _CLOCK.search(text)
        if not match:
            result.append(None if text else math.nan)
            continue
        hours, minutes, whole, fraction, half = match.groups()
        if hours is None and match.start():  # after a date, 12:30 is hours and minutes
            hours, minutes, whole = minutes, whole, 0
        hour = int(hours or 0) % 12 + 12 * (half[0] in "pP") if half else int(hours or 0)
        time = hour * 3600 + int(minutes) * 60 + float(f"{whole}.{fraction or 0}")
        date = text[: match.start()]
        days += last_date is not None and (date != last_date or time < last - DAY / 2)
        last, last_date = time, date
        result.append(days * DAY + time)
    return result
