"""One file of samples, CSV or Edge Impulse JSON: its headings, and the columns that are asked for."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from fusewise import units
from fusewise.errors import UserError
from fusewise.names import key, split_unit
from fusewise.recordings import cells
from fusewise.samples import Array

log = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".txt", ".json")
HEAD = 600  # lines in which the header must stand
TOLERATED = 0.05  # the share of damaged rows above which a file is refused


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
        raise UserError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except (csv.Error, msgspec.DecodeError) as error:
        raise UserError(f"{path}: {error}; recordings are CSV, or Edge Impulse's JSON") from error


class CsvSheet:
    def __init__(self, path: Path, known: Collection[str] = ()) -> None:
        """`known` holds the keys of names that may stand in the header."""
        self.path = path
        with _reading(path), path.open(encoding="utf-8-sig") as file:
            lines = list(islice(file, HEAD))
            self._delimiter = _delimiter([line for line in lines if line.strip()][-20:])
            rows = [next(self._split([line]), []) for line in lines]
        self._skip, self.headings = _header(rows, known)
        body = [row for row in rows[self._skip :] if any(row)]
        self.width = len(self.headings) or Counter(map(len, body or [[]])).most_common(1)[0][0]
        self.sample = [row for row in body if len(row) >= self.width]
        self.empty = not body
        self.has_blanks = any(not any(row) for row in rows[self._skip :])

    def _split(self, lines: Iterator[str] | list[str]) -> Iterator[list[str]]:
        tidy = (line.strip() for line in lines) if self._delimiter == " " else lines
        return csv.reader(tidy, delimiter=self._delimiter, skipinitialspace=True)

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
                quotechar='"',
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
        rows, lines, blanks, damage = self._rows()
        table = list(zip(*rows, strict=True)) or [()] * self.width
        dated = time is not None and cells.are_dates(table[time])
        timed = [] if time is None or dated else [time]
        try:
            parsed = cells.numbers([table[index] for index in [*numbers, *timed]], self._delimiter)
        except cells.Ambiguous as error:
            raise UserError(f"{self.path}: line {lines[error.row]}: {error}") from error
        if time is not None and dated:
            parsed.append(cells.seconds(table[time]))
        keep = np.ones(len(rows), bool)
        for index, column in zip([*numbers, time], parsed, strict=False):
            for row in [row for row, value in enumerate(column) if value is None] if None in column else []:
                assert index is not None
                keep[row], what = False, "time" if index == time else "number"
                damage.setdefault(
                    lines[row], f"{table[index][row]!r:.40} under {self._heading(index)} is not a {what}"
                )
        self._report(damage, len(rows))
        values = np.array(parsed, float).reshape(len(parsed), -1).T[keep]
        with np.errstate(over="ignore"):
            readings = values[:, : len(numbers)].astype(np.float32, order="C")
        words = [np.array(table[index], object)[keep] for index in texts]
        breaks = np.searchsorted(np.array(lines)[keep], blanks).tolist()
        return Columns(readings, None if time is None else values[:, -1], dated, words, breaks)

    def _rows(self) -> tuple[list[list[str]], list[int], list[int], dict[int, str]]:
        """The full rows, their line numbers, those of blank lines, and what is wrong with the others."""
        rows, lines, blanks, damage = [], [], [], {}
        with self.path.open(encoding="utf-8-sig") as file:
            reader = self._split(islice(file, self._skip, None))
            for row in reader:
                line = self._skip + reader.line_num  # type: ignore[attr-defined]
                if not "".join(row).strip():
                    blanks.append(line)
                elif (row[0].startswith("#") and len(row) != self.width) or (
                    self.headings and row[0].strip("\ufeff ") == self.headings[0] != ""
                ):
                    continue  # a comment, or the header again
                elif len(row) < self.width or any(map(str.strip, row[self.width :])):
                    damage[line] = f"{len(row)} fields where {self.width} are expected"
                else:
                    rows.append(row[: self.width])
                    lines.append(line)
        return rows, lines, blanks, damage

    def _heading(self, index: int) -> str:
        return self.headings[index] if self.headings else f"column {index + 1}"

    def _report(self, damage: dict[int, str], total: int) -> None:
        if damage:
            first = f"{self.path}: line {min(damage)}: {damage[min(damage)]}"
            if len(damage) > max(5, TOLERATED * total) or len(damage) >= total:
                raise UserError(f"{first}, and {len(damage)} rows are like it; correct or remove them")
            _warn_once(f"{first}; skipped {len(damage)} such")


_warn_once = lru_cache(maxsize=256)(log.warning)  # `inspect` reads some files twice


def _delimiter(lines: list[str]) -> str:
    for delimiter in "\t;|, ":
        if sum(delimiter in re.sub(r'"[^"]*"', "", line.strip()) for line in lines) > len(lines) * 0.7:
            decimal = delimiter == "," and not any("," in line for line in lines[:1])
            return ";" if decimal else delimiter
    return ","


def _header(rows: list[list[str]], known: Collection[str]) -> tuple[int, list[str]]:
    """How many lines stand before the data, and the headings: none if there is no header."""
    counts = [sum(map(cells.looks_numeric, row)) for row in rows]
    usual = Counter(filter(None, counts)).most_common(1)
    first = counts.index(usual[0][0]) if usual else len(rows)
    scores = [
        (
            sum(key(cell) in known for cell in row),
            not _is_units(row),
            len(set(filter(None, row))) - 2 * count,
            index,
        )
        for index, (row, count) in enumerate(zip(rows[: first + 1], counts, strict=False))
        if any(row) and (index < first or all(key(cell) in known for cell in row))
    ]
    if not scores or (usual and len(rows[max(scores)[-1]]) < usual[0][0]):
        return first, []
    index = max(scores)[-1]
    headings = [cell.strip("\ufeff# \t\xa0") for cell in rows[index]]
    while headings and not headings[-1]:
        headings.pop()
    if index + 1 < first and any(rows[index + 1]) and not counts[index + 1] and "nan" not in rows[index + 1]:
        below = [cell.strip("()[] ") for cell in rows[index + 1]] + [""] * len(headings)
        return index + 2, [
            f"{name} ({unit})" if unit else name for name, unit in zip(headings, below, strict=False)
        ]
    return index + 1, headings


def _is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell.strip()]
    found = sum(bool(units.find(cell.strip("()[] "))) for cell in filled)
    return found > len(filled) / 2 and not any(map(cells.looks_numeric, filled))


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
