"""A recording or a capture of a port, played at its own pace."""

import math
import time
from pathlib import Path

from fusewise.config import Config
from fusewise.config.inputs import Source
from fusewise.config.names import time_unit
from fusewise.ingest.clocks import live_tick
from fusewise.ingest.formats import make_decoder
from fusewise.sources.relay import Relay

LONGEST_WAIT_S = 10.0  # a longer gap in the file is cut short
BATCH_S = 0.01


class FilePort(Relay):
    def __init__(self, path: Path, source: Source, config: Config | None) -> None:
        self._file = path.open("rb")
        self._source = source
        rate = config and (source.rate_hz or config.rate_hz)
        self._period = 1 / rate if rate else 0.0
        self._wanted = list(config.columns_of(config.sources.index(source)).values()) if config else []
        super().__init__(self._play if config else self._pour)

    def _pour(self) -> None:
        with self._file:
            while (chunk := self._file.read(1 << 16)) and not self._closed.is_set():
                self._send(chunk)

    def _play(self) -> None:
        """The bytes go out as they are. They are decoded here only to know when."""
        decoder = make_decoder(self._source, self._wanted)
        tick, last = time_unit(self._source.time or ""), math.nan
        due, waiting = time.monotonic(), b""
        with self._file:
            while line := self._file.readline(22 if self._source.format == "witmotion" else 4096):
                for stamp in decoder.feed(line)[:, -1].tolist():
                    step, last = stamp - last, stamp
                    if step > 0 and self._period:
                        tick = tick or live_tick(step, self._period)
                    due += (
                        min(step * tick, LONGEST_WAIT_S) if tick and step > 0 else self._period * (step != 0)
                    )
                if (early := due - time.monotonic()) > BATCH_S or len(waiting) > 1 << 16:
                    self._send(waiting)
                    waiting = b""
                    if self._closed.wait(max(0, early)):
                        return
                waiting += line
        self._send(waiting + b"\n" * (not waiting.endswith(b"\n")))
