"""A recording being written. It stands where the windower would, so it gets the rows that a model will."""

import csv
import itertools
import re
from pathlib import Path
from typing import TextIO

import numpy as np

from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.names import RECORDED_TIME
from fusewise.samples import Array
from fusewise.windows.aligning import longest_step
from fusewise.windows.windower import Cuts

SHOWN_S = 4.0


class Tape:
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
        self._period = 1 / (config.rate_hz or 1)
        self._gap = 2 * longest_step(self._period, config.window.length_s if config.window else 0)
        self._file: TextIO | None = None
        self._position = 0  # of the next row, in periods
        self._ended: float | None = None  # when the last row came
        self._broken = False

    def push(self, rows: Array, time: float) -> Cuts:
        rows = rows.astype(np.float32)
        self.recent = np.concatenate([self.recent, rows])[-max(40, round(SHOWN_S / self._period)) :]
        rows = rows[: self.most - self.rows]
        if not self.rolling or not len(rows):
            return []
        file = self._file or self._create()
        if self._broken and self._ended is not None:
            silence = time - len(rows) * self._period - self._ended
            self._position += round(max(silence, self._gap) / self._period)
        cells = np.where(np.isnan(rows), "", rows.astype(str)).tolist()
        csv.writer(file, lineterminator="\n").writerows(
            [round(position * self._period, 6), *values, self._label, self._group]
            for position, values in enumerate(cells, self._position)
        )
        file.flush()
        self.rows, self._position = self.rows + len(rows), self._position + len(rows)
        self._ended, self._broken = time, False
        return []

    def finish(self) -> Cuts:
        if self._file and not self._broken and self._config.trigger == "burst":
            self._file.write("\n")
        self._broken = True
        return []

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _create(self) -> TextIO:
        label, group = (re.sub(r"[^\w-]+", "_", text) for text in (self._label, self._group))
        self._folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            self.path = self._folder / f"{label}.{group}.{number}.csv"
            try:
                self._file = self.path.open("x", encoding="utf-8", newline="")
            except FileExistsError:
                continue
            break
        assert self._file
        csv.writer(self._file, lineterminator="\n").writerow(
            [RECORDED_TIME, *self._config.channels, "label", "group"]
        )
        return self._file
