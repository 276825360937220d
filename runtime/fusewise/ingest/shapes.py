"""Named values in bulk: samples whose lines differ from the last sample's in nothing but their numbers."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np

from fusewise.base.samples import Array
from fusewise.ingest.bulk import JSON_NUMBER, read_cells
from fusewise.ingest.columns import Arrangement, Pick
from fusewise.ingest.lines import around_numbers, unwrap
from fusewise.ingest.patterns import Form, extractor, is_padded, line_pattern
from fusewise.ingest.readings import read_line

LEARN_EVERY = 10_000  # lines, or fewer at the start: learning a shape costs as much as reading a hundred


class Shape:
    """The lines of one whole sample. ValueError if other numbers in them could mean something else."""

    def __init__(self, lines: Sequence[str], picks: Sequence[list[Pick]], size: int) -> None:
        """`picks` has those of each line, and `size` is the length of a decoded row."""
        self.picks, self.height, self._width = picks, len(picks), 0
        forms = [around_numbers(line) for line in lines]
        steps: dict[int, Pick] = {}
        for line, form, own in zip(lines, forms, picks, strict=True):
            _check(line, form)
            for place, slot, factor in own:
                steps.setdefault(slot, Pick(self._width + place, slot, factor))  # the first stamp counts
            self._width += len(form) - 1
        self._arrangement = Arrangement(steps.values(), size)
        self._lines = [re.compile(line_pattern(form, JSON_NUMBER)) for form in forms]
        self._extract = extractor(forms)

    def begins_with(self, lines: Sequence[str]) -> bool:
        return all(map(re.Pattern.fullmatch, self._lines, lines))

    def read(self, text: str) -> tuple[Array, str]:
        """The rows of as many samples from the start as have this shape, and the rest of the text."""
        cells, rest = self._extract(text)
        table, width = read_cells(cells, self._width), self._width
        if table is None:  # as far as the first cell that is no number
            sound = re.match(f"(?:(?:{JSON_NUMBER},){{{width}}})++", cells)
            table = read_cells(sound[0], width) if sound else None
            table = np.empty((0, width)) if table is None else table
            rest = text.split("\n", len(table) * self.height)[-1]
        return self._arrangement.rows(table), rest

    def block(self, lines: list[str]) -> Array:
        """As `read`, for whole lines."""
        return self.read("\n".join(lines) + "\n")[0]


def _check(text: str, form: Form) -> None:
    """The grammar must find each number, and the same names, whatever their sizes, signs and padding."""
    count, (usual, *_) = len(form) - 1, read_line(unwrap(text), None)
    forms = [form]
    if is_padded(form):
        forms += [[*(re.sub(" +$", pad, text) for text in form[:-1]), form[-1]] for pad in (" ", "  ")]
    for texts, spelling in product(forms, ("0", "{digit}", "1{index:03}", "-{index}.5", "{index}.25e-3")):
        cells = [spelling.format(index=index, digit=index % 10) for index in range(count)]
        line = unwrap("".join(map(str.__add__, texts, [*cells, ""])))
        expected = [usual._replace(values=[*map(float, cells)])]
        if line.text != line.table or not math.isnan(line.stamp) or read_line(line, None) != expected:
            raise ValueError(text)


class ShapeFinder:
    """Watches lines as they are parsed one by one, and offers a `shape` once the next can be read in bulk."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._known: Shape | None = None
        self._learn_at = 0
        self.interrupt()

    def interrupt(self) -> None:
        """What came last says nothing of what comes next."""
        self.shape: Shape | None = None  # of the sample that has just ended
        self._lines: list[str] = []  # of the one that has begun
        self._picks: list[list[Pick]] = []
        self._title = ""

    def follow(self, text: str, picks: list[Pick] | None, title: str) -> None:
        """A line, its picks if it had named values, and the title under which it was read."""
        if not picks or len(self._lines) > 2 * self._size:
            self.interrupt()
            return
        self.shape, self._title = None, self._title if self._lines else title
        self._lines.append(text)
        self._picks.append(picks)

    def end(self, number: int, title: str) -> None:
        """A sample has ended with the line of this number, and the next will begin under this title."""
        known, lines, picks, repeats = self._known, self._lines, self._picks, title == self._title
        self.interrupt()
        if repeats and known and picks == known.picks and known.begins_with(lines):
            self.shape = known
        elif number >= self._learn_at and self._is_whole(picks):
            self._learn_at = number + min(number + 100, LEARN_EVERY)
            with suppress(ValueError):
                self._known = Shape(lines, picks, self._size)

    def _is_whole(self, picks: list[list[Pick]]) -> bool:
        channels = range(self._size - 1)
        return sorted(pick.slot for own in picks for pick in own if pick.slot in channels) == [*channels]
