"""Slow work that changes the model, done off the loop and one job at a time."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from fusewise.base.wakeup import Wakeup
from fusewise.model.memory import trim

T = TypeVar("T")


class Jobs:
    def __init__(self, wakeup: Wakeup) -> None:
        self._wakeup = wakeup
        self._queue: deque[tuple[Callable[[], Any], Callable[[Future[Any]], None]]] = deque()
        self._running: Future[Any] | None = None

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, work: Callable[[], T], finish: Callable[[Future[T]], None]) -> None:
        """`work` starts once the jobs before it have finished. `finish` is called by `tend`."""
        self._queue.append((work, finish))

    def tend(self) -> None:
        if self._running and self._running.done():
            done, self._running = self._running, None
            self._queue.popleft()[1](done)
            trim()
        if self._queue and not self._running:
            self._running = self._wakeup.after(self._queue[0][0])
