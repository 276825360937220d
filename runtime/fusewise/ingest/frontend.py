"""From bytes to windows, for all of a device's sources. It does no I/O, and the clock is passed in."""

import numpy as np

from fusewise.base.samples import MISSING, SILENT, Array, Block, Outage, Pause
from fusewise.config import Config
from fusewise.ingest.aligning import Aligner, Track
from fusewise.ingest.deadline import Deadline
from fusewise.ingest.decoder import Decoder
from fusewise.ingest.stream import SILENCE_S, SampleStream
from fusewise.windows.triggers import make_windower
from fusewise.windows.windower import Cuts, Cutter

LONGEST_NAP_S = 1.5  # under the silence that makes a gap, so that no gap hides inside one read
SHARED_NAP_S = 0.05  # several sources are lined up by when their samples arrive
BOOT_S = 3.0  # extra time for the first samples, since opening the port resets many boards
LONGEST_LEAD_S = 600.0  # a source this far behind the others is not waited for


class FrontEnd:
    def __init__(self, config: Config, windower: Cutter | None = None) -> None:
        self._streams = [SampleStream(config, index) for index in range(len(config.sources))]
        self._windower = windower or make_windower(config)
        self._step = config.signal.period
        window_s = config.signal.window_s
        self._aligner = Aligner([stream.track for stream in self._streams], 1 / self._step, window_s)
        self._alone = len(self._streams) == 1
        self._quiet = "idle" if config.trigger == "burst" else "no_data"
        self._paused: str | None = None
        self._flowing = False  # rows have reached the windower since it last finished
        self._reopened = False
        self._time: float | None = None  # of the last of those rows
        self._booted_at = np.inf
        self._deadline = Deadline(self._step)
        self._steady = bool(config.window) and config.trigger != "burst"  # rows are due at the config's rate
        self._outage: tuple[str | None, ...] = (None,) * len(self._streams)

    @property
    def bad_lines(self) -> int:
        return sum(stream.decoder.skipped + stream.dropped for stream in self._streams)

    def is_resampled(self, source: int) -> bool:
        return self._streams[source].resampled

    def rates(self) -> dict[str, float | None]:
        """Samples a second, as measured; None for a source that is silent or has only just begun."""
        return {
            stream.source.title: round(stream.meter.rate, 2)
            if stream.meter.seconds > 1 and not stream.silent
            else None
            for stream in self._streams
        }

    def warnings(self) -> list[str]:
        return [warning for stream in self._streams for warning in stream.warnings()]

    @property
    def decoders(self) -> list[Decoder]:
        return [stream.decoder for stream in self._streams]

    def feed(self, source: int, chunk: bytes, now: float) -> Cuts:
        """Take bytes as they came from a source."""
        stream = self._streams[source]
        parts = stream.decode(chunk)
        count = sum(map(len, parts))
        cuts: Cuts = []
        if count:
            if late := stream.is_late(count, now):
                cuts += self._drain(stream)
                stream.interrupt()
            stream.hear(count, now)
            if (late or self._reopened) and self._alone:
                cuts += self._gap(self._quiet)
                self._reopened = False
                self._deadline.stop()
        if any(self._outage):
            cuts += self._outages(now)
        for index, rows in enumerate(parts):
            if index and self._alone:
                cuts += self._finish()
            if len(rows):
                cuts += self._advance(stream, stream.admit(rows, now), now)
        if count and stream.warming and all(other.warming or other.silent for other in self._streams):
            self._deadline.cancel()
            cuts += self._pause(now, "warming_up")
        elif count and self._steady:
            was_missed = self._deadline.missed
            patience = stream.patience if self._alone else max(other.patience for other in self._streams)
            self._deadline.renew(now, max(SILENCE_S, patience))
            if was_missed and not self._deadline.missed:
                cuts += self._finish()  # no window may mix the trickle with the stream
        return cuts + self._outages(now) if any(self._outage) else cuts

    def push(self, block: Block) -> Cuts:
        """Take samples that have their times already. An empty block ends a recording."""
        if not len(block.times):
            cuts = [cut for stream in self._streams for cut in self._drain(stream)]
            cuts += self._align([]) + self._finish()
            self._aligner.restart()
            return cuts
        stream, times, values = self._streams[block.source], block.times, np.array(block.values, np.float32)
        if (keep := stream.screen.keep(values)) is not None:
            stream.dropped += int((~keep).sum())
            values[~keep] = np.nan
        stream.track.add(times, values)
        return self._align([stream.track for stream in self._streams])

    def tick(self, now: float) -> Cuts:
        """Notice sources that have gone silent or slow. Call it after feeding whatever is waiting."""
        cuts: Cuts = []
        self._booted_at = min(self._booted_at, now + BOOT_S)
        booting = now <= self._booted_at and all(one.booting for one in self._streams)
        for stream in self._streams:
            if stream.heard is None or booting:
                stream.heard = now
            elif not stream.silent and now - stream.heard > stream.patience:
                cuts += self._silence(stream, now)
        if self._deadline.expires(now):
            cuts += self._pause(now, "no_data")
        if self._paused == "no_data" and self._quiet == "idle" and not any(self._outage):
            cuts += self._pause(now, "idle")
        return cuts + self._outages(now)

    def close(self, source: int, now: float) -> Cuts:
        """The source's port has gone, or could not be opened."""
        stream = self._streams[source]
        stream.closed = True
        return self._silence(stream, now) + self._outages(now)

    def reset(self, source: int) -> None:
        """The source was opened anew: half a line is dropped, and a gas sensor warms up again."""
        self._streams[source].reopen()
        self._reopened = True

    def due(self, now: float) -> float:
        """The seconds that the caller may sleep before feeding more, without delaying a window."""
        seconds = (self._windower.needed - 1) * self._step * 0.98
        naps = [LONGEST_NAP_S if self._alone else SHARED_NAP_S]
        for stream in self._streams:
            if stream.heard is not None and not stream.silent:
                naps.append(stream.heard + stream.longest_nap(seconds * (stream.rate_hz or 0)) - now)
        return max(0.0, min(naps)) if len(naps) > 1 and self._flowing and self._quiet != "idle" else 0.0

    def _silence(self, stream: SampleStream, now: float) -> Cuts:
        stream.silent = True
        cuts = self._drain(stream)
        stream.interrupt()
        if all(other.silent for other in self._streams):
            self._deadline.cancel()
            absent = all(other.absent for other in self._streams)
            cuts += self._finish() + self._pause(now, "no_data" if absent else "idle")
        return cuts

    def _drain(self, stream: SampleStream) -> Cuts:
        return [] if stream.heard is None else self._advance(stream, stream.drain(), stream.heard)

    def _advance(self, stream: SampleStream, counted: Array | None, now: float) -> Cuts:
        return self._align(self._awaited(), stream.shift) if counted is None else self._cut(counted, now)

    def _outages(self, now: float) -> Cuts:
        slow = MISSING if self._deadline.missed else None
        before, self._outage = self._outage, tuple(SILENT if one.absent else slow for one in self._streams)
        return [] if self._outage == before else [Outage(now, self._outage)]

    def _awaited(self) -> list[Track]:
        if self._alone:
            return []
        newest = max(stream.track.latest for stream in self._streams)
        return [
            stream.track
            for stream in self._streams
            if not (stream.silent or stream.warming)
            and not -np.inf < stream.track.latest < newest - LONGEST_LEAD_S
        ]

    def _align(self, awaited: list[Track], shift: float = 0.0) -> Cuts:
        cuts: Cuts = []
        for stretch in self._aligner.drain(awaited):
            if stretch.after_gap:
                cuts += self._gap(self._quiet)
            cuts += self._cut(stretch.values, stretch.start + (len(stretch.values) - 1) * self._step + shift)
        return cuts

    def _cut(self, rows: Array, time: float) -> Cuts:
        self._flowing, self._paused, self._time = True, None, time
        self._deadline.rows += len(rows)
        return self._windower.push(rows, time)

    def _finish(self) -> Cuts:
        self._flowing = False
        return self._windower.finish()

    def _gap(self, reason: str) -> Cuts:
        return [] if self._time is None or self._paused else self._finish() + self._pause(self._time, reason)

    def _pause(self, time: float, reason: str) -> Cuts:
        announced, self._paused = self._paused == reason, reason
        return [] if announced else [Pause(time, reason)]
