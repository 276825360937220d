"""A bundle and lessons together, and what one more lesson changes."""

from collections import Counter
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from fusewise.adaptation.taught import TaughtModel
from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.messages import NORMAL, UNKNOWN
from fusewise.model.choices import AMBIGUOUS, OK
from fusewise.model.model import Model, Readings
from fusewise.normal.modes import MIN_WINDOWS, TaughtModes
from fusewise.recordings.labels import identity
from fusewise.teaching.examples import columns_in, examples, with_tilted_copies
from fusewise.teaching.lesson import Lesson
from fusewise.teaching.normal import features_of, learn_modes
from fusewise.teaching.store import Entry

Layer = TaughtModel | TaughtModes  # what lessons add to a bundle

MAX_NEW_CLASSES = 50
MOST, SURE = 0.7, 0.9  # the share of a class's windows, and the confidence, that make a contradiction


class Learnt(Struct):
    """Of one class in a lesson."""

    label: str
    new: bool
    windows: int
    before: dict[str, int]  # what those windows were called until now
    after: dict[str, int]


class Outcome(NamedTuple):
    classes: list[Learnt]
    warnings: list[str]


def learn(config: Config, model: Model, lessons: Sequence[Lesson], turns: Sequence[Array]) -> Layer | None:
    """`turns` says how each board is thought to sit. None if there is nothing that can be learnt."""
    if model.manifest.normal:
        return learn_modes(config, model, [each for each in lessons if not unusable(config, model, each)])
    found = examples(config, model.classes, lessons) if model.manifest.prototypes else []
    return (
        TaughtModel(model, config.signal, with_tilted_copies(model, config.signal, found), turns)
        if found
        else None
    )


def recall(
    config: Config,
    model: Model,
    entries: Sequence[Entry],
    turns: Sequence[Array],
    warn: Callable[[str], None] | None = None,
) -> Layer | None:
    """Learn the stored lessons, and `warn` of each that cannot be used."""
    for entry in entries:
        if warn and (reason := unusable(config, model, entry.lesson)):
            warn(f"lesson {entry.number} is not in use: {reason}")
    return learn(config, model, [entry.lesson for entry in entries if entry.lesson], turns)


def unusable(config: Config, model: Model, lesson: Lesson | None) -> str | None:
    """Why a lesson cannot be used, if it cannot. None stands for one that could not be read."""
    if not lesson:
        return "it is damaged, or from a later version of fusewise"
    if model.manifest.normal and {identity(each) for each in lesson.labels} != {NORMAL}:
        return f"this bundle knows only normal operation, and can be taught only the label {NORMAL}"
    if not (model.manifest.prototypes or model.manifest.normal):
        return "a bundle from fusewise 0.1.0 cannot be taught; run `fusewise train` again"
    if not columns_in(lesson, config):
        return "it was recorded with other channels, units or rate_hz than the config has"
    if (
        not any(len(each) >= config.window_samples for each in lesson.stretches)
        and config.trigger != "exposure"
    ):
        return f"it is shorter than a window, which is {config.signal.window_s:g} s"
    return None


def learn_one_more(
    config: Config,
    model: Model,
    lessons: Sequence[Lesson],
    turns: Sequence[Array],
    before: Layer | None,
) -> tuple[Layer, Outcome]:
    """The last of the `lessons` is new, and `before` has learnt the others. UserError if it is of no use."""
    if reason := unusable(config, model, lessons[-1]):
        raise UserError(f"the lesson cannot be used: {reason}")
    taught = learn(config, model, lessons, turns)
    if model.manifest.normal:
        windows = len(features_of(config, model, lessons[-1])[0])
        if not taught or windows < MIN_WINDOWS:
            least = MIN_WINDOWS * config.signal.window_s
            raise UserError(
                f"a lesson of normal needs {MIN_WINDOWS} whole windows, or {least:g} s; this has {windows}"
            )
        return taught, Outcome([Learnt(NORMAL, False, windows, {}, {NORMAL: windows})], [])
    assert not isinstance(taught, TaughtModes) and not isinstance(before, TaughtModes)
    if not taught or taught.examples[-1].lesson != len(lessons) - 1:
        raise UserError("the lesson cannot be used: every sensor was silent, frozen or in the wrong unit")
    if len(taught.classes) > len(model.classes) + MAX_NEW_CLASSES:
        raise UserError(f"a device can be taught at most {MAX_NEW_CLASSES} new classes; `train` takes more")
    fresh = np.array([each.lesson == len(lessons) - 1 and not each.copy for each in taught.examples])
    outcome, before = Outcome([], []), before and before.detached()
    for label in dict.fromkeys(taught.labels[fresh].tolist()):
        rows = np.flatnonzero(fresh & (taught.labels == label))
        _judge(taught, before, rows, outcome)
    return taught, outcome


def _judge(taught: TaughtModel, before: TaughtModel | None, rows: Array, outcome: Outcome) -> None:
    """Adds what these examples, which are of one class, have changed."""
    model, name = taught.model, taught.examples[rows[0]].label
    readings, trusted = (
        Readings(*(part[rows] for part in taught.readings)),
        [all(own) for own in taught.alive[rows].T],
    )
    trained, labels, anomaly = model.answer(model.default, readings, trusted)
    said = []
    for version in (before, taught):
        own = (
            version.correct(model.default, readings.features, tuple(trusted), trained)[0]
            if version
            else trained
        )
        said.append(Counter((version or model).classes[index] for index in own.argmax(1)))
    known = (before or model).classes
    outcome.classes.append(
        Learnt(name, name not in known, len(rows), *(dict(each.most_common()) for each in said))
    )

    warn = outcome.warnings.append
    if name not in (*known, UNKNOWN) and (alike := get_close_matches(name, known, 1, 0.8)):
        warn(f"{name} is a new class. If {alike[0]} was meant, undo the lesson.")
    sure = Counter(model.classes[index] for index in labels[(anomaly <= 1) & (trained.max(1) > SURE)])
    for other, count in sure.items():
        if other != name and count >= MOST * len(rows):
            warn(
                f"This contradicts training, in which such a signal is {other}, not {name}. "
                "If the label was a mistake, undo the lesson."
            )
    if (rival := said[1].most_common(1)[0][0]) != name:
        warn(
            f"Other lessons outweigh this one: its signal is still called {rival}. Forget any that is wrong."
        )
    faults = readings.fault_probabilities.mean(0)
    for sensor, alive, own in zip(model.sensors, taught.alive[rows].T, faults, strict=True):
        if not alive.any():
            warn(f"{sensor} gave no signal, so {name} is learnt only for while it is out.")
        elif not alive.all():
            warn(f"{sensor} gave no signal for part of {name}. That part is used only while it is out.")
        elif (condition := model.manifest.conditions[own.argmax()]) not in (OK, *AMBIGUOUS):
            warn(
                f"{sensor} seemed faulty ({condition}), which now passes for {name}. "
                "If it really was faulty, undo the lesson."
            )
