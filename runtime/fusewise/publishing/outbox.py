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

SAVE_AFTER_S = 0.5
LATE_S = 10.0  # an event that has waited longer is marked, so that automations can pass it over
MEMORY_LIMIT = 20_000  # entries kept while the disk cannot be written
BATCH = 200  # entries in a commit; the smallest outbox holds more


class Outbox:
    """One queue with consecutive ids. Its older part is in the spool, its newer part in `_memory`."""

    def __init__(self, path: Path, limit_bytes: float, report: Callable[[str], None]) -> None:
        self._path, self._limit, self._report = path, limit_bytes, report
        self._spool: Spool | None = None
        # Each with the time at which it must be saved.
        self._memory: deque[tuple[float, QueuedMessage]] = deque()
        self._last = 0  # the newest id
        self._settled = 0  # everything up to this id has been acknowledged or dropped
        self._late = 0  # the newest id that has had to be saved
        self._tidy_at = self._retry_at = 0.0
        self._events: deque[tuple[float, int]] = deque()  # the recent ones: when each turns late, and its id
        self.dropped = 0
        if path.exists():
            try:
                self._spool = Spool(path, limit_bytes)
                self._last = self._late = self._spool.last
                self._settled = self._last - self._spool.count
                if damaged := self._spool.damaged:
                    self.dropped = damaged
                    report(
                        f"{damaged} damaged messages in the outbox {path} were set aside; the rest are sent"
                    )
            except (sqlite3.Error, OSError) as error:
                self._failed(error)

    def __len__(self) -> int:
        return self._last - self._settled

    @property
    def overdue(self) -> int:
        """The number unacknowledged; zero unless one has waited long enough to be saved to disk."""
        return len(self) if self._settled < self._late else 0

    def add(self, topic: str, payload: bytes, now: float) -> None:
        self._last += 1
        self._memory.append((now + SAVE_AFTER_S, QueuedMessage(self._last, topic, payload)))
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
        """The oldest entries that are still unacknowledged and have an id above `after`."""
        after = max(after, self._settled)
        if self._spool and after < self._saved:
            try:
                return self._spool.read(after, count)
            except sqlite3.Error as error:
                self._failed(error)
                self._drop(self._saved)
                return self.read(after, count)
        start = after - self._saved
        return [entry for _, entry in islice(self._memory, start, start + count)]

    def settle(self, up_to: int) -> None:
        self._settled = max(self._settled, up_to)
        while self._memory and self._memory[0][1].id <= up_to:
            self._memory.popleft()

    def due(self) -> float:
        """When `save` next has work."""
        removable = self._spool and self._spool.count and self._spool.last - self._spool.count < self._settled
        return max(self._retry_at, min(self._memory_due, self._tidy_at if removable else math.inf))

    def save(self, now: float) -> None:
        """Bring the disk up to date, if it is time."""
        if now < self.due():
            return
        self._tidy_at = now + SAVE_AFTER_S
        try:
            if self._spool:
                self._spool.remove(self._settled)
            if now >= self._memory_due:
                self._late = self._last
                self._spill(self._spool or self._open())
        except (sqlite3.Error, OSError) as error:
            self._retry_at = now + SAVE_AFTER_S
            self._failed(error)
            if len(self._memory) > MEMORY_LIMIT:
                self._drop(self._last - MEMORY_LIMIT)

    def close(self) -> None:
        self.save(sys.float_info.max)
        if self._spool:
            self._spool.close()

    @property
    def _saved(self) -> int:
        return self._last - len(self._memory)

    @property
    def _memory_due(self) -> float:
        return self._memory[0][0] if self._memory else math.inf

    def _age_events(self, now: float) -> None:
        while self._events and self._events[0][0] < now:
            self._events.popleft()

    def _spill(self, spool: Spool) -> None:
        while self._memory:
            entries = [entry for _, entry in islice(self._memory, BATCH)]
            if spool.append(entries):
                for _ in entries:
                    self._memory.popleft()
            elif spool.count:
                self._drop(self._settled + math.ceil(spool.count / 50))
                spool.remove(self._settled)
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
        self.dropped += up_to - self._settled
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
