"""A recording or a capture of a port, played at its own pace."""

import io
import math
import time
from pathlib import Path

from fusewise.config import Config
from fusewise.config.inputs import Source
from fusewise.ingest.clocks import DeviceClock
from fusewise.ingest.columns import wanted_from
from fusewise.ingest.formats import make_decoder
from fusewise.sources.exports import open_text
from fusewise.sources.relay import Relay

LONGEST_WAIT_S = 10.0  # a longer gap in the file is cut short
BATCH_S = 0.01
UNPACED_HZ = 100_000  # for rows of features, which have no rate


def read_capture(path: Path, binary: bool) -> bytes:
    """The bytes that a board would send: text is in UTF-8."""
    if binary:
        return path.read_bytes()
    with open_text(path) as file:
        return file.read().encode()


class FilePort(Relay):
    def __init__(self, path: Path, source: Source, config: Config) -> None:
        self._binary = source.format == "witmotion"
        self._data = io.BytesIO(read_capture(path, self._binary))
        self._decoder = make_decoder(source, wanted_from(config, config.sources.index(source)))
        self._period = 1 / (source.rate_hz or config.rate_hz or UNPACED_HZ)
        super().__init__(self._play)

    def _play(self) -> None:
        """The bytes go out as they are. They are decoded here only to know when."""
        clock, lines = DeviceClock(self._period, 0), range(math.ceil(BATCH_S / self._period))
        due, played, chunk = time.monotonic(), clock.reached, b""
        while more := b"".join(self._data.readline(22 if self._binary else 4096) for _ in lines):
            rows = self._decoder.feed(chunk := more)
            clock.read(rows[:, -1], rows, self._decoder.tick)
            due, played = due + min(max(0, clock.reached - played), LONGEST_WAIT_S), clock.reached
            if self._closed.wait(max(0, due - time.monotonic())):
                return
            self._send(chunk)
        self._send(b"\n" * (not chunk.endswith((b"\n", b"\r"))))
