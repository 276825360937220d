"""Reading every source onto a writer, with the signal and the time left on show."""

import time
from contextlib import ExitStack, closing, suppress

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.text import Text

from fusewise.base.samples import END, Array, Pause
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.ingest.frontend import FrontEnd
from fusewise.sources import open_source
from fusewise.sources.headers import HeaderMemory
from fusewise.sources.iio import IioPort
from fusewise.sources.reader import Reader, wait
from fusewise.tools import chips
from fusewise.tools.record.writer import CsvWriter

GIVE_UP_S = 10.0  # of silence; or five samples, if that is longer
REDRAW_S = 0.1
NAP_S = 0.02
BARS = " ▁▂▃▄▅▆▇█"


class Stopped(BaseException):
    """Raised by the signal handler, to interrupt a wait for a running device."""


class Recorder:
    def __init__(
        self, config: Config, writer: CsvWriter, seconds: float, countdown: float, console: Console
    ) -> None:
        self.front_end = FrontEnd(config, writer)
        self._headers = HeaderMemory(config, config.state_folder, self.front_end.decoders)
        self.config, self.writer, self.console = config, writer, console
        self._seconds, self._countdown = seconds, countdown
        self._bursts = config.trigger == "burst"
        self._starts_at: float | None = None
        self._warming = False
        self._chips: dict[str, IioPort] = {}
        self._stopped = False
        self.waiting = False  # for a running device, when it is safe to raise `Stopped`
        writer.rolling = not countdown
        slowest = min(source.rate_hz or config.rate_hz or 0.01 for source in config.sources)
        self.patience, self._drawn = max(GIVE_UP_S, 5 / slowest), time.monotonic()

    def run(self) -> str | None:
        """Returns what cut the recording short, if a source did."""
        with ExitStack() as stack:
            readers = []
            for source in self.config.sources:
                try:
                    port = open_source(source, self.config)
                except OSError as error:
                    reason = error.strerror or error
                    raise UserError(f"{source.title}: {reason}. `fusewise probe` lists the ports") from error
                readers.append(stack.enter_context(closing(Reader(port))))
                if isinstance(port, IioPort):
                    self._chips[source.title] = port
            live = stack.enter_context(Live(console=self.console, auto_refresh=False, transient=True))
            trouble = self._listen(readers, live)
        with suppress(OSError):  # the contradiction is warned of all the same
            self._headers.save()
        self.front_end.push(END)
        return trouble

    def warnings(self) -> list[str]:
        of_chips = [f"{name}: {text}" for name, port in self._chips.items() for text in chips.warnings(port)]
        return self.front_end.warnings() + of_chips

    def stop(self, *_: object) -> None:
        """A signal's handler."""
        self._stopped = True
        if self.waiting:
            self.waiting = False
            raise Stopped

    def wanted(self, now: float) -> bool:
        return not self._stopped and self._left(now) > 0

    def begin(self, now: float) -> None:
        """Samples are coming, so the countdown starts if it has not."""
        self._starts_at = self._starts_at or now + self._countdown

    def show(self, live: Live, now: float) -> None:
        self.writer.rolling |= self._starts_at is not None and now >= self._starts_at
        if now - self._drawn >= REDRAW_S and self.console.is_terminal:
            live.update(self._picture(now), refresh=True)
            self._drawn = now

    def _listen(self, readers: list[Reader], live: Live) -> str | None:
        heard, patience = time.monotonic(), self.patience
        while any(one.port for one in readers) and self.wanted(time.monotonic()):
            recent, size = self.writer.recent, sum(filter(None, wait(readers, REDRAW_S)))
            for index, reader in enumerate(readers):
                unended = b"\n" * (reader.ended and not any(one.port for one in readers))
                cuts = self.front_end.feed(index, reader.take() + unended, time.monotonic())
                self._warming |= any(isinstance(cut, Pause) and cut.reason == "warming_up" for cut in cuts)
                if reader.problem:
                    return f"{self.config.sources[index].title}: {reader.problem}"
            now = time.monotonic()
            self.front_end.tick(now)
            if self.writer.recent is not recent or (self._bursts and not self.front_end.warnings()):
                heard, self._warming = now, False
                self.begin(now)
            elif self._warming and size:
                heard = now
            elif now - heard > patience:
                return "; ".join(self.front_end.warnings()) or f"no samples came for {patience:.0f} s"
            self.show(live, now)
            if size < 1000:
                time.sleep(NAP_S)
        return None

    def _left(self, now: float) -> float:
        """Seconds of samples still to come. Bursts come when they will, so there the clock counts."""
        if self._bursts:
            return self._seconds - max(0, now - (self._starts_at or now))
        return self._seconds * (1 - self.writer.rows / self.writer.most)

    def _picture(self, now: float) -> Text:
        if self._starts_at is None:
            status = "Warming up" if self._warming else "Waiting for samples"
        elif not self.writer.rolling:
            status = f"Get ready: {np.ceil(self._starts_at - now):.0f}"
        else:
            status = (
                f"Recording: {np.ceil(self._left(now)):.0f} s left. Ctrl-C stops, and keeps what there is."
            )
        names, recent = self.config.channels[:12], self.writer.recent
        width = max(map(len, names))
        room = max(10, min(60, self.console.width - width - 13))
        traces = [
            f"{name:{width}} {values[-1]:10.4g} {_trace(values, room)}"
            for name, values in zip(names, recent.T, strict=False)
            if len(values)
        ]
        return Text("\n".join([status, *traces, *self.front_end.warnings()]))


def _trace(values: Array, width: int) -> str:
    values = values[np.linspace(0, len(values) - 1, min(width, len(values))).astype(int)]
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    heights = np.nan_to_num(1 + 7 * (values - low) / (high - low or 1))
    return "".join(BARS[round(height)] for height in heights.tolist())
