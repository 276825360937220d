"""Lines of text, in any form that the grammar knows, decoded into rows. Streams and files both come here."""

import math
import re
from collections import deque
from collections.abc import Sequence

import numpy as np

from fusewise.base.samples import Array
from fusewise.config.inputs import Source
from fusewise.config.names import key, with_units
from fusewise.ingest.cells import Ambiguous
from fusewise.ingest.columns import Column, Pick, Slots
from fusewise.ingest.decoder import Decoder
from fusewise.ingest.gathering import Gatherer, Subjects
from fusewise.ingest.lines import Line, Reading, delimiters, headings, unwrap, words
from fusewise.ingest.mixing import MixedRowError
from fusewise.ingest.readings import read_line
from fusewise.ingest.shapes import ShapeFinder
from fusewise.ingest.table import Table

MAX_LINE = 65_536  # bytes
_MANY = 8  # lines, from which one numpy call is quicker than a loop
_BLOCK = 8192  # the most lines in one such call
_UNCLEAR = "cannot tell which value is which in {!r}; name the channels as it does, or set a regex"


class TextDecoder(Decoder):
    def __init__(self, wanted: Sequence[Column], source: Source) -> None:
        super().__init__()
        self._slots, self._regex = Slots(wanted, source.time), source.regex
        self._size = len(wanted) + 1
        names = source.columns or [*filter(None, [source.time]), *(column.name for column in wanted)]
        self.table = Table(self._slots, names)
        self._configured = self.table.picks, len(self.table.names)
        self._gatherer = Gatherer(self._slots, source.columns)
        self._finder = ShapeFinder(self._size)
        self._styles: deque[str | None] = deque(maxlen=8)  # of the last lines: "" for plain, None for named
        self._held: list[list[float]] = []  # the rows of the very first line, if its style is not plain
        self._blocks: list[Array] = []  # the result so far, and then the rows that follow those
        self._rows: list[list[float]] = []
        self._done = 0  # rows in those blocks
        self._flowing = False  # the last line was a plain row, so the next is likely to be one
        self._picks: list[Pick] | None = None  # of the last line, if more like it would be read alike
        self._header_at = -2  # the number of the line that held the header
        self.reset()

    def expect(self, mark: str | None, header: bool, one_sensor: bool = False) -> None:
        """What looking ahead has shown: the decimal mark, and whether `columns` are from a header.

        Rows in which sensors take turns are now skipped only if all must be from `one_sensor`.
        """
        self.table.numbers.mark, self.table.trusted, self.table.watchful = mark, header, one_sensor

    def reset(self) -> None:
        self._tail, self._after_return, self._subjects = b"", False, Subjects()
        self._waiting: list[str] = []  # the first lines of a sample that has the known shape so far
        self._gatherer.reset()
        self._finder.interrupt()

    def feed(self, chunk: bytes) -> Array:
        if chunk:
            ends_in_return = chunk.endswith(b"\r")
            chunk = chunk.removeprefix(b"\n") if self._after_return else chunk
            self._after_return = ends_in_return
        data = self._tail + chunk
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        whole, self._tail = data[:end], data[end : end + MAX_LINE + 1]
        if end > MAX_LINE and max(map(len, lines := whole.splitlines())) > MAX_LINE:
            whole = b"".join(line + b"\n" for line in lines if len(line) <= MAX_LINE)
            for _ in range(sum(len(line) > MAX_LINE for line in lines)):
                self.skip(f"a line is longer than the limit of {MAX_LINE} bytes")
        text = whole.decode(errors="replace")
        if text and (shape := self._finder.shape):  # `read` would do it too, but only from split lines
            block, text = shape.read("\n".join([*self._waiting, text]))
            self._waiting = []
            self._add_block(block, shape.height, None)
        return self.read(text.splitlines())

    def read(self, lines: list[str]) -> Array:
        """As `feed`, for whole lines."""
        self.breaks, lines, self._waiting = [], self._waiting + lines, []
        at, retry_at, most = 0, 0, _BLOCK
        while at < len(lines):
            shape, left = self._finder.shape, len(lines) - at
            if shape and left < shape.height and shape.begins_with(lines[at:]):
                self._waiting = lines[at:]
                break
            if at >= retry_at and (shape or (self._flowing and left >= _MANY)):
                height = shape.height if shape else 1
                block = (shape or self.table).block(lines[at : at + most * height])
                count = self._add_block(block, height, None if shape else "")
                paid = count >= _MANY or (shape and not at)  # `feed` may have taken the run before this
                at += count * height
                retry_at = at + (0 if count == most else 1 if paid else 2 * _MANY)
                most = min(_BLOCK, 4 * count + 32 * _MANY)
                continue
            self.lines, self._picks, title = self.lines + 1, None, self._subjects.title
            try:
                if not self._line(lines[at]):
                    self.breaks.append(self._done + len(self._rows))
            except ValueError as error:
                self.skip(str(error), isinstance(error, Ambiguous))
            except MixedRowError as error:
                self._flowing = True  # or `A,1,2,3` could pass for named values, and the turns go unseen
                self.skip(str(error))
            self._finder.follow(lines[at], self._picks, title)
            if self._picks and not self._gatherer.partial:
                self._finder.end(self.lines, self._subjects.title)
            at += 1
        self.tick = self._slots.tick
        blocks, rows, self._blocks, self._rows, self._done = self._blocks, self._rows, [], [], 0
        blocks += [np.array(rows)] if rows else []
        return blocks[0] if len(blocks) == 1 else np.concatenate([np.empty((0, self._size)), *blocks])

    def _add_block(self, block: Array, height: int, style: str | None) -> int:
        """Each row took `height` lines."""
        if count := len(block):
            self._blocks += [np.array(self._rows), block] if self._rows else [block]
            self._done, self._rows = self._done + len(self._rows) + count, []
            self.lines += count * height
            self._styles += [style] * min(count * height, _MANY)
        return count

    def _line(self, text: str) -> bool:
        """False for a blank line. ValueError, worded for the user, for one that is of no use."""
        if not text.strip(' \t,;|"\ufeff'):
            self._gatherer.blank(self._rows)
            return False
        if self._flowing:
            try:
                row, dates = self.table.row(text, self.table.delimiter or "")
                if not dates:
                    self._rows.append(row)
                    self._styles.append("")
                    return True
            except ValueError:
                pass
        line, self._flowing = unwrap(text), False
        readings, title, named = read_line(line, self._regex), self._subjects.title, False
        for reading in readings:
            named |= self._named(reading, line)
        if named:
            self._styles.append(None)
            return True
        if self._regex and not readings:
            raise ValueError(f"the regex does not match {line.text[:60]!r}")
        if not readings:
            self._subjects.entitle(line.text)
        try:
            if title and None in self._styles:
                raise ValueError(_UNCLEAR.format(line.text[:60]))
            return self._row(line, [] if self._regex else list(delimiters(line.table)))
        except ValueError:
            if not (self._tagged(readings, line) or self._header(line) or self._harmless(readings, line)):
                raise
        return True

    def _row(self, line: Line, tried: list[str]) -> bool:
        errors = []
        for delimiter in tried:
            try:
                row, dates = self.table.row(line.table, delimiter)
            except ValueError as error:
                errors.append(error)
            else:
                style = line.topic + line.logger + "date " * dates
                prefixed = math.isnan(row[-1]) and not math.isnan(line.stamp)  # numpy would not see its time
                self._subjects.title, self._flowing = "", not (style or prefixed)
                return self._by_position([row], line, style)
        raise errors[0] if errors else ValueError("the regex's groups are not the channels")

    def _tagged(self, readings: list[Reading], line: Line) -> bool:
        """Values after one tag, as in `imu: 1 2 3`, go by their order. Values with a name each never do."""
        if not readings or any(len(one.values) != len(self.table.names) for one in readings):
            return False
        if self.table.trusted and not readings[0].names and readings[0].style != "[]":  # a damaged row
            return False
        if readings[0].style is None:
            raise ValueError(_UNCLEAR.format(line.text[:60]))
        if not readings[0].style or line.text.startswith("#"):
            return False
        rows = [[math.nan] * (self._size - 1) + [one.stamp] for one in readings]
        for row, one in zip(rows, readings, strict=True):
            for place, slot, factor in self._slots.picks(self.table.names, one.units):
                row[slot] = one.values[place] * factor
        return self._by_position(rows, line, readings[0].tag + readings[0].style.removeprefix("[]"))

    def _by_position(self, rows: list[list[float]], line: Line, style: str) -> bool:
        """Anything but a plain row may be a status line, so it counts only if most lines are like it."""
        if math.isnan(rows[0][-1]):
            rows[0][-1] = self._stamp(line)
        self._styles.append(style)
        if style and len(self._styles) == 1:
            self._held = rows
        elif style and 3 * self._styles.count(style) <= 2 * len(self._styles):
            raise ValueError(_UNCLEAR.format(line.text[:60]))
        else:
            self._rows += self._held + rows if style and len(self._styles) == 2 else rows
        return True

    def _stamp(self, line: Line) -> float:
        if self._slots.time is not None or math.isnan(line.stamp):
            return math.nan
        self._slots.tick = line.tick
        return line.stamp

    def _named(self, reading: Reading, line: Line) -> bool:
        qualified = self._subjects.qualify(reading, line)
        picks = self._slots.picks(qualified.names, reading.units) if qualified else []
        plain = self._slots.picks(reading.names, reading.units) if reading.names else []
        steady = not self._regex
        if not picks or picks[-1].slot == self._slots.stamp:
            picks = plain
            if not picks or (picks[-1].slot == self._slots.stamp and len(reading.names) > 1):
                return False
            if qualified and picks[-1].slot < self._slots.stamp:
                titled = qualified.tag not in (reading.tag, line.logger)  # perhaps by a status line
                steady &= self._gatherer.check_turns(picks[-1].slot, qualified.tag, 2 if titled else 200)
        elif len(plain) > len(picks):  # a config may have the tag in only some names: imu_ax, ay, az
            picks = list({pick.place: pick for pick in plain + picks}.values())
        stamp = reading.stamp
        if math.isnan(stamp) and picks[0].slot < self._slots.stamp not in self._gatherer.partial:
            stamp = self._stamp(line)
        self._gatherer.add(picks, reading.values, stamp, self._rows)
        self._picks = picks if steady else None
        return True

    def _harmless(self, readings: list[Reading], line: Line) -> bool:
        """A comment, a rule, the title of a sensor, or values that are listed and not used."""
        if line.text.startswith("#") or re.fullmatch(r"[-=_*~+| ]+", line.text):
            return True
        if readings:
            return any(key(name) in self._gatherer.listed for name in readings[0].names)
        return bool(words(line.text) and self._slots.picks((f"{self._subjects.title}_x",)))

    def _header(self, line: Line) -> bool:
        for delimiter in delimiters(line.table):
            names = headings(line.table, delimiter)
            if self.lines == self._header_at + 1 and (joined := with_units(self.table.names, names)):
                names = joined
            if self.obey(names):
                self._header_at, self._subjects.title = self.lines, ""
                return True
        return False

    def obey(self, names: Sequence[str]) -> bool:
        """Take these for the header, if they name every channel or put some in other places."""
        try:
            picks = self._slots.picks(tuple(names), table=True)
        except ValueError as error:
            self.table.problem = str(error)
            raise
        configured, width = self._configured
        moved = len(names) == width and not {pick[:2] for pick in picks} <= {pick[:2] for pick in configured}
        if len({pick.slot for pick in picks} - {self._slots.stamp}) == self._slots.stamp:
            self.table.rename(names, trusted=True)
        elif moved and len(picks) > 1:
            self.table.problem = f"its header has {', '.join(names[:12])}, which are not the channels"
        else:
            return False
        self.contradiction = list(names) if len(names) == width and set(picks) != set(configured) else []
        return True
