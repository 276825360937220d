"""A device's lessons on disk: a file for each, so that an interruption harms no other."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fusewise.base.files import sync_folder, write_whole
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.teaching.lesson import MAX_BYTES, MAX_LESSONS, Lesson, decode

NAME = re.compile(r"(\d+)-([0-9a-f]{16})\.lesson")  # its number, and the start of its SHA-256
ADOPTED = "adopted.txt"  # the digests of lessons that were copied in, so that none returns once forgotten


class Entry(NamedTuple):
    number: int
    path: Path
    lesson: Lesson | None  # None if it cannot be read


class LessonStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def of(cls, config: Config, state: Path | None = None) -> "LessonStore":
        return cls((state or config.state_folder) / f"{config.name}.lessons")

    def files(self) -> list[tuple[int, Path]]:
        """Each lesson's number and file, the oldest first."""
        found = ((NAME.fullmatch(path.name), path) for path in self.folder.glob("*.lesson"))
        return sorted((int(name[1]), path) for name, path in found if name)

    def entries(self, only: int | None = None) -> list[Entry]:
        return [Entry(number, path, _read(path)) for number, path in self.files() if only in (None, number)]

    def add(self, lesson: Lesson) -> Entry:
        """Store a lesson. It is flushed to disk before this returns."""
        data, files = lesson.encode(), self.files()
        if len(files) >= MAX_LESSONS or len(data) + sum(path.stat().st_size for _, path in files) > MAX_BYTES:
            raise UserError(
                f"a device keeps at most {MAX_LESSONS} lessons and {MAX_BYTES / 1e6:g} MB. Make room with "
                "`teach --forget`; `teach --pull` first saves them as recordings for `train`"
            )
        number = files[-1][0] + 1 if files else 1
        write_whole(path := self.folder / f"{number:04}-{_digest(data)}.lesson", data)
        return Entry(number, path, lesson)

    def remove(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            entry.path.unlink()
        sync_folder(self.folder)

    def adopt(self, other: "LessonStore") -> None:
        """Copy in those of its lessons that have never been here."""
        if not other.files() or other.folder.resolve() == self.folder.resolve():
            return
        record = self.folder / ADOPTED
        seen = record.read_text(errors="replace").split() if record.exists() else []
        for _, path, lesson in other.entries():
            if lesson and (digest := _stated_digest(path)) not in seen:
                if digest not in (_stated_digest(own) for _, own in self.files()):
                    self.add(lesson)
                seen.append(digest)
                write_whole(record, "\n".join(seen).encode())


def shipped(config: Config) -> LessonStore:
    """The lessons that `deploy` sent with the bundle."""
    return LessonStore(config.bundle.with_suffix(".lessons"))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _stated_digest(path: Path) -> str:
    return path.stem.partition("-")[2]


def _read(path: Path) -> Lesson | None:
    try:
        data = path.read_bytes()
        return decode(data) if _digest(data) == _stated_digest(path) else None
    except (OSError, UserError):
        return None
