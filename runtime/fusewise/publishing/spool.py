"""The outbox's file: a bounded queue in SQLite."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError
from msgspec.json import decode

FORMAT = 1
PAGE = 1024  # a commit then usually dirties one block of the card, not two
RESERVE = 4 * 2**20  # disk left free, for the write-ahead log and for everyone else
_COLUMNS = "(id INTEGER PRIMARY KEY, topic TEXT, payload BLOB)"
# True for a row that can be sent. Anything else would crash the sender or a subscriber, or make the
# broker hang up.
_VALID = """coalesce(topic IN ('decision', 'event') AND typeof(payload) IN ('blob', 'text')
    AND length(CAST(payload AS BLOB)) BETWEEN 1 AND 60000 AND is_object(CAST(payload AS BLOB)), 0)"""


class QueuedMessage(NamedTuple):
    id: int
    topic: str
    payload: bytes


def _is_object(payload: bytes | None) -> bool:
    try:
        return isinstance(decode(payload or b""), dict)
    except (DecodeError, UnicodeError, RecursionError):
        return False


class Spool:
    """`count` entries with consecutive ids, ending at `last`. Methods raise sqlite3.Error or OSError."""

    def __init__(self, path: Path, limit_bytes: float) -> None:
        self._folder, self._limit = path.parent, limit_bytes
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
        try:
            self._db.create_function("is_object", 1, _is_object)
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            version = self._number("PRAGMA user_version")
            if version > FORMAT:
                raise sqlite3.NotSupportedError("it was written by a later release of fusewise")
            self._db.executescript(
                f"""PRAGMA page_size = {PAGE}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                PRAGMA wal_autocheckpoint = 512; PRAGMA cache_size = 256; PRAGMA secure_delete = OFF;
                CREATE TABLE IF NOT EXISTS letters {_COLUMNS};"""
            )
            if version < FORMAT:
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
            self.count = self._number(f"SELECT count(*) FROM letters WHERE {_VALID}")
            self.damaged = self._number("SELECT count(*) FROM letters") - self.count  # and now set aside
            self.last = self._number("SELECT max(id) FROM letters")
            first = self._number("SELECT min(id) FROM letters")
            if self.damaged or (self.count and not 0 < first == self.last - self.count + 1 < 2**62):
                self._rebuild()
        except sqlite3.Error:
            self._db.close()
            raise

    def read(self, after: int, count: int) -> list[QueuedMessage]:
        query = "SELECT id, topic, CAST(payload AS BLOB) FROM letters WHERE id > ? ORDER BY id LIMIT ?"
        return list(map(QueuedMessage._make, self._db.execute(query, (after, count))))

    def remove(self, up_to: int) -> None:
        with self._db:
            removed = self._db.execute("DELETE FROM letters WHERE id <= ?", (up_to,)).rowcount
        self.count -= removed

    def append(self, entries: Sequence[QueuedMessage]) -> bool:
        """Store all of them durably, or none if the limit or the disk leaves no room."""
        room = self._number("PRAGMA page_count") * PAGE + shutil.disk_usage(self._folder).free - RESERVE
        self._db.execute(f"PRAGMA max_page_count = {max(1, int(min(room, self._limit)) // PAGE)}")
        try:
            with self._db:
                self._db.executemany("INSERT INTO letters VALUES (?, ?, ?)", entries)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            return False
        self.last, self.count = entries[-1].id, self.count + len(entries)
        return True

    def close(self) -> None:
        self._db.close()

    def _rebuild(self) -> None:
        """Move damaged rows to the table `damaged`, and number the rest anew, in one transaction."""
        self._db.executescript(
            f"""BEGIN;
            CREATE TABLE IF NOT EXISTS damaged (topic, payload);
            INSERT INTO damaged SELECT topic, payload FROM letters WHERE NOT {_VALID};
            CREATE TABLE sound {_COLUMNS};
            INSERT INTO sound (topic, payload) SELECT topic, payload FROM letters WHERE {_VALID} ORDER BY id;
            DROP TABLE letters; ALTER TABLE sound RENAME TO letters;
            COMMIT;"""
        )
        self.last = self.count
        with suppress(sqlite3.OperationalError):  # it needs room too, and only gives space back
            self._db.execute("VACUUM")

    def _number(self, query: str) -> int:
        return self._db.execute(query).fetchone()[0] or 0
