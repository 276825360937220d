"""One source, kept open for as long as it can be."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from fusewise.base.wakeup import Wakeup
from fusewise.errors import UserError
from fusewise.sources import Port
from fusewise.sources.reader import Reader

log = logging.getLogger(__name__)

RETRY_S = 0.5


class Feed(Reader):
    def __init__(self, name: str, open_port: Callable[[], Port], wakeup: Wakeup) -> None:
        self.name, self._open, self._wakeup = name, open_port, wakeup
        super().__init__()
        self.newly_lost = False  # it has ended or failed; the daemon clears this once it has published that
        self._retry_at = math.inf
        self._opening: Future[Port] | None = wakeup.after(open_port)

    def await_first_attempt(self, seconds: float) -> None:
        """Raise if the first attempt to open shows a mistake in the config. Later failures are retried."""
        assert self._opening
        if wait([self._opening], seconds).done and isinstance(error := self._opening.exception(), UserError):
            raise error

    def tend(self, now: float) -> bool:
        """Start or finish an attempt to open the port. True when it has just been opened."""
        if now >= self._retry_at:
            self._opening, self._retry_at = self._wakeup.after(self._open), math.inf
        elif self._opening and self._opening.done():
            opening, self._opening = self._opening, None
            try:
                self.port = opening.result()
            except (OSError, UserError) as error:
                self.fail(error)
            else:
                log.info("Reading %s", self.name)
                return True
        return False

    def fail(self, error: Exception) -> None:
        """The drainer's signal may call this in the middle of anything, so it must not log or take a lock."""
        super().fail(error)
        self.newly_lost = True
        if self.problem:
            self._retry_at = time.monotonic() + RETRY_S
