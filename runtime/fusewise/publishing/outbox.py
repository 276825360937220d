"""Messages that the broker has yet to acknowledge: in memory at first, on disk if it takes too long."""

import math
import sqlite3
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from fusewise.messages import Event
from fusewise.publishing.spool import QueuedMessage, Spool

PATIENCE_S = 0.5
LATE_S = 10.0  # an event that has waited longer is marked, so that automations can pass it over
MEMORY_LIMIT = 20_000  # entries kept while the disk cannot be written
BATCH = 200  # entries in a commit; the smallest outbox holds more


class Outbox:
    """One queue with consecutive ids. Its older part is in the spool, its newer part in `_fresh`."""

    def __init__(self, path: Path, limit_bytes: float, report: Callable[[str], None]) -> None:
        self._path, self._limit, self._report = path, limit_bytes, report
        self._spool: Spool | None = None
        self._fresh: deque[tuple[float, QueuedMessage]] = (
            deque()
        )  # each with the time at which it must be saved
        self._last = 0  # the newest id
        self._gone = 0  # everything up to this id has been acknowledged or dropped
        self._late = 0  # the newest id that has had to be saved
        self._tidy_at = self._retry_at = 0.0
        self._events: deque[tuple[float, int]] = deque()  # the recent ones: when each turns late, and its id
        self.dropped = 0
        if path.exists():
            try:
                self._spool = Spool(path, limit_bytes)
                self._last = self._late = self._spool.last
                self._gone = self._last - self._spool.count
                if damaged := self._spool.damaged:
                    self.dropped = damaged
                    report(
                        f"{damaged} damaged messages in the outbox {path} were set aside; the rest are sent"
                    )
            except (sqlite3.Error, OSError) as error:
                self._failed(error)

    def __len__(self) -> int:
        return self._last - self._gone

    @property
    def overdue(self) -> int:
        """How many are owed, once that is more than the moment's wait for an acknowledgement."""
        return len(self) if self._gone < self._late else 0

    def add(self, topic: str, payload: bytes, now: float) -> None:
        self._last += 1
        self._fresh.append((now + PATIENCE_S, QueuedMessage(self._last, topic, payload)))
        if topic == Event.topic:
            self._age_events(now)
            self._events.append((now + LATE_S, self._last))

    def outgoing(self, entry: QueuedMessage, now: float) -> bytes:
        """An entry's payload as it is sent now."""
        if entry.topic != Event.topic:
            return entry.payload
        self._age_events(now)
        timely = self._events and entry.id >= self._events[0][1]
        return entry.payload if timely else entry.payload.removesuffix(b"}") + b',"late":true}'

    def read(self, after: int, count: int) -> list[QueuedMessage]:
        """The oldest entries that are still owed and have an id above `after`."""
        after = max(after, self._gone)
        if self._spool and after < self._saved:
            try:
                return self._spool.read(after, count)
            except sqlite3.Error as error:
                self._failed(error)
                self._drop(self._saved)
                return self.read(after, count)
        start = after - self._saved
        return [entry for _, entry in islice(self._fresh, start, start + count)]

    def settle(self, up_to: int) -> None:
        self._gone = max(self._gone, up_to)
        while self._fresh and self._fresh[0][1].id <= up_to:
            self._fresh.popleft()

    def due(self) -> float:
        """When `save` next has work."""
        spent = self._spool and self._spool.count and self._spool.last - self._spool.count < self._gone
        return max(self._retry_at, min(self._fresh_due, self._tidy_at if spent else math.inf))

    def save(self, now: float) -> None:
        """Bring the disk up to date, if it is time."""
        if now < self.due():
            return
        self._tidy_at = now + PATIENCE_S
        try:
            if self._spool:
                self._spool.remove(self._gone)
            if now >= self._fresh_due:
                self._late = self._last
                self._spill(self._spool or self._open())
        except (sqlite3.Error, OSError) as error:
            self._retry_at = now + PATIENCE_S
            self._failed(error)
            if len(self._fresh) > MEMORY_LIMIT:
                self._drop(self._last - MEMORY_LIMIT)

    def close(self) -> None:
        self.save(sys.float_info.max)
        if self._spool:
            self._spool.close()

    @property
    def _saved(self) -> int:
        return self._last - len(self._fresh)

    @property
    def _fresh_due(self) -> float:
        return self._fresh[0][0] if self._fresh else math.inf

    def _age_events(self, now: float) -> None:
        while self._events and self._events[0][0] < now:
            self._events.popleft()

    def _spill(self, spool: Spool) -> None:
        while self._fresh:
            entries = [entry for _, entry in islice(self._fresh, BATCH)]
            if spool.append(entries):
                for _ in entries:
                    self._fresh.popleft()
            elif spool.count:
                self._drop(self._gone + math.ceil(spool.count / 50))
                spool.remove(self._gone)
                self._report(f"the outbox {self._path} or its disk is full; dropping the oldest messages")
            else:
                raise OSError("the disk is full")

    def _open(self) -> Spool:
        spool = Spool(self._path, self._limit)
        if spool.count:  # an earlier run's entries, which could not be opened when this one began
            spool.close()
            raise OSError("it holds another run's messages, which the next start will send")
        self._spool = spool
        return spool

    def _drop(self, up_to: int) -> None:
        self.dropped += up_to - self._gone
        self.settle(up_to)

    def _failed(self, error: Exception) -> None:
        if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            self._set_aside()
            self._report(f"the outbox {self._path} was damaged ({error}); a new one has been started")
        else:
            self._report(
                f"cannot use the outbox {self._path} ({error}); "
                f"keeping the newest {MEMORY_LIMIT} messages in memory and dropping older ones"
            )

    def _set_aside(self) -> None:
        if self._spool:
            self._spool.close()
            self._spool = None
        self._drop(self._saved)
        with suppress(OSError):
            self._path.replace(f"{self._path}.damaged")
            Path(f"{self._path}-wal").replace(f"{self._path}.damaged-wal")
