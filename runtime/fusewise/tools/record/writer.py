"""A recording being written. It stands where the windower would, so it gets the rows that a model will."""

import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.config.names import RECORDED_TIME
from fusewise.ingest.aligning import longest_step
from fusewise.recordings.writing import csv_lines, sample_lines
from fusewise.windows.windower import Cuts

SHOWN_S = 4.0
WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # whatever follows the dot


class CsvWriter:
    needed = 0

    def __init__(
        self, config: Config, folder: Path, stem: Sequence[str], most: int = 2**62, **texts: str
    ) -> None:
        """`stem` has the words of the file's name. It takes `most` rows, and `texts` as more columns."""
        self.path: Path | None = None
        self.rows = 0
        self.most = most
        self.rolling = True  # False during the countdown, when rows are shown but not written
        self.recent: Array = np.empty((0, len(config.channels)), np.float32)
        self._config, self._folder, self._stem, self._texts = config, folder, stem, texts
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
        self._append(sample_lines(rows, self._position, self._period, list(self._texts.values())))
        self.rows, self._position = self.rows + len(rows), self._position + len(rows)
        self._ended, self._broken = time, False
        return []

    def finish(self) -> Cuts:
        if self._file and not self._broken and self._config.trigger == "burst":
            self._append("\n")
        self._broken = True
        return []

    def close(self) -> None:
        if self._file:
            self._file.close()
            if self.path and not self.rows:  # the disk took not one row
                self.path.unlink()

    def _append(self, text: str) -> None:
        """All of the rows or, on a full disk, none: the file never ends in half a number."""
        assert self._file
        rest, size = memoryview(text.encode()), self._file.tell()
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            self._file.truncate(size)
            raise

    def _create(self) -> None:
        first, *others = (re.sub(r"[^\w-]+", "_", text) for text in self._stem)
        stem = ".".join([first + "_" * bool(WINDOWS_DEVICES.fullmatch(first)), *others])
        self._folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            self.path = self._folder / f"{stem}.{number}.csv"
            try:
                self._file = io.FileIO(self.path, "x")
            except FileExistsError:
                continue
            break
        self._append(csv_lines([[RECORDED_TIME, *self._config.channels, *self._texts]]))
