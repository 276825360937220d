"""Numbers and times as spreadsheets and apps spell them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from unicodedata import normalize

import numpy as np

from fusewise.base.samples import Array
from fusewise.ingest.lines import number, uncoloured

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_NUMERIC = re.compile(r"\s*[-+−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s*")
_GROUPED = {  # thousands, by the mark between them
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
_CLOCK = re.compile(r"(?<![\d:])(?:(\d+):)?(\d+):(\d\d)(?:[.,:](\d+))?\s*([ap]\.?m\b)?", re.IGNORECASE)
_TIDY = str.maketrans({"−": "-", "'": None, "’": None, "\xa0": None, "\u202f": None, "\u200b": None})
_UNSEEN = re.compile(r"[\0-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")
_EMPTY = {"-", "--", "–", "—", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#num!"}

Column = tuple[Array, list[int]]  # the values, and the rows that could not be read


class Ambiguous(ValueError):
    def __init__(self, row: int, cell: str) -> None:
        super().__init__(
            f"is the comma in {cell!r} a decimal mark? Save numbers with a point and no grouping"
        )
        self.row = row


def looks_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


class Numbers:
    """Reads the columns of one file, which share one decimal mark."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._mark: str | None = None  # until a comma has been seen

    def learn(self, columns: Sequence[Sequence[str]]) -> None:
        if self._mark:
            return
        commas = (
            pair for texts in columns if "," in "".join(texts) for pair in enumerate(texts) if "," in pair[1]
        )
        suspects = [(row, cell.strip()) for row, cell in commas if looks_numeric(cell)]
        if not suspects:
            return
        points = (cell for texts in columns for cell in texts if "." in cell)
        if not all(_GROUPED[","].fullmatch(cell) for _, cell in suspects):
            self._mark = ","
        elif not all(_GROUPED["."].fullmatch(cell) for cell in points):
            self._mark = "."
        elif self._delimiter == ";":
            self._mark = ","
        else:
            raise Ambiguous(*suspects[0])

    def read(self, texts: Sequence[str]) -> Column:
        joined = "\n".join(texts)
        if ("." if self._mark == "," else ",") not in joined and "_" not in joined:
            with suppress(ValueError):
                return np.array([*map(float, joined.replace(",", ".").split("\n"))]), []
        return _column([self._one(cell) for cell in texts])

    def _one(self, cell: str) -> float | None:
        mark, grouping = (",", ".") if self._mark == "," else (".", ",")
        if grouping not in cell and (value := number(cell.replace(mark, "."))) is not None:
            return value
        cell = re.sub(r"(?<=\d) (?=\d{3}\b)", "", normalize("NFKC", cell.translate(_TIDY)).strip())
        if _GROUPED[grouping].fullmatch(cell):
            cell = cell.replace(grouping, "")
        return math.nan if cell.lower() in _EMPTY else number(cell.replace(mark, "."))


def _column(values: list[float | None]) -> Column:
    return np.array(values, float), [row for row, value in enumerate(values) if value is None]


@lru_cache(maxsize=4096)
def tidy(text: str) -> str:
    """A label or group, without what cannot be seen in it."""
    return " ".join(_UNSEEN.sub("", uncoloured(normalize("NFC", text))).split()).strip(' "')


@lru_cache(maxsize=4096)
def identity(text: str) -> str:
    """Walk and walk are one class, and 1.0 is 1. Single letters may differ in case."""
    text = re.sub(r"(?<=\w)\.0*$", "", normalize("NFKC", tidy(text)))
    return text.casefold() if len(text) > 1 else text


def are_dates(texts: Sequence[str]) -> bool:
    return sum(":" in cell for cell in texts[:20]) > len(texts[:20]) / 2


class Dates:
    """Reads dates and times as seconds. Only steps matter, so the order of day and month does not."""

    def __init__(self) -> None:
        self._days, self._time = 0, 0.0
        self._date: str | None = None

    def read(self, texts: Sequence[str]) -> Column:
        return _column([self._one(text.strip()) for text in texts])

    def _one(self, text: str) -> float | None:
        try:
            moment = datetime.fromisoformat(text)
            return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()
        except ValueError:
            match = _CLOCK.search(text)
        if not match:
            return None if text else math.nan
        hours, minutes, whole, fraction, half = match.groups()
        if hours is None and match.start():  # after a date, 12:30 is hours and minutes
            hours, minutes, whole = minutes, whole, 0
        hour = float(hours or 0) % 12 + 12 * (half[0] in "pP") if half else float(hours or 0)
        time, date = (
            hour * 3600 + float(minutes) * 60 + float(f"{whole}.{fraction or 0}"),
            text[: match.start()],
        )
        self._days += self._date is not None and (date != self._date or time < self._time - DAY / 2)
        self._time, self._date = time, date
        return self._days * DAY + time
