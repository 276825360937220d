"""One source on its way in: bytes are decoded, screened and given times, and its pace is watched."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.config.names import time_unit
from fusewise.ingest.aligning import Track, longest_step
from fusewise.ingest.clocks import DeviceClock, HostClock
from fusewise.ingest.formats import make_decoder
from fusewise.ingest.screening import DAMAGED_RUN, Screen

SILENCE_S = 2.0  # or SILENCE_SAMPLES, if longer
SILENCE_SAMPLES = 3.5
FIRST_SILENCE_S = 30.0  # for a source with no rate, until it has shown its pace


class Run(NamedTuple):
    """Rows that arrived together, with no blank line among them."""

    times: Array | None  # on the source's own clock; None where the rows are simply counted
    values: Array


class Meter:
    """Amounts per second, over the last `memory` seconds or so."""

    def __init__(self, memory: float) -> None:
        self._memory = memory
        self._amount = self.seconds = 0.0

    def add(self, amount: float, seconds: float) -> None:
        kept = math.exp(-seconds / self._memory)
        self._amount, self.seconds = self._amount * kept + amount, self.seconds * kept + seconds

    @property
    def rate(self) -> float:
        return self._amount / self.seconds if self.seconds > 0 else 0.0

    @property
    def settled(self) -> bool:
        return self.seconds > self._memory / 3


class SampleStream:
    def __init__(self, config: Config, index: int) -> None:
        self.source = source = config.sources[index]
        columns = config.columns_of(index)
        self.rate_hz = source.rate_hz or config.rate_hz
        self.period = 1 / self.rate_hz if self.rate_hz else 0.0
        self.decoder = make_decoder(source, list(columns.values()))
        self.screen = Screen(config, columns)
        self.track = Track(list(columns), self.period)
        self.dropped = 0  # rows with an impossible value
        self.heard: float | None = None  # when a row last came, or the wait for the first began
        self.silent = False
        self.closed = False  # its port has gone, or was never there
        self.patience = source.timeout_s or (
            max(SILENCE_S, SILENCE_SAMPLES * self.period) if self.period else FIRST_SILENCE_S
        )
        self._intervals: deque[float] = deque(maxlen=32)  # the latest between arrivals, where it has no rate
        self.meter = Meter(max(10.0, 30 * self.period))
        self._bursts = config.trigger == "burst"
        self._alone = len(config.sources) == 1
        self._gridded = bool(config.window) or not self._alone
        self._counted = self._alone and self.rate_hz == config.rate_hz
        self._longest = longest_step(self.period, config.signal.window_s)
        self._clock: DeviceClock | None = None
        self._host = HostClock(0.1, max(SILENCE_S, self._longest))
        self._counter = 0.0  # the time of the last row, where rows carry none
        self._flowing = False
        self._skipped_at_last_row = 0
        self._cold = self._warmup = round(source.warmup_s * (self.rate_hz or 1))

    @property
    def warming(self) -> bool:
        return self._cold > 0

    @property
    def absent(self) -> bool:
        """Its sensors cannot be heard. A board that sends bursts is silent between them by design."""
        return self.closed or (self.silent and not self._bursts)

    def reopen(self) -> None:
        self.closed = False
        self.decoder.reset()
        self._cold = self._warmup
        self.interrupt()

    def interrupt(self) -> None:
        """What comes next does not follow on from what came before."""
        self._flowing = False
        self._counter += 2 * self._longest
        self._host.restart()

    def decode(self, chunk: bytes) -> list[Array]:
        """Rows with their stamps. There are several parts only where blank lines end bursts."""
        rows = self.decoder.feed(chunk)
        if len(rows):
            self._skipped_at_last_row = self.decoder.skipped
        return np.split(rows, self.decoder.breaks) if self._bursts and self.decoder.breaks else [rows]

    def hear(self, count: int, now: float) -> bool:
        """Note that rows came. True if they are too few to account for the time since the last."""
        elapsed = 0.0 if self.heard is None else now - self.heard
        covered = count * self.period
        if self.silent and 0.8 * elapsed < covered < 1.25 * elapsed:  # it sends in batches, this far apart
            self.patience = max(self.patience, 1.5 * elapsed)
        allowed = min(self.patience, max(0.5, self._longest)) if self._bursts else self.patience
        late = self._flowing and bool(self.period) and elapsed - covered > allowed
        if late:
            self.interrupt()
        elif self._flowing:
            self.meter.add(count, elapsed)
        if not self.period and not self.source.timeout_s and elapsed:
            self._learn_patience(elapsed)
        self.heard, self.silent, self.closed, self._flowing = now, False, False, True
        return late

    def _learn_patience(self, interval: float) -> None:
        """The second longest interval counts, so that one outage does not hide the next."""
        self._intervals.append(interval)
        if len(self._intervals) > 2:
            self.patience = max(SILENCE_S, SILENCE_SAMPLES * sorted(self._intervals)[-2])
        else:
            self.patience = max(self.patience, SILENCE_SAMPLES * interval)

    def admit(self, rows: Array, now: float) -> Run | None:
        """Screen and time decoded rows. None if none are left."""
        if self._cold:
            rows, self._cold = rows[self._cold :], max(0, self._cold - len(rows))
        if len(rows) and (keep := self.screen.keep(rows[:, :-1])) is not None:
            self.dropped += int((~keep).sum())
            rows = rows[keep]
        if not len(rows):
            return None
        stamps, values = rows[:, -1], rows[:, :-1]
        if not self._clock and self._gridded and not self._bursts and math.isfinite(stamps[0]):
            self._clock = DeviceClock(self.period, self._longest, time_unit(self.source.time or ""))
            self._host = HostClock(0.005, max(SILENCE_S, self._longest))
        if self._clock:
            jumps = self._clock.jumps
            times, values = self._clock.read(stamps, values)
            self.track.longest = self._clock.longest
            if not len(times):
                return None
            if self._clock.jumps > jumps:
                self._host.restart()
        elif self._counted or not self._gridded:
            return Run(None, values)
        else:
            times = self._counter + np.arange(1, len(values) + 1) * self.period
            self._counter = times[-1]
        return Run(times if self._alone else self._host.read(times, now), values)

    def longest_nap(self, samples: float) -> float:
        """The seconds in which at most so many samples arrive."""
        return samples / max(self.meter.rate, self.rate_hz or math.inf)

    def warnings(self) -> list[str]:
        found = []
        if self.decoder.skipped - self._skipped_at_last_row >= 20:
            found.append(
                f"no line is usable: {self.decoder.complaint}; check baud and columns with `fusewise probe`"
            )
        if self.screen.run > max(DAMAGED_RUN, 20):
            found.append("values are impossible for their sensor; check its unit, or set its limits")
        measured = self.meter.rate
        if (
            self.rate_hz
            and self.meter.settled
            and not self._bursts
            and abs(measured / self.rate_hz - 1) > 0.1
        ):
            found.append(f"samples arrive at {measured:.3g} Hz, but rate_hz is {self.rate_hz:g}")
        return [f"{self.source.title}: {warning}" for warning in found]
