"""One file of samples, CSV or Edge Impulse JSON: its headings, and the columns that are asked for."""

import csv
import logging
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import msgspec
import numpy as np

from fusewise.base.samples import Array
from fusewise.config.names import split_unit
from fusewise.errors import UserError
from fusewise.recordings import cells
from fusewise.recordings.headers import find_delimiter, find_header, split

log = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".txt", ".json")
HEAD = 600  # lines in which the header must stand
BLOCK = 4096  # rows at a time, where a file needs more than numpy
TOLERATED = 0.25  # the share of damaged rows above which a file is refused
_NOT_UTF8 = "not UTF-8 text; save it as CSV UTF-8"


class Columns(NamedTuple):
    numbers: Array  # float32 [n, asked for]; NaN where empty
    stamps: Array | None  # float64 [n]
    dated: bool  # the stamps were dates or times of day, and are seconds
    texts: list[Array]
    breaks: list[int]  # the rows before which a blank line stood


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: {_NOT_UTF8}") from error
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except (csv.Error, msgspec.DecodeError) as error:
        raise UserError(f"{path}: {error}; recordings are CSV, or Edge Impulse's JSON") from error


class CsvSheet:
    def __init__(self, path: Path, known: Collection[str] = ()) -> None:
        """`known` holds the keys of names that may stand in the header."""
        self.path = path
        with _reading(path), self._open() as file:
            lines = list(islice(file, HEAD))
            self._delimiter = find_delimiter(lines)
            start = next((n for n, line in enumerate(lines) if re.match(r"\W*\d", line)), 30)
            rows = [split(line, self._delimiter) for line in lines[: 2 * start + 40]]
        self._skip, self.headings = find_header(rows, known)
        if "\0" in "".join(lines[:2])[1:4] or "\ufffd" in "".join(self.headings):
            raise UserError(f"{path}: {_NOT_UTF8}")
        body = [row for row in rows[self._skip :] if any(row)]
        self.width = len(self.headings) or Counter(map(len, body or [[]])).most_common(1)[0][0]
        self.sample = [row for row in body if len(row) >= self.width]
        self.empty = not body
        self._quote = '"' if '"' in "".join(lines[self._skip :]) else None
        self.has_blanks = "\n" in lines[self._skip :]

    def _open(self) -> TextIO:
        """A board's boot noise in a capture damages a row, not the file."""
        return self.path.open(encoding="utf-8-sig", errors="replace")

    def read(self, numbers: Sequence[int], time: int | None, texts: Sequence[int], blanks: bool) -> Columns:
        with _reading(self.path):
            clean = None if blanks else self._read_clean(numbers, time, texts)
            return clean or self._read_any(numbers, time, texts)

    def _read_clean(self, numbers: Sequence[int], time: int | None, texts: Sequence[int]) -> Columns | None:
        """One numpy call, which gives up at the first thing out of the ordinary."""
        kinds = {
            **dict.fromkeys(numbers, "f4"),
            **dict.fromkeys(texts, "O"),
            -1 if time is None else time: "f8",
        }
        dtype = np.dtype([(f"c{index}", kinds.get(index, "U1")) for index in range(self.width)])
        try:
            table = np.loadtxt(
                self.path,
                dtype,
                None,
                self._delimiter,
                skiprows=self._skip,
                ndmin=1,
                encoding="utf-8-sig",
                quotechar=self._quote,
            )
        except ValueError:
            return None
        if list(numbers) == list(range(self.width)):
            values = table.view(np.float32).reshape(-1, self.width)
        else:
            values = np.column_stack([table[f"c{index}"] for index in numbers])
        stamps = None if time is None else table[f"c{time}"].copy()
        return Columns(values, stamps, False, [table[f"c{index}"].copy() for index in texts], [])

    def _read_any(self, numbers: Sequence[int], time: int | None, texts: Sequence[int]) -> Columns:
        blanks: list[int] = []
        damage: dict[int, str] = {}
        reader = cells.Numbers(self._delimiter)
        dated = time is not None and cells.are_dates([row[time] for row in self.sample])
        clock = cells.Dates() if dated else reader
        asked = [*numbers, *([] if time is None else [time])]
        tables, places, words = (
            [np.empty((0, len(asked)))],
            [np.empty(0)],
            [np.empty((0, len(texts)), object)],
        )
        rows = self._rows(blanks, damage)
        while block := list(islice(rows, BLOCK)):
            *columns, lines = zip(*block, strict=True)
            try:
                reader.learn([columns[index] for index in asked if not (dated and index == time)])
            except cells.Ambiguous as error:
                raise UserError(f"{self.path}: line {lines[error.row]}: {error}") from error
            parsed = [(clock if index == time else reader).read(columns[index]) for index in asked]
            keep = np.ones(len(block), bool)
            for index, (_, unread) in zip(asked, parsed, strict=True):
                keep[unread], what = False, "time" if index == time else "number"
                for row in unread:
                    cell = f"{columns[index][row]!r:.40} under {self._heading(index)}"
                    damage.setdefault(lines[row], f"{cell} is not a {what}")
            tables.append(np.column_stack([values for values, _ in parsed])[keep])
            places.append(np.array(lines)[keep])
            said = [[*map(sys.intern, columns[index])] for index in texts]
            words.append(np.array(said, object).reshape(len(texts), len(block)).T[keep])
        table, labels = np.concatenate(tables), np.concatenate(words)
        self._report(damage, len(table) + len(damage))
        if any("\ufffd" in text for text in set(labels.flat)):
            raise UserError(f"{self.path}: {_NOT_UTF8}")
        with np.errstate(over="ignore"):
            readings = table[:, : len(numbers)].astype(np.float32, order="C")
        breaks = np.concatenate(places).searchsorted(blanks).tolist()
        return Columns(readings, None if time is None else table[:, -1], dated, list(labels.T), breaks)

    def _rows(self, blanks: list[int], damage: dict[int, str]) -> Iterator[list[Any]]:
        """The full rows, each ending in its line number. The other lines are noted as blank or damaged."""
        delimiter, width, opening = self._delimiter, self.width, "".join(self.headings[:1]) or None
        with self._open() as file:
            for number, line in enumerate(islice(file, self._skip, None), self._skip + 1):
                row: list[Any] = split(line, delimiter)
                if not line.strip(' \t\n,;|"'):
                    blanks.append(number)
                elif (line[0] == "#" and len(row) != width) or row[0].strip("\ufeff ") == opening:
                    continue  # a comment, or the header again
                elif len(row) != width and (len(row) < width or any(map(str.strip, row[width:]))):
                    damage[number] = f"{len(row)} fields where {width} are expected"
                else:
                    row[width:] = [number]
                    yield row

    def _heading(self, index: int) -> str:
        return self.headings[index] if self.headings else f"column {index + 1}"

    def _report(self, damage: dict[int, str], total: int) -> None:
        if damage:
            first = f"{self.path}: line {min(damage)}: {damage[min(damage)]}"
            if len(damage) > max(5, TOLERATED * total) or len(damage) >= total:
                raise UserError(f"{first}, and {len(damage)} rows are like it; correct or remove them")
            _warn_once(f"{first}; skipped {len(damage)} such")


