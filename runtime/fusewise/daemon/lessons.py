"""The lessons of a running device."""

import hashlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

import numpy as np

from fusewise.adaptation.orientation import IDENTITY
from fusewise.adaptation.taught import TaughtModel
from fusewise.daemon.clips import Clips
from fusewise.daemon.jobs import Jobs
from fusewise.errors import UserError
from fusewise.messages import Message, Taught
from fusewise.model.choices import FROZEN, WRONG_UNIT
from fusewise.model.model import Model
from fusewise.pipeline import Pipeline
from fusewise.publishing.requests import TeachBody
from fusewise.teaching.learning import recall
from fusewise.teaching.lesson import MAX_BYTES, Lesson, Stretch, checked_label, make_lesson
from fusewise.teaching.store import LessonStore, shipped
from fusewise.teaching.teacher import Report, Teacher, part_of
from fusewise.windows.history import Clip

MAX_WAITING = 20  # requests

Respond = Callable[[object, str | None], None]  # takes the data, or an error


class Lessons:
    """They are learnt and written by `jobs`, and take effect between two windows."""

    def __init__(
        self,
        pipeline: Pipeline,
        folder: Path,
        clips: Clips,
        jobs: Jobs,
        report: Callable[[str], None],
        announce: Callable[[list[Message]], None],
    ) -> None:
        self._pipeline, self._clips, self._jobs = pipeline, clips, jobs
        self._report, self._announce = report, announce
        self._store = LessonStore.of(pipeline.config, folder)
        self._upload = "", bytearray()  # the digest of a lesson that is on its way, and its parts so far

    def recall(self, model: Model) -> TaughtModel | None:
        """All that has been taught, here or before `deploy`, for this model. Any thread may ask."""
        pipeline, config = self._pipeline, self._pipeline.config
        same = model.digest == pipeline.model.digest
        turns = pipeline.mounting.turns if same else [IDENTITY] * len(model.manifest.boards)
        for other in (shipped(config), LessonStore.of(config)):
            try:
                self._store.adopt(other)
            except (OSError, UserError) as error:
                self._report(f"the lessons in {other.folder} were not taken over: {error}")
        return recall(config, model, self._store.entries(), turns, self._report)

    def teach(self, body: TeachBody, respond: Respond) -> None:
        """The signal is taken now, however long the lesson waits for its turn."""
        self._check_room()
        if body.lesson is not None and body.digest:
            body.lesson = self._joined(body.digest, body.start, body.lesson)
            if body.lesson is None:
                return respond(Report(None, []), None)
        clips = [] if body.label is None else self._clips.to_teach(body, time.monotonic())
        lesson = None if body.label is None else self._lesson(body.label, clips)

        def finish(done: Future[tuple[Report, TaughtModel | None]]) -> None:
            if error := done.exception():
                return respond(None, str(error))
            report, taught = done.result()
            if report.change:
                self._clips.doubtful.discard(clips)
                self._apply(report, taught, live=bool(lesson))
            return respond(report, None)

        self._jobs.add(lambda: self._teacher().answer(body, lesson), finish)
        return None

    def fetch(self, number: int, start: int, respond: Respond) -> None:
        def finish(done: Future[bytes]) -> None:
            error = done.exception()
            respond(None if error else part_of(done.result(), start), str(error) if error else None)

        self._check_room()
        self._jobs.add(lambda: self._teacher().fetch(number), finish)

    def _joined(self, digest: str, start: int, part: bytes) -> bytes | None:
        """A lesson that comes in parts, once it is whole."""
        if start == 0:
            self._upload = digest, bytearray()
        expected, received = self._upload
        if (digest, start) != (expected, len(received)) or start > MAX_BYTES:
            raise UserError("the lesson's parts came out of order, as when two are sent at once; try again")
        received += part
        if hashlib.sha256(received).hexdigest() != digest:
            return None
        self._upload = "", bytearray()
        return bytes(received)

    def _check_room(self) -> None:
        if len(self._jobs) >= MAX_WAITING:
            raise UserError(f"{MAX_WAITING} requests are waiting already; try again in a moment")

    def _teacher(self) -> Teacher:
        pipeline = self._pipeline
        return Teacher(pipeline.config, self._store, pipeline.model, pipeline.taught, pipeline.mounting.turns)

    def _lesson(self, label: str, clips: Sequence[Clip]) -> Lesson:
        """A sensor that gives numbers but no signal is blanked, or its fault would be learnt."""
        pipeline, signal = self._pipeline, self._pipeline.config.signal
        conditions = list(pipeline.health(time.monotonic()).sensors.values())
        dead = np.isin(conditions, (FROZEN, WRONG_UNIT))[signal.owners]
        label = checked_label(label, pipeline.classes)
        stretches = [
            Stretch.of(label, pipeline.boot, clip.start, np.where(dead, np.nan, clip.rows), clip.baselines)
            for clip in clips
        ]
        return make_lesson(pipeline.config, stretches, pipeline.mounting.turns)

    def _apply(self, report: Report, taught: TaughtModel | None, live: bool) -> None:
        """A recording may have been made before the boards were turned, so it does not undo a known turn."""
        pipeline, now = self._pipeline, time.monotonic()
        unturned = all(turn is IDENTITY for turn in pipeline.mounting.turns)
        messages = pipeline.teach(taught, report.change == "learnt" and (live or unturned), now)
        numbers = [each.number for each in report.lessons]
        labels = list(dict.fromkeys(label for each in report.lessons for label in each.seconds))
        head = pipeline.boot, pipeline.seq, pipeline.state(now).time
        event = Taught(*head, report.change or "", numbers, labels, report.warnings)
        self._announce([event, *messages, *pipeline.restate(now)])
