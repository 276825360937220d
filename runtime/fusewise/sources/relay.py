"""A descriptor for sources that have none: a thread writes to one end of a socket pair."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from fusewise.sources.streams import Descriptor


class Relay(Descriptor):
    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair()
        self._closed = threading.Event()
        super().__init__(self._reader.fileno(), EOFError())

    def _send(self, data: bytes) -> None:
        """Blocks while the reader is behind, so that memory stays bounded."""
        with suppress(OSError):
            self._writer.sendall(data)

    def _end(self, error: Exception) -> None:
        """`read` raises this once it has given all that was sent."""
        self._ended = error
        with suppress(OSError):
            self._writer.shutdown(socket.SHUT_WR)

    def _start(self, produce: Callable[[], None]) -> None:
        def run() -> None:
            try:
                produce()
                self._end(EOFError())
            except Exception as error:
                self._end(error)

        threading.Thread(target=run, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._reader.close()
        self._writer.close()
