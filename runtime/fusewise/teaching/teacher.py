"""Adding, listing and forgetting lessons, whether or not the device is running."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.model.model import Model
from fusewise.publishing.requests import PART_BYTES, TeachBody
from fusewise.teaching.learning import Layer, Learnt, learn, learn_one_more, unusable
from fusewise.teaching.lesson import Lesson, decode
from fusewise.teaching.store import Entry, LessonStore


class Listed(Struct):
    number: int
    time: float | None
    seconds: dict[str, float]  # of each class; rows, where the signal has no rate
    problem: str | None  # why it is not in use


class Report(Struct):
    """The response to a request to teach."""

    change: str | None  # "learnt" or "forgotten"
    lessons: list[Listed]  # those that it is about
    classes: list[Learnt] = []
    warnings: list[str] = []
    learning_s: float | None = None  # the length of a learning period that has begun


class Part(Struct):
    """One chunk of a stored lesson, small enough for an MQTT message."""

    lesson: bytes
    more: bool


def part_of(lesson: bytes, start: int) -> Part:
    return Part(lesson[start : start + PART_BYTES], start + PART_BYTES < len(lesson))


class Teacher(NamedTuple):
    """Carries out requests to teach, against a snapshot of the device's model, lessons and mounting."""

    config: Config
    store: LessonStore
    model: Model
    taught: Layer | None
    turns: Sequence[Array]

    def answer(self, body: TeachBody, lesson: Lesson | None = None) -> tuple[Report, Layer | None]:
        """The `lesson` is the one that the body's label asks for. If this raises, nothing has been learnt."""
        try:
            entries = self.store.entries()
            if body.list:
                return Report(None, list(map(self._listed, entries))), self.taught
            if lesson := lesson or (None if body.lesson is None else decode(body.lesson)):
                return self._add(entries, lesson)
            return self._forget(entries, body)
        except OSError as error:
            raise UserError(
                f"the lessons in {self.store.folder} cannot be changed: {error.strerror}"
            ) from error

    def fetch(self, number: int) -> bytes:
        [entry] = _numbered(self.store.entries(number), number)
        if not entry.lesson:
            raise UserError(f"lesson {number} cannot be read")
        return entry.lesson.encode()

    def _add(self, entries: list[Entry], lesson: Lesson) -> tuple[Report, Layer]:
        lessons = [*(entry.lesson for entry in entries if entry.lesson), lesson]
        taught, outcome = learn_one_more(self.config, self.model, lessons, self.turns, self.taught)
        return Report("learnt", [self._listed(self.store.add(lesson))], *outcome), taught

    def _forget(self, entries: list[Entry], body: TeachBody) -> tuple[Report, Layer | None]:
        if body.undo and not entries:
            raise UserError("there is no lesson to undo")
        gone = (
            entries[-1:] if body.undo else entries if body.forget is True else _numbered(entries, body.forget)
        )
        if not gone:
            return Report(None, []), None
        left = [entry.lesson for entry in entries if entry.lesson and entry not in gone]
        taught = learn(self.config, self.model, left, self.turns)
        self.store.remove(gone)
        return Report("forgotten", list(map(self._listed, gone))), taught

    def _listed(self, entry: Entry) -> Listed:
        lesson, rows = entry.lesson, Counter[str]()
        for stretch in lesson.stretches if lesson else ():
            rows[stretch.label] += len(stretch)
        rate_hz = (lesson and lesson.shape.rate_hz) or 1
        seconds = {label: round(count / rate_hz, 1) for label, count in rows.items()}
        problem = unusable(self.config, self.model, lesson)
        return Listed(entry.number, lesson.time if lesson else None, seconds, problem)


def _numbered(entries: list[Entry], number: int) -> list[Entry]:
    if not (found := [entry for entry in entries if entry.number == number]):
        raise UserError(f"there is no lesson {number}; `fusewise teach CONFIG --list` shows them")
    return found[:1]
