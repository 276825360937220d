"""Heater scans: a BME688 prints a row for each step, and all the steps together are one sample."""

import re
from collections.abc import Sequence

import numpy as np

from fusewise.base.samples import Array
from fusewise.config.inputs import Source
from fusewise.ingest.columns import Column
from fusewise.ingest.text import TextDecoder


def split_step(channel: str) -> tuple[str, int]:
    """The channel `gas_3` is the column gas at step 3. One with no number, -1, takes the last step's."""
    match = re.fullmatch(r"(.+)_(\d{1,3})", channel)
    return (match[1], int(match[2])) if match else (channel, -1)


class ScanDecoder(TextDecoder):
    def __init__(self, wanted: Sequence[Column], source: Source) -> None:
        names, steps = zip(*(split_step(column.name) for column in wanted), strict=True)
        columns = {name: column._replace(name=name) for name, column in zip(names, wanted, strict=True)}
        self._places = np.array([*map(list(columns).index, names), -1])
        self._steps = np.array([*steps, -1])
        super().__init__([*columns.values(), Column(source.scan or "")], source)

    def reset(self) -> None:
        super().reset()
        self._scan: Array | None = None
        self._step, self._started = -1.0, False

    def read(self, lines: list[str]) -> Array:
        scans: list[Array] = []
        for row in super().read(lines):
            step = row[-2]
            if step <= self._step:
                self._flush(scans)
            if 0 <= step <= self._steps.max():
                self._scan = np.full(len(self._places), np.nan) if self._scan is None else self._scan
                now = (self._steps == step) | (self._steps < 0)
                self._scan[now], self._step = row[self._places[now]], step
            if step == self._steps.max():
                self._flush(scans)
        self.breaks = []
        return np.array(scans).reshape(-1, len(self._places))

    def _flush(self, scans: list[Array]) -> None:
        if self._scan is not None and (self._started or not np.isnan(self._scan[:-1]).any()):
            scans.append(self._scan)
        self._scan, self._step, self._started = None, -1, True
