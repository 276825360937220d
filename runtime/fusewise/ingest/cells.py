"""Parsing numbers and times as sketches, spreadsheets and apps spell them. Other text raises ValueError."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from unicodedata import normalize

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_NUMERIC = re.compile(
    r"\s*[-+−]?(?:(?=[.,]?\d)(?:[1-9]\d{0,2}(?:[.,'’\s]\d{3})+|\d*)"
    r"(?:[.,]\d+|\.)?(?:e[-+]?\d+)?|nan|inf|ovf)\s*",
    re.IGNORECASE,
)
_GROUPED = {  # thousands, by the mark between them
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}
_DATE = r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}"
DATED = re.compile(rf"\s*{_DATE}\s*")
_TIMED = re.compile(
    rf"(?P<whole>(?:{_DATE},?[T _]+|[\w ,]+ )?(?:\d+:\d+:\d\d?|\d+:\d\d))(?:([.,:])(\d+))?([ \w:+.-]*)"
)
_MARKS = str.maketrans({"−": "-", "'": None, "’": None, "\u200b": None, " ": None})
_MISSING = {"", "ovf", "-ovf", "null", "none", "na", "n/a", "-", "--", "–", "—", "?"}
_MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!"}


class Ambiguous(ValueError):
    """A number that may mean two things."""


def looks_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


class Numbers:
    """Reads the numbers of one source or file, which share a decimal mark."""

    def __init__(self, mark: str | None = None) -> None:
        self.mark = mark  # None until a number has shown it

    def learn(self, cells: Iterable[str], delimiter: str) -> None:
        numeric = [cell.strip() for cell in cells if looks_numeric(cell)]
        commas, points = ([cell for cell in numeric if mark in cell] for mark in ",.")
        if not all(map(_GROUPED[","].fullmatch, commas)):
            self.mark = ","
        elif points and not (commas and all(map(_GROUPED["."].fullmatch, points))):
            self.mark = "."
        elif commas and delimiter == ";":
            self.mark = ","

    def read(self, cell: str) -> float:
        """NaN where the cell says that the value is missing."""
        try:
            if self.mark != "," and "_" not in cell:
                return float(cell)
            if self.mark == "," and "." not in cell and "_" not in cell:
                return float(cell.replace(",", "."))
        except ValueError:
            pass
        if cell.strip().lower() in _MISSING:
            return math.nan
        if not looks_numeric(cell := normalize("NFKC", cell.replace("\u200b", ""))):
            raise ValueError
        cell, grouping = cell.strip().translate(_MARKS), "." if self.mark == "," else ","
        if _GROUPED[grouping].fullmatch(cell):
            if not self.mark:
                raise Ambiguous(f"is the comma in {cell!r} a decimal mark? Save numbers with a point")
            cell = cell.replace(grouping, "")
        return float(cell.replace(",", "."))


def looks_timed(cell: str) -> bool:
    with suppress(ValueError):
        return ":" in cell and seconds(cell) > -math.inf
    return False


def seconds(cell: str) -> float:
    """An ISO 8601 time as seconds since 1970. Any other as seconds since midnight: 03/05 may be two days."""
    try:
        moment = datetime.fromisoformat(cell := cell.strip())
        return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()
    except ValueError:
        if not cell:
            return math.nan
    if len(cell) > 60 or not (match := _TIMED.fullmatch(cell)):
        raise ValueError
    whole, mark, fraction, rest = match.groups()
    fraction = fraction.zfill(3) if mark == ":" else fraction  # milliseconds, which may not be padded
    if re.fullmatch(r"\d+:\d\d", whole) and not rest:  # minutes and seconds, as a spreadsheet shortens it
        whole = f"0:{whole}"
    return _since_midnight(whole + rest) + float(f"0.{fraction or 0}")


@lru_cache(maxsize=16)
def _since_midnight(text: str) -> int:
    from dateutil.parser import parse  # slow to import, and seldom needed

    try:
        moment = parse(text.replace("_", " "), ignoretz=True)
    except OverflowError as error:
        raise ValueError from error
    return moment.hour * 3600 + moment.minute * 60 + moment.second
