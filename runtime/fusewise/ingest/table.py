"""Rows of delimited values, which only their place tells apart."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import count
from operator import length_hint
from typing import Any

import numpy as np

from fusewise.base.samples import Array
from fusewise.config.names import is_subject
from fusewise.ingest.bulk import read_rows
from fusewise.ingest.cells import DATED, Ambiguous, Numbers, looks_numeric, looks_timed, seconds
from fusewise.ingest.columns import Arrangement, Slots
from fusewise.ingest.lines import split
from fusewise.ingest.mixing import MixedRowError, mixing_complaint

WARY = 32  # after `read_rows` refuses a block, so many go straight to numpy, which fails more cheaply
WATCHED = 32  # recent rows, in which sensors may be seen to take turns

Reader = Callable[[str], float]
Step = tuple[int, int, float, Reader]  # a pick, and what reads its cell


def _is_margin(cell: str, delimiter: str) -> bool:
    """A date, a time or an indent may stand before the values."""
    return bool(DATED.fullmatch(cell)) or looks_timed(cell) or (delimiter == "\t" and not cell)


class Table:
    """Reads a line at a time. Once one has shown the dialect, runs of lines like it are read in bulk."""

    def __init__(self, slots: Slots, names: Sequence[str]) -> None:
        self.numbers = Numbers()
        self.texts: dict[str, int] = defaultdict(count().__next__)  # each label, and its index
        self._slots = slots
        self._wary = 0
        self.watchful = True  # for sensors that take turns
        self._mixing = ""  # the complaint, while they do
        self.names: tuple[str, ...] = ()
        # The recent cells of each column that may say which sensor a row is from.
        self._subjects: dict[int, deque[str]] = {}
        self.rename(names, trusted=False)

    def rename(self, names: Sequence[str], trusted: bool) -> None:
        """`trusted` says that rows are known to have this many values, as below a header."""
        self.picks = self._slots.picks(tuple(names), table=True)
        if tuple(names) != self.names:  # a header that is only repeated changes nothing
            unused = sorted(set(range(len(names))) - {pick.place for pick in self.picks})
            self._subjects = {place: deque(maxlen=WATCHED) for place in unused if is_subject(names[place])}
        self.names, self.trusted = tuple(names), trusted
        self.problem = ""  # why no row can be read
        self.delimiter: str | None = None  # of the last row, if it had nothing but the columns
        self._cells: list[str] = []  # that row
        self._plan: list[Step] = []
        self._bulk: tuple[Arrangement, dict[Any, Any]] | None = None  # what `block` makes of those two

    def row(self, text: str, delimiter: str) -> tuple[list[float], int]:
        """The row, and how many leading dates were skipped. ValueError, worded for the user, if no row."""
        if self.problem:
            self.delimiter = None
            raise ValueError(self.problem)
        cells = split(text, delimiter)
        width, first, stop = len(self.names), 0, len(cells)
        if stop != width:
            while stop > width and not cells[stop - 1].strip():
                stop -= 1
            while stop - first > width and _is_margin(cells[first], delimiter):
                first += 1
        if stop - first != width or not (self.trusted or cells[stop - 1].strip()):
            got = len(cells) - (not cells[-1].strip())
            raise ValueError(
                f"expected {width} values ({', '.join(self.names[:12])}), got {got} in {text[:60]!r}"
            )
        own = cells[first:stop]
        least = width / 2 - self.trusted if delimiter == " " else not self._plan
        if least > 0 and sum(map(looks_numeric, own)) < least:
            raise ValueError(f"{text[:60]!r} is not a row of numbers")
        mark, commas = self.numbers.mark, delimiter != "," or '"' in text
        if not mark and ("." in text or (commas and "," in text)):
            self.numbers.learn(own, delimiter)
        self._bulk = None
        row, plan = [math.nan] * (self._slots.stamp + 1), self._plan or self._make_plan(own)
        try:
            for place, slot, factor, read in plan:
                row[slot] = read(own[place]) * factor
        except Ambiguous:
            raise
        except ValueError:
            self.numbers.mark = mark
            if slot == self._slots.stamp and self._cells and not self._cells[place].strip():
                self._plan, self.delimiter = [], None  # it was made before there were times to go by
            what = "time" if slot == self._slots.stamp else "number"
            raise ValueError(f"{own[place]!r:.40} under {self.names[place]} is not a {what}") from None
        self._plan, self.trusted = plan, True
        self.delimiter, self._cells = None if first else delimiter, cells
        self._mixing = self._watch(own) if self._subjects else ""
        if self._mixing:
            raise MixedRowError(self._mixing)
        return row, first

    def _watch(self, cells: list[str]) -> str:
        for place, recent in list(self._subjects.items()):
            recent.append(cells[place].strip())
            if not self.watchful or len(set(recent)) > WATCHED / 2:  # so many values are a counter
                del self._subjects[place]
        return max(map(mixing_complaint, self._subjects.values()), default="")

    def _make_plan(self, cells: list[str]) -> list[Step]:
        """How to read each wanted cell. With no column named as the time, one that holds times is it."""
        plan: list[Step] = []
        stamp, taken = self._slots.stamp, {pick.place for pick in self.picks}
        timed = [place for place, cell in enumerate(cells) if place not in taken and looks_timed(cell)]
        for place, slot, factor in self.picks:
            if slot == stamp and not looks_numeric(cells[place]) and (timed or looks_timed(cells[place])):
                timed.insert(0 if looks_timed(cells[place]) else len(timed), place)
            elif slot == stamp and cells[place].strip() and not looks_numeric(cells[place]):
                plan.append((place, slot, factor, self._doubtful))
            else:
                text = slot < stamp and self._slots.wanted[slot].text
                plan.append((place, slot, factor, self.texts.__getitem__ if text else self.numbers.read))
        if timed and self._slots.time != "" and all(step[1] != stamp for step in plan):
            plan.append((timed[0], stamp, 1, seconds))
            self._slots.tick = 1
        return plan

    def _doubtful(self, cell: str) -> float:
        """Reads a time column that may hold a placeholder, such as PLX-DAQ's TIME, as NaN."""
        return self.numbers.read(cell) if looks_numeric(cell) else math.nan

    def block(self, lines: list[str]) -> Array:
        """The rows of as many lines from the start as are like the last one that `row` read."""
        if not self._bulk:
            picks = (step[:3] for step in self._plan)
            self._bulk = Arrangement(picks, self._slots.stamp + 1), self._converters()
        arrangement, converters = self._bulk
        readable = self.delimiter and not (self.problem or self._mixing)
        table = self._numbers(lines, converters) if readable else None
        if table is None:
            return np.empty((0, self._slots.stamp + 1))
        if not self.numbers.mark and (table[0] % 1).any():
            self.numbers.mark = "."
        for recent in self._subjects.values():
            recent.extend([recent[-1]] * min(len(table), WATCHED))
        return arrangement.rows(table)

    def _numbers(self, lines: list[str], converters: dict[Any, Any]) -> Array | None:
        width, delimiter = len(self._cells), None if self.delimiter == " " else self.delimiter
        self._wary -= 1
        if delimiter == "," and not converters and self._wary < 0:
            if (table := read_rows(lines, width)) is not None:
                return table
            self._wary = WARY
        stop = len(lines) if all(lines) else lines.index("")
        while stop > 0:
            rest = iter(lines[:stop])
            try:
                table = np.loadtxt(rest, float, None, delimiter, converters or None, ndmin=2, quotechar='"')
            except ValueError:
                stop -= length_hint(rest) + 1  # up to the line at which numpy gave up
            else:
                return table if table.shape == (stop, width) else None
        return None

    def _converters(self) -> dict[Any, Any]:
        """For the cells that numpy cannot read as numbers, or need not. A row of empty cells must fail."""
        width, used = len(self.names), {step[0] for step in self._plan}
        converters: dict[Any, Any] = dict.fromkeys(range(width, len(self._cells)), {"": 0.0}.__getitem__)
        for place in {*range(width)} - used:
            if self.delimiter != " " or not looks_numeric(self._cells[place]):
                converters[place] = len
        for place in self._subjects:  # a row from another sensor must fail too, so that `row` sees it
            converters[place] = {self._cells[place]: 0.0}.__getitem__
        for place, _, _, read in self._plan:
            if read != self.numbers.read or self.numbers.mark == "," or not self._cells[place].strip():
                converters[place] = read
        place, _, _, read = self._plan[0]
        if place in converters:
            converters[place] = lambda cell: read(cell) if cell.strip() else float(cell)
        return converters
