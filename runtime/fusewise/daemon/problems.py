"""Errors that the daemon reports and survives."""

import logging
import threading
import time

log = logging.getLogger(__name__)

QUIET_S = 60.0


class ProblemLog:
    """Logs each problem at most once a minute, and keeps the last for `health`. Safe from any thread."""

    def __init__(self) -> None:
        self.last: str | None = None
        self._logged: dict[str, float] = {}
        self._lock = threading.Lock()

    def report(self, problem: str, again: bool = False) -> None:
        now = time.monotonic()
        with self._lock:
            self._logged = {text: when for text, when in self._logged.items() if now - when < QUIET_S}
            if problem in self._logged and not again:
                return
            self._logged[problem], self.last = now, problem
        log.warning("%s", problem[0].upper() + problem[1:])
