"""Slow work kept away from a loop that must not stall."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


class Bell:
    """Wakes a loop out of `select`. Any thread, or a signal handler, may ring it."""

    def __init__(self) -> None:
        heard, self.rope = os.pipe()
        os.set_blocking(heard, False)
        os.set_blocking(self.rope, False)
        # As file objects, both ends stay open for as long as a late thread might still ring.
        self._heard, self._rope = os.fdopen(heard, "rb", 0), os.fdopen(self.rope, "wb", 0)

    def fileno(self) -> int:
        return self._heard.fileno()

    def ring(self) -> None:
        self._rope.write(b"\0")

    def clear(self) -> None:
        self._heard.read(65536)

    def __del__(self) -> None:
        with suppress(OSError):
            self._heard.close()
            self._rope.close()

    def after(self, work: Callable[[], T]) -> Future[T]:
        """Do `work` in a thread, then ring. Unlike an executor's, the thread never delays the exit."""
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            self.ring()

        threading.Thread(target=run, daemon=True).start()
        return future
