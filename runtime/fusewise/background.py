"""Slow work kept away from a loop that must not stall."""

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
    if writer.family in (socket.AF_INET, socket.AF_INET6):  # there TCP holds small writes back
        writer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return reader, writer


class Bell:
    """Wakes a loop out of `select`. Any thread, or a signal handler, may ring it."""

    def __init__(self) -> None:
        # There is no `close`: both ends stay open for as long as a late thread might still ring.
        self._heard, self._rope = socket_pair()
        self._heard.setblocking(False)
        self._rope.setblocking(False)
        self.rope = self._rope.fileno()  # for `signal.set_wakeup_fd`

    def fileno(self) -> int:
        return self._heard.fileno()

    def ring(self) -> None:
        with suppress(BlockingIOError):  # it is full of rings already
            self._rope.send(b"\0")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            self._heard.recv(65536)

    def __del__(self) -> None:
        with suppress(OSError, AttributeError):
            self._heard.close()
            self._rope.close()

    def after(self, work: Callable[[], T]) -> Future[T]:
        """Do `work` in a thread, then ring. Unlike an executor's, the thread never delays the exit."""
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except BaseException as error:  # or the future would be awaited for ever
                future.set_exception(error)
            self.ring()

        threading.Thread(target=run, daemon=True).start()
        return future
