"""One source on its way in: bytes are decoded, screened and given times, and its pace is watched."""

import math
from collections import deque

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.config.names import time_unit
from fusewise.ingest.aligning import Track, longest_step
from fusewise.ingest.clocks import DeviceClock, Run
from fusewise.ingest.columns import wanted_from
from fusewise.ingest.filters import SlowChannels
from fusewise.ingest.formats import make_decoder
from fusewise.ingest.host_clock import HostClock
from fusewise.ingest.pacing import LEAST_RATE, ArrivalPace, Meter
from fusewise.ingest.screening import DAMAGED_RUN, Screen

SILENCE_S = 2.0  # or SILENCE_SAMPLES, if longer
SILENCE_SAMPLES = 3.5
FIRST_SILENCE_S = 30.0  # for a source with no rate, until it has shown its pace
BACKLOG = 1 << 15  # a read this large from standard input is a piped file, whose pace means nothing


class SampleStream:
    def __init__(self, config: Config, index: int) -> None:
        self.source = source = config.sources[index]
        columns = config.columns_of(index)
        self.rate_hz = source.rate_hz or config.rate_hz
        self.period = 1 / self.rate_hz if self.rate_hz else 0.0
        self.decoder = make_decoder(source, wanted_from(config, index))
        self.screen = Screen(config, columns)
        self.track = Track(list(columns), self.period, config.signal.period)
        self.dropped = 0  # rows with an impossible value
        self.heard: float | None = None  # when a row last came, or the wait for the first began
        self.silent = False
        self.booting = not source.timeout_s  # until its first row
        self.closed = False  # its port has gone, or was never there
        # The seconds of silence after which it counts as gone.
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
        self._window_s = config.signal.window_s
        self._slow = SlowChannels(len(columns) if config.window else 0)
        self._clock: DeviceClock | None = None
        self._may_have_clock, self._tick = self._gridded and not self._bursts, time_unit(source.time or "")
        self._arrivals = ArrivalPace(self.period) if config.window and not self._bursts else None
        self._held: list[Array] = []  # rows with no stamps, while their pace is in doubt
        self._pace = 0.0  # at which those are counted; 0 at the start of a stretch
        self.shift = 0.0  # from the times on its track to the host's
        self._host = HostClock(0.1, max(SILENCE_S, self._longest))
        self._counter = 0.0  # the time of the last row, where rows carry none
        self._flowing = False
        self._skipped_at_last_row = 0
        # Rows of warm-up: those still to be discarded, and all of them.
        self._cold = self._warmup = round(source.warmup_s * (self.rate_hz or config.signal.rate_hz))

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
        self._counter, self._pace = self._counter + 2 * self._longest, 0
        self._host.restart()

    def decode(self, chunk: bytes) -> list[Array]:
        """Rows with their stamps. There are several parts only where blank lines end bursts."""
        rows = self.decoder.feed(chunk)
        if len(chunk) >= BACKLOG and self.source.scheme == "stdin":
            self._arrivals = None
        if len(rows):
            self._skipped_at_last_row = self.decoder.skipped
        return np.split(rows, self.decoder.breaks) if self._bursts and self.decoder.breaks else [rows]

    def is_late(self, count: int, now: float) -> bool:
        """Whether these rows are too few to account for the time since the last."""
        allowed = min(self.patience, max(0.5, self._longest)) if self._bursts else self.patience
        return self._flowing and bool(self.period) and now - (self.heard or 0) - count * self.period > allowed

    def hear(self, count: int, now: float) -> None:
        """Note that rows came."""
        elapsed = 0.0 if self.heard is None else now - self.heard
        if self.silent and 0.8 * elapsed < count * self.period < 1.25 * elapsed:  # it sends in batches
            self.patience = max(self.patience, 1.5 * elapsed)
        if self._flowing:
            self.meter.add(count, elapsed)
            if self._arrivals and not self._clock:
                self._arrivals.add(count, elapsed)
        if not self.period and not self.source.timeout_s and elapsed:
            self._learn_patience(elapsed)
        self.heard, self._flowing = now, True
        self.silent = self.closed = self.booting = False

    def _learn_patience(self, interval: float) -> None:
        """The second longest interval counts, so that one outage does not hide the next."""
        self._intervals.append(interval)
        if len(self._intervals) > 2:
            self.patience = max(SILENCE_S, SILENCE_SAMPLES * sorted(self._intervals)[-2])
        else:
            self.patience = max(self.patience, SILENCE_SAMPLES * interval)

    def admit(self, rows: Array, now: float, last: bool = False) -> Array | None:
        """Screen and time decoded rows. They go to the track, or come back if they need no resampling.

        Some may be held back until more have come, or until `last`.
        """
        if self._cold:
            rows, self._cold = rows[self._cold :], max(0, self._cold - len(rows))
        if len(rows):
            if self._slow.undecided:
                self._slow.fill(rows)
            if (keep := self.screen.keep(rows[:, :-1])) is not None:
                self.dropped += int((~keep).sum())
                rows = rows[keep]
        if self._may_have_clock and len(rows) and math.isfinite(rows[0, -1]):
            self._may_have_clock = False
            self._clock = DeviceClock(self.period, self._window_s)
            self._host = HostClock(0.005, max(SILENCE_S, self._longest))
        if self._clock:
            runs = self._clock.read(rows[:, -1], rows, self.decoder.tick or self._tick, last)
            self.track.longest = self._clock.longest
        else:
            if self._arrivals and self._arrivals.in_doubt and not last:
                self._held.append(rows)
                return None
            rows, self._held = np.concatenate([*self._held, rows]) if self._held else rows, []
            pace = self._arrivals.period if self._arrivals else self.period
            self._counted &= pace == self.period
            if self._counted or not self._gridded or not len(rows):
                return rows[:, :-1] if len(rows) else None
            times = self._counter + np.arange(1, len(rows) + 1) * pace
            runs = [Run(times, rows, pace if abs(self._pace / pace - 1) > 0.1 else 0)]
            self._counter, self._pace = times[-1], runs[0].pace or self._pace
        for times, timed, pace in runs:
            if pace and self._clock:
                self._host.restart()
            self.track.add(times if self._alone else self._host.read(times, now), timed[:, :-1], pace)
            self.shift = now - times[-1] if self._alone else 0.0
        return None

    def drain(self) -> Array | None:
        """As `admit`, for all that is held back. No more is expected soon."""
        rows = self.admit(np.empty((0, len(self.track.columns) + 1)), self.heard or 0.0, last=True)
        self.track.flush()
        return rows

    @property
    def resampled(self) -> bool:
        """Its true rate is known and high enough, so windows are right even if it is not the config's."""
        known = self._clock or (self._arrivals and self._arrivals.period != self.period)
        return bool(known and self.meter.rate * self.period > LEAST_RATE)

    def longest_nap(self, samples: float) -> float:
        """The seconds in which at most so many samples arrive."""
        return samples / max(self.meter.rate, self.rate_hz or math.inf)

    def warnings(self) -> list[str]:
        found = []
        if self.decoder.skipped - self._skipped_at_last_row >= 20:
            found.append(
                f"no line is usable: {self.decoder.complaint}; check baud and columns with `fusewise probe`"
            )
        if header := self.decoder.contradiction:
            found.append(
                f"its header has {', '.join(header[:12])}, which `columns` contradicts; correct that"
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
            outcome = ", so the signal is resampled to match" if self.resampled else ""
            found.append(f"samples arrive at {measured:.3g} Hz, but rate_hz is {self.rate_hz:g}{outcome}")
        return [f"{self.source.title}: {warning}" for warning in found]
