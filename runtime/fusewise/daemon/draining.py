"""Emptying the ports during slow work, such as the search for a board's turn on a slow processor."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fusewise.sources.reader import Reader

HAS_TIMER = hasattr(signal, "SIGALRM")
SHORTEST_S, LONGEST_S = 0.005, 0.05  # of a slice of work
MOST_BYTES = 16_000  # that wait for one source; beyond that, a sender that is too fast must be held up


class Drainer:
    """A timer's signal cuts the work into slices. Python runs its handler between two steps of the main
    thread, so nothing needs a lock. Windows has no such timer, and there each port has a thread."""

    def __init__(self, readers: Sequence[Reader]) -> None:
        self._readers, self._armed = readers, False
        if HAS_TIMER:
            signal.signal(signal.SIGALRM, self._drain)

    @contextmanager
    def slices(self, seconds: float) -> Iterator[None]:
        """The work inside must not touch the readers."""
        self._armed = True
        _set_timer(min(max(seconds, SHORTEST_S), LONGEST_S))
        try:
            yield
        finally:
            self._armed = False
            _set_timer(0)

    def _drain(self, *_: object) -> None:
        if self._armed:
            self._armed = False  # or the next signal could interrupt this handler
            for reader in self._readers:
                if reader.waiting < MOST_BYTES:
                    reader.collect()
            self._armed = True


def _set_timer(seconds: float) -> None:
    if HAS_TIMER:
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
