"""A recording being written. It stands where the windower would, so it gets the rows that a model will."""

import csv
import io
import itertools
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.config.names import RECORDED_TIME
from fusewise.errors import UserError
from fusewise.ingest.aligning import longest_step
from fusewise.windows.windower import Cuts

SHOWN_S = 4.0
WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # whatever follows the dot


class CsvWriter:
    needed = 0

    def __init__(self, config: Config, folder: Path, label: str, group: str, most: int) -> None:
        for option, text in (("--label", label), ("--group", group)):
            if not re.match(r"\w", text) or not text.isprintable() or len(text) > 64:
                raise UserError(
                    f"{option} {text!r} must start with a letter or digit, and have at most 64 characters"
                )
        self.path: Path | None = None
        self.rows = 0
        self.most = most
        self.rolling = False  # until then, rows are only shown
        self.recent: Array = np.empty((0, len(config.channels)), np.float32)
        self._config, self._folder, self._label, self._group = config, folder, label, group
        self._period = config.signal.period
        self._gap = 2 * longest_step(self._period, config.signal.window_s)
        self._file: io.FileIO | None = None
        self._position = 0  # of the next row, in periods
        self._ended: float | None = None  # when the last row came
        self._broken = False

    def push(self, rows: Array, time: float) -> Cuts:
        rows = rows.astype(np.float32)
        self.recent = np.concatenate([self.recent, rows])[-max(40, round(SHOWN_S / self._period)) :]
        rows = rows[: self.most - self.rows]
        if not self.rolling or not len(rows):
            return []
        if not self._file:
            self._create()
        if self._broken and self._ended is not None:
            silence = time - len(rows) * self._period - self._ended
            self._position += round(max(silence, self._gap) / self._period)
        cells = np.where(np.isnan(rows), "", rows.astype(str)).tolist()
        self._append(
            [round(position * self._period, 6), *values, self._label, self._group]
            for position, values in enumerate(cells, self._position)
        )
        self.rows, self._position = self.rows + len(rows), self._position + len(rows)
        self._ended, self._broken = time, False
        return []

    def finish(self) -> Cuts:
        if self._file and not self._broken and self._config.trigger == "burst":
            self._append([[]])
        self._broken = True
        return []

    def close(self) -> None:
        if self._file:
            self._file.close()
            if self.path and not self.rows:  # the disk took not one row
                self.path.unlink()

    def _append(self, rows: Iterable[list[object]]) -> None:
        """All of the rows or, on a full disk, none: the file never ends in half a number."""
        assert self._file
        text, size = io.StringIO(), self._file.tell()
        csv.writer(text, lineterminator="\n").writerows(rows)
        rest = memoryview(text.getvalue().encode())
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            self._file.truncate(size)
            raise

    def _create(self) -> None:
        label, group = (re.sub(r"[^\w-]+", "_", text) for text in (self._label, self._group))
        label += "_" * bool(WINDOWS_DEVICES.fullmatch(label))
        self._folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            self.path = self._folder / f"{label}.{group}.{number}.csv"
            try:
                self._file = io.FileIO(self.path, "x")
            except FileExistsError:
                continue
            break
        self._append([[RECORDED_TIME, *self._config.channels, "label", "group"]])
