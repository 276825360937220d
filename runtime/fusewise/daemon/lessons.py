"""The lessons of a running device."""

import hashlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from fusewise.adaptation.orientation import IDENTITY
from fusewise.base.files import write_whole
from fusewise.daemon.circumstances import Circumstances
from fusewise.daemon.clips import Clips
from fusewise.daemon.jobs import Jobs
from fusewise.daemon.period import LearningPeriod
from fusewise.errors import UserError
from fusewise.messages import NORMAL, Health, Message, Taught
from fusewise.model.model import Model
from fusewise.pipeline import Pipeline
from fusewise.publishing.requests import TeachBody
from fusewise.teaching.learning import Layer, recall
from fusewise.teaching.lesson import MAX_BYTES, Lesson, checked_label, make_lesson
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
        self._circumstances = Circumstances(pipeline.config)
        self._period: LearningPeriod | None = None
        self._learnt = self._store.folder / "period.done"
        self._upload = "", bytearray()  # the digest of a lesson that is on its way, and its parts so far

    def recall(self, model: Model) -> Layer | None:
        """All that has been taught, here or before `deploy`, for this model. Any thread may ask."""
        pipeline, config = self._pipeline, self._pipeline.config
        same = model.digest == pipeline.model.digest
        turns = pipeline.turns if same else [IDENTITY] * len(model.manifest.boards)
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
        normal = bool(self._pipeline.model.manifest.normal)
        if body.next:
            if not normal or checked_label(body.label or "", [NORMAL]) != NORMAL:
                raise UserError(
                    f"a learning period is for the label {NORMAL} and a bundle from `train --normal`"
                )
            self._begin_period(body.next)
            return respond(Report(None, [], learning_s=body.next), None)
        if self._period and (body.undo or body.forget is True):
            self._end_period()
            if body.undo:
                return respond(Report(None, [], warnings=["The learning period is called off."]), None)
        clips = [] if body.label is None else self._clips.to_teach(body, time.monotonic(), normal)
        return self._submit(body, clips, respond)

    def start(self) -> None:
        """With each bundle. A machine that has never had the learning period of its config begins it."""
        pipeline, seconds = self._pipeline, self._pipeline.config.anomaly.learn_s
        if not pipeline.model.manifest.normal:
            self._period = None
            pipeline.set_learning(False)
        elif seconds and not (pipeline.learning or self._learnt.exists()):
            self._begin_period(seconds)

    def watch(self, messages: Sequence[Message]) -> None:
        """Follow what the device says."""
        for health in (each for each in messages if isinstance(each, Health)):
            self._circumstances.note(health, self._pipeline.turns, self._clips.history.end)
        if not (period := self._period) or not period.watch(messages, time.monotonic()):
            return

        def finished(_: object, error: str | None) -> None:
            self._end_period()
            if error:
                self._report(f"nothing was learnt from the learning period: {error}")

        self._period = None
        if period.clips:
            self._submit(TeachBody(label=NORMAL), period.clips, finished)
        else:
            finished(None, "no window came")

    def _begin_period(self, seconds: float) -> None:
        self._period = LearningPeriod(self._pipeline.config, self._clips.history, seconds, time.monotonic())
        self._pipeline.set_learning(True)

    def _end_period(self) -> None:
        """It is marked as done for good, or a restart after years of wear would learn that wear."""
        self._period = None
        self._pipeline.set_learning(False)
        try:
            write_whole(self._learnt, b"")
        except OSError as error:
            self._report(f"the end of the learning period cannot be kept: {error.strerror}")

    def _submit(self, body: TeachBody, clips: Sequence[Clip], respond: Respond) -> None:
        lesson = None if body.label is None else self._lesson(body.label, clips)

        def finish(done: Future[tuple[Report, Layer | None]]) -> None:
            if error := done.exception():
                return respond(None, str(error))
            report, taught = done.result()
            if report.change:
                self._clips.doubtful.discard(clips)
                self._apply(report, taught, clips)
            return respond(report, None)

        self._jobs.add(lambda: self._teacher().answer(body, lesson), finish)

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
        return Teacher(pipeline.config, self._store, pipeline.model, pipeline.taught, pipeline.turns)

    def _lesson(self, label: str, clips: Sequence[Clip]) -> Lesson:
        pipeline = self._pipeline
        label = checked_label(label, pipeline.classes)
        stretches = [self._circumstances.stretch(label, pipeline.boot, clip) for clip in clips]
        return make_lesson(pipeline.config, stretches, bool(pipeline.model.manifest.normal))

    def _apply(self, report: Report, taught: Layer | None, clips: Sequence[Clip]) -> None:
        """A lesson from before the boards were turned, as a recording may be, does not undo a known turn."""
        pipeline, now = self._pipeline, time.monotonic()
        unturned = all(turn is IDENTITY for turn in pipeline.turns)
        current = self._circumstances.mounted_as_now(clips[-1]) if clips else unturned
        messages = pipeline.teach(taught, report.change == "learnt" and current, now)
        numbers = [each.number for each in report.lessons]
        labels = list(dict.fromkeys(label for each in report.lessons for label in each.seconds))
        head = pipeline.boot, pipeline.seq, pipeline.state(now).time
        event = Taught(*head, report.change or "", numbers, labels, report.warnings)
        self._announce([event, *messages, *pipeline.restate(now)])
