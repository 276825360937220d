"""Heater scans: a BME688 prints a row for each step, and all the steps together are one sample."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from fusewise.base.samples import Array
from fusewise.ingest.decoder import Decoder


def split_step(channel: str) -> tuple[str, int | None]:
    """The channel `gas_3` is the column gas at step 3. One with no number takes the last step's value."""
    match = re.fullmatch(r"(.+)_(\d{1,3})", channel)
    return (match[1], int(match[2])) if match else (channel, None)


class Scans:
    """Folds rows of `columns`, then a timestamp, into rows of the wanted channels, then a timestamp."""

    def __init__(self, wanted: Sequence[str], step_column: str) -> None:
        parts = [split_step(name) for name in wanted]
        self.columns = [*dict.fromkeys(column for column, _ in parts), step_column]
        self._picks = np.array([self.columns.index(column) for column, _ in parts] + [len(self.columns)])
        self._steps = np.array([-1 if step is None else step for _, step in parts] + [-1])
        self.reset()

    def reset(self) -> None:
        self._scan: Array | None = None
        self._step = -1.0
        self._started = False

    def fold(self, rows: Array) -> Array:
        scans: list[Array] = []
        for row in rows:
            step = row[-2]
            if step <= self._step:
                self._flush(scans)
            if 0 <= step <= self._steps.max():
                self._scan = np.full(len(self._picks), np.nan) if self._scan is None else self._scan
                now = (self._steps == step) | (self._steps < 0)
                self._scan[now], self._step = row[self._picks[now]], step
            if step == self._steps.max():
                self._flush(scans)
        return np.array(scans).reshape(-1, len(self._picks))

    def _flush(self, scans: list[Array]) -> None:
        if self._scan is not None and (self._started or not np.isnan(self._scan[:-1]).any()):
            scans.append(self._scan)
        self._scan, self._step, self._started = None, -1, True


class ScanDecoder(Decoder):
    def __init__(self, scans: Scans, make: Callable[[Sequence[str]], Decoder]) -> None:
        super().__init__()
        self._scans, self._rows = scans, make(scans.columns)

    def feed(self, chunk: bytes) -> Array:
        rows = self._rows.feed(chunk)
        self.skipped, self.complaint = self._rows.skipped, self._rows.complaint
        return self._scans.fold(rows)

    def reset(self) -> None:
        self._rows.reset()
        self._scans.reset()
