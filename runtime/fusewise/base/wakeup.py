"""Waking a loop that waits in `select`, and keeping slow work off it."""

import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def socket_pair() -> tuple[socket.socket, socket.socket]:
    """A reader and a writer. Unlike a pipe, they suit `select` on Windows too."""
    reader, writer = socket.socketpair()
    if writer.family in (socket.AF_INET, socket.AF_INET6):  # on Windows it is TCP, which delays small writes
        writer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return reader, writer


class Wakeup:
    """Wakes a loop out of `select`. Any thread, or a signal handler, may do so."""

    def __init__(self) -> None:
        # There is no `close`: both ends stay open for as long as a late thread might still wake it.
        self._reader, self._writer = socket_pair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)
        self.write_fd = self._writer.fileno()  # for `signal.set_wakeup_fd`

    def fileno(self) -> int:
        return self._reader.fileno()

    def wake(self) -> None:
        with suppress(BlockingIOError):  # the buffer is full of wake-ups already
            self._writer.send(b"\0")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            self._reader.recv(65536)

    def __del__(self) -> None:
        with suppress(OSError, AttributeError):
            self._reader.close()
            self._writer.close()

    def after(self, work: Callable[[], T]) -> Future[T]:
        """Run `work` in a daemon thread, then wake the loop. An executor's thread would delay the exit."""
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except BaseException as error:  # or the future would be awaited for ever
                future.set_exception(error)
            self.wake()

        threading.Thread(target=run, daemon=True).start()
        return future
