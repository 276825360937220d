"""`fusewise teach`: the device's lessons wherever it is, and reports in words."""

import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from fusewise.adaptation.orientation import IDENTITY
from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.config.names import RECORDED_TIME
from fusewise.daemon.lock import exclusive
from fusewise.errors import UserError
from fusewise.model.loading import load_model
from fusewise.publishing.requests import PART_BYTES, Body, ClipBody, Request, TeachBody
from fusewise.recordings.labels import identity
from fusewise.recordings.writing import csv_lines, sample_lines
from fusewise.teaching.examples import by_origin
from fusewise.teaching.learning import recall
from fusewise.teaching.lesson import Lesson, Shape, Stretch, decode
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
    """Send a lesson. To a running device it goes in parts small enough for any broker."""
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
    elif not (report.lessons or report.warnings):  # calling off a learning period gives only a warning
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
    fetched = list(_fit_for_training(device, config))
    for at, (digest, lesson) in enumerate(fetched):
        later = by_origin([each for _, each in fetched[at + 1 :]])
        for index, stretch in enumerate(lesson.stretches, 1):
            path, standing = (
                folder / f"lesson-{digest}-{index}.csv",
                _standing(stretch, later[stretch.origin]),
            )
            data = _recording(lesson, stretch, standing, config.window_samples).encode()
            try:
                if not path.exists() and standing.any():
                    folder.mkdir(parents=True, exist_ok=True)
                    path.with_suffix(".partial").write_bytes(data)
                    yield path.with_suffix(".partial").replace(path)
                elif path.exists() and not standing.all() and path.read_bytes() != data:
                    log.warning(
                        "%s has a label that a later lesson replaced. Delete it, and pull again", path
                    )
            except OSError as error:
                raise UserError(f"{folder}: {error.strerror}; choose another folder with --output") from error


def _fit_for_training(device: Device, config: Config) -> Iterator[tuple[str, Lesson]]:
    """The digest and lesson of each that has the config's units, since a recording states none."""
    for each in device.ask("teach", TeachBody(list=True), Report).lessons:
        if not each.seconds:
            log.warning("Lesson %d is left out, since %s", each.number, each.problem)
            continue
        lesson = decode(data := _fetch(device, each.number))
        if set(Shape.of(config).channels) <= set(lesson.shape.channels):
            yield hashlib.sha256(data).hexdigest()[:8], lesson
        else:
            log.warning(
                "Lesson %d is left out, since it has other channels or units. "
                "Pull it with the config that it was taught with",
                each.number,
            )


def _standing(stretch: Stretch, later: list[Stretch]) -> Array:
    """For each row, whether no later lesson gives it another label."""
    rows, standing = stretch.start + np.arange(len(stretch)), np.ones(len(stretch), bool)
    for each in (each for each in later if identity(each.label) != identity(stretch.label)):
        standing &= (rows < each.start) | (rows >= each.start + len(each))
    return standing


def _recording(lesson: Lesson, stretch: Stretch, standing: Array, window: int) -> str:
    """A gas channel's baseline starts at its first readings, so unlabelled rows at that level come first."""
    shape, group = lesson.shape, time.strftime("taught-%Y-%m-%d", time.localtime(lesson.time))
    text = csv_lines([[RECORDED_TIME, *(name for name, _ in shape.channels), "label", "group"]])
    table, width, period = stretch.table, len(shape.channels), 1 / (shape.rate_hz or 1)
    lead = np.repeat(table[:1, :width], max(1, window // Windower.UPDATES) * bool(shape.baselined), axis=0)
    lead[:, list(shape.baselined)] = table[0, width:]
    rows, first = np.vstack([lead, table[:, :width]]), 0
    for labelled, run in groupby([False] * len(lead) + standing.tolist()):
        count, label = len(list(run)), stretch.label if labelled else ""
        text += sample_lines(rows[first : first + count], first, period, [label, group])
        first += count
    return text
