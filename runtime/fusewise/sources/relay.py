"""A descriptor for sources that have none: a thread writes to one end of a socket pair."""

import errno
import os
import threading
from collections.abc import Callable

from fusewise.base.wakeup import socket_pair
from fusewise.sources.streams import MOST, SocketPort


class Relay(SocketPort):
    """However the thread ends, `read` says so once it has given all that was sent."""

    def __init__(self, produce: Callable[[], None]) -> None:
        """If `produce` returns, the source has ended for good. If it raises, the source is to be reopened."""
        reader, self._writer = socket_pair()
        super().__init__(reader, EOFError())
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(produce,), daemon=True)
        try:
            self._thread.start()
        except RuntimeError as error:
            raise OSError(errno.ENOMEM, str(error)) from error

    def _run(self, produce: Callable[[], None]) -> None:
        with self._writer:  # closing it wakes the reader
            try:
                produce()
            except OSError as error:
                # The reader would take BlockingIOError for "nothing yet".
                self._ended = OSError(errno.EIO, str(error)) if isinstance(error, BlockingIOError) else error
            except BaseException as error:
                self._ended = OSError(errno.EIO, f"reading failed: {error!r}")

    def _send(self, data: bytes) -> None:
        """Blocks while the reader is behind, so that memory stays bounded. Raises once it has closed."""
        self._writer.sendall(data)

    def close(self) -> None:
        self._closed.set()
        super().close()


class RelayedInput(Relay):
    """Standard input, where `select` cannot watch it."""

    def __init__(self) -> None:
        super().__init__(self._copy)

    def _copy(self) -> None:
        while chunk := os.read(0, MOST):
            self._send(chunk)
