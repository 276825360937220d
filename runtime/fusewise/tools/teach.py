"""`fusewise teach`: the device's lessons wherever it is, and reports in words."""

import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from fusewise.adaptation.orientation import IDENTITY
from fusewise.config import Config
from fusewise.config.names import RECORDED_TIME
from fusewise.daemon.lock import exclusive
from fusewise.errors import UserError
from fusewise.model.loading import load_model
from fusewise.publishing.requests import PART_BYTES, Body, ClipBody, Request, TeachBody
from fusewise.recordings.writing import csv_lines, sample_lines
from fusewise.teaching.learning import recall
from fusewise.teaching.lesson import Lesson, decode
from fusewise.teaching.store import LessonStore
from fusewise.teaching.teacher import Listed, Part, Report, Teacher, part_of
from fusewise.tools.requesting import Device, NotRunning, running
from fusewise.windows.windower import Windower

log = logging.getLogger(__name__)


@contextmanager
def reach(config: Config, state: Path | None, remote: bool) -> Iterator[Device]:
    """The running device, or else the lessons that it will start with."""
    with ExitStack() as stack:
        try:
            device = stack.enter_context(running(config, state, "teach", remote))
        except NotRunning as reason:
            if remote and config.mqtt and "teach" in config.mqtt.requests:
                log.warning("%s. So this is about the lessons here, which `deploy` adds to its own", reason)
            model = load_model(config)
            stack.enter_context(exclusive(state or config.state_folder, config.name))
            store, turns = LessonStore.of(config, state), [IDENTITY] * len(model.manifest.boards)
            teacher = Teacher(config, store, model, recall(config, model, store.entries(), turns), turns)
            device = Device(f"in {store.folder}", partial(_answer, teacher), running=False)
        yield device


def _answer(teacher: Teacher, action: str, body: Body) -> bytes:
    if isinstance(body, TeachBody):
        return Request(action).response(teacher.answer(body)[0])
    assert isinstance(body, ClipBody) and body.lesson is not None
    return Request(action).response(part_of(teacher.fetch(body.lesson), body.start or 0))


def send(device: Device, lesson: bytes) -> Report:
    """To a running device it goes in parts that any broker takes."""
    size, digest = PART_BYTES if device.running else len(lesson), hashlib.sha256(lesson).hexdigest()
    for start in range(0, len(lesson), size):
        report = device.ask(
            "teach", TeachBody(lesson=lesson[start : start + size], digest=digest, start=start), Report
        )
    return report


def _fetch(device: Device, number: int) -> bytes:
    data, more = b"", True
    while more:
        part = device.ask("clip", ClipBody(lesson=number, start=len(data)), Part)
        data, more = data + part.lesson, part.more
    return data


def words(report: Report, unit: str) -> Iterator[str]:
    """`unit` is that of a lesson's length."""
    for each in report.lessons:
        yield f"Lesson {each.number}{' ' + report.change if report.change else ''}: {_described(each, unit)}"
    if report.learning_s:
        yield f"All that happens in the next {report.learning_s:g} s is learnt as normal."
    elif not report.lessons:
        yield "There are no lessons."
    for own in (each for each in report.classes if each.before):
        before, after = (
            ", ".join(f"{n} {name}" for name, n in said.items()) for said in (own.before, own.after)
        )
        yield f"  {own.label}{' (a new class)' * own.new}: its windows were {before}; now {after}"


def _described(each: Listed, unit: str) -> str:
    parts = [", ".join(f"{label} {length:g} {unit}" for label, length in each.seconds.items())]
    parts += [time.strftime("taught %Y-%m-%d %H:%M", time.localtime(each.time))] if each.time else []
    return "; ".join(filter(None, [*parts, each.problem and f"not in use, since {each.problem}"]))


def pull(device: Device, config: Config, folder: Path) -> Iterator[Path]:
    """Write each lesson as recordings. One that was pulled before is left as it is."""
    for each in device.ask("teach", TeachBody(list=True), Report).lessons:
        if not each.seconds:
            log.warning("Lesson %d is left out, since %s", each.number, each.problem)
            continue
        data = _fetch(device, each.number)
        for index, text in enumerate(_recordings(decode(data), config.window_samples), 1):
            path = folder / f"lesson-{hashlib.sha256(data).hexdigest()[:8]}-{index}.csv"
            try:
                if not path.exists():
                    folder.mkdir(parents=True, exist_ok=True)
                    path.with_suffix(".partial").write_bytes(text.encode())
                    yield path.with_suffix(".partial").replace(path)
            except OSError as error:
                raise UserError(f"{folder}: {error.strerror}; choose another folder with --output") from error


def _recordings(lesson: Lesson, window: int) -> Iterator[str]:
    """A gas channel's baseline starts at its first readings, so unlabelled rows at that level come first."""
    shape, group = lesson.shape, time.strftime("taught-%Y-%m-%d", time.localtime(lesson.time))
    header = csv_lines([[RECORDED_TIME, *(name for name, _ in shape.channels), "label", "group"]])
    width, period = len(shape.channels), 1 / (shape.rate_hz or 1)
    for stretch in lesson.stretches:
        table = stretch.table
        lead = np.repeat(
            table[:1, :width], max(1, window // Windower.UPDATES) * bool(shape.baselined), axis=0
        )
        lead[:, list(shape.baselined)] = table[0, width:]
        rows = sample_lines(table[:, :width], len(lead), period, [stretch.label, group])
        yield header + sample_lines(lead, 0, period, ["", group]) + rows
