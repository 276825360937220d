"""Lines of text, in any of the forms of `lines`, gathered into rows."""

import math
from collections.abc import Sequence

import numpy as np

from fusewise.base.samples import Array
from fusewise.config.names import is_time, key
from fusewise.ingest.decoder import Decoder
from fusewise.ingest.lines import Reading, cells, parse
from fusewise.ingest.subjects import Subjects

MAX_LINE = 65_536  # bytes
_MANY = 8  # lines, from which one numpy call is quicker than a loop
_PLAIN = b"0123456789+-.eE,\t \n"


class TextDecoder(Decoder):
    """`columns` names bare values. `time` names the timestamp: None for any usual name, "" for none."""

    def __init__(self, wanted: Sequence[str], columns: Sequence[str] = (), time: str | None = None) -> None:
        super().__init__()
        self._slots = {key(name): slot for slot, name in enumerate(wanted)}
        self._time = time
        self._size = len(wanted) + 1
        self._opener = next((slot for slot in map(self._slot, columns) if slot is not None), None)
        self._known: dict[tuple[str, ...], list[int | None]] = {}
        self._name_columns(columns or [*filter(None, [time]), *wanted])
        self._style: tuple[str, ...] | None = None  # the names in the last good line
        self._refused: tuple[str, ...] | None = None
        self.reset()

    def reset(self) -> None:
        self._tail = b""
        self._after_return = False
        self._partial: dict[int, float] = {}
        self._started = False
        self._subjects = Subjects()

    def feed(self, chunk: bytes) -> Array:
        self.breaks = []
        if chunk:
            ends_in_return = chunk.endswith(b"\r")
            chunk = chunk.removeprefix(b"\n") if self._after_return else chunk
            self._after_return = ends_in_return
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        whole, newline, tail = (self._tail + chunk).rpartition(b"\n")
        self._tail = tail[: MAX_LINE + 1]
        if not newline:
            return np.empty((0, self._size))
        lines = whole.decode(errors="replace").split("\n")
        table = self._plain(whole, lines)
        if table is not None:
            return table
        rows: list[list[float]] = []
        for line in lines:
            self._line(line, rows)
        return np.array(rows).reshape(-1, self._size)

    def _plain(self, whole: bytes, lines: list[str]) -> Array | None:
        """The quick way, for nothing but full lines of bare numbers."""
        if whole.translate(None, _PLAIN) or not lines[0].strip() or self._partial or self._subjects.title:
            return None
        if len(whole) > MAX_LINE and max(map(len, lines)) > MAX_LINE:
            return None
        delimiter = "," if b"," in whole else "\t" if b"\t" in whole else " "
        try:
            if len(lines) < _MANY:
                table = np.array([[*map(float, line.split(delimiter))] for line in lines])
            else:
                table = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
        except ValueError:
            return None
        if table.shape != (len(lines), self._width):
            return None
        self._style, self._refused = (), None
        rows = table.take(self._picks, axis=1)
        if self._picks[-1] < 0:
            rows[:, -1] = np.nan
        return rows

    def _line(self, line: str, rows: list[list[float]]) -> None:
        if len(line) > MAX_LINE or (len(line) > MAX_LINE // 4 and len(line.encode()) > MAX_LINE):
            return self._skip(f"a line is longer than the limit of {MAX_LINE} bytes")
        line = line.lstrip("\ufeff")
        if not line.strip():
            if self._opener is None and not self._started:  # nothing else shows where the first sample ends
                self._flush(rows)
            return self.breaks.append(len(rows))
        readings = parse(line)
        qualified = self._subjects.qualify(line, readings)
        if qualified and not {*self._slots_of(qualified.names)} <= {None, self._size - 1}:
            readings = [qualified]
        first = len(rows)
        used = [self._named(reading, rows) or self._bare(reading, rows) for reading in readings]
        if len(rows) > first and self._time != "" and math.isnan(rows[first][-1]):
            rows[first][-1] = readings[0].stamp
        if not any(used) and not self._header(line) and not self._titles_a_channel():
            count = len(readings[0].values) if readings else 0
            self._skip(f"expected {self._width} values ({self._listed}), got {count} in {line[:60]!r}")
        return None

    def _bare(self, reading: Reading, rows: list[list[float]]) -> bool:
        values = reading.values
        if len(values) == self._width + 1 and not reading.names:
            if values[0] is None:  # a tag, as in IMU,1,2,3
                values = values[1:]
            elif values[-1] != values[-1]:  # a delimiter after the last value
                values = values[:-1]
        if len(values) != self._width:
            return False
        if reading.names and reading.names not in (self._style, self._refused):
            # Labels that the config does not know: a status line, unless they are all that the board prints.
            self._refused = reading.names
            if self._style is not None or self._width == 1:
                return False
        row = [values[pick] if pick >= 0 else math.nan for pick in self._picks]
        if None in row[:-1]:
            return False
        self._style, self._refused = reading.names, None
        rows.append([math.nan if value is None else value for value in row])
        return True

    def _named(self, reading: Reading, rows: list[list[float]]) -> bool:
        slots = self._slots_of(reading.names)
        found = [
            (slot, value) for slot, value in zip(slots, reading.values, strict=False) if slot is not None
        ]
        if not found:
            return False
        if found[0][0] == self._opener or any(slot in self._partial for slot, _ in found):
            self._flush(rows)
        self._style = reading.names
        for slot, value in found:
            if slot in self._partial:
                self._flush(rows)
            self._partial[slot] = math.nan if value is None else value
        if len(self._partial) - (self._size - 1 in self._partial) == self._size - 1:
            self._started = True
            self._flush(rows)
        return True

    def _flush(self, rows: list[list[float]]) -> None:
        """End the sample that is being gathered. The first is dropped if the port was opened within it."""
        if self._partial.keys() - {self._size - 1}:
            if self._started:
                rows.append([self._partial.get(slot, math.nan) for slot in range(self._size)])
            self._started = True
        self._partial = {}

    def _header(self, line: str) -> bool:
        names = [name.strip('" #') for name in cells(line)]
        if not self._slots.keys() <= set(map(key, names)):
            return False
        self._name_columns(names)
        return True

    def _titles_a_channel(self) -> bool:
        return bool(self._subjects.title) and self._slot(f"{self._subjects.title}_x") is not None

    def _name_columns(self, names: Sequence[str]) -> None:
        slots = [self._slot(name) for name in names]
        self._picks = [slots.index(slot) if slot in slots else -1 for slot in range(self._size)]
        self._width, self._listed = len(names), ", ".join(names[:12])

    def _slots_of(self, names: tuple[str, ...]) -> list[int | None]:
        if names not in self._known:
            if len(self._known) > 32:
                self._known.clear()
            self._known[names] = [self._slot(name) for name in names]
        return self._known[names]

    def _slot(self, name: str) -> int | None:
        slot = self._slots.get(key(name))
        timed = is_time(name) if self._time is None else bool(self._time) and key(name) == key(self._time)
        return self._size - 1 if slot is None and timed else slot

    def _skip(self, complaint: str) -> None:
        self.skipped += 1
        self.complaint = complaint
