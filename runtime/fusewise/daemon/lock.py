"""One daemon at a time for a device's name and state folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from fusewise.errors import UserError


@contextmanager
def exclusive(folder: Path, name: str) -> Iterator[None]:
    """SQLite's file lock works on every system, and ends with the process, however that ends."""
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = stack.enter_context(closing(sqlite3.connect(folder / f"{name}.lock", timeout=0.2)))
            lock.executescript("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")
        except (OSError, sqlite3.Error) as error:  # a folder that cannot be written is reported elsewhere
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise UserError(
                    f"{name} is already running, with its state in {folder}. "
                    "Stop that one first, or give this one another name"
                ) from None
        yield