_warn_once = lru_cache(maxsize=256)(log.warning)  # `inspect` reads some files twice


class _Axis(msgspec.Struct):
    name: str
    units: str = ""


class _Payload(msgspec.Struct):
    interval_ms: float
    sensors: list[_Axis]
    values: list[list[float | None] | float]


class _Upload(msgspec.Struct):
    payload: _Payload


class JsonSheet:
    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path):
            self._payload = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Upload).payload
        axes = [f"{split_unit(axis.name)[0]} ({axis.units})" for axis in self._payload.sensors]
        self.headings = [*axes, "time (ms)"]
        self.width = len(self.headings)
        self.empty = not self._payload.values
        self.has_blanks = False
        self.sample = [["0"] * self.width]

    def read(self, numbers: Sequence[int], time: int | None, texts: Sequence[int], blanks: bool) -> Columns:
        rows = [row if isinstance(row, list) else [row] for row in self._payload.values]
        for index, row in enumerate(rows):
            if len(row) != self.width - 1:
                raise UserError(f"{self.path}: payload.values[{index}] must have one value for each sensor")
        stamps = np.arange(len(rows)) * self._payload.interval_ms
        return Columns(np.array(rows, np.float32).take(numbers, axis=1), stamps, False, [], [])


Sheet = CsvSheet | JsonSheet


def open_sheet(path: Path, known: Collection[str] = ()) -> Sheet:
    return JsonSheet(path) if path.suffix.lower() == ".json" else CsvSheet(path, known)
