"""Lessons for a bundle of normal operation: each adds the modes that it shows."""

from collections.abc import Sequence

import numpy as np

from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.model.model import Model
from fusewise.normal.modes import MIN_WINDOWS, Fitter, Modes, TaughtModes
from fusewise.teaching.examples import columns_in, window_of
from fusewise.teaching.lesson import Lesson

MAX_TAUGHT_MODES = 128  # the latest


def learn_modes(config: Config, model: Model, lessons: Sequence[Lesson]) -> TaughtModes | None:
    record = model.manifest.normal
    assert record
    length_s = config.window_samples * config.signal.period
    fitter = Fitter(record, config.window_samples, length_s, 1)
    trained, owners = Modes.of(record), config.signal.owners[[each.channel for each in record.features]]
    found: list[Array] = []
    for lesson in lessons:
        x, alive = features_of(config, model, lesson)
        known = alive[owners]
        for rows in fitter.find(x) if len(x) >= MIN_WINDOWS else ():
            # A short lesson shows less variety than training did, and a dead sensor shows nothing.
            own = np.array(fitter.fit([x[rows]]))[:, 0]
            nearest = np.array(trained)[:, trained.nearest(own[0], known)]
            spreads, least = own[1:], nearest[1:]
            np.maximum(spreads, least, out=spreads)
            found.append(np.where(known, own, nearest))
    if not found:
        return None
    return TaughtModes(
        Modes(*np.concatenate([trained, np.stack(found[-MAX_TAUGHT_MODES:], 1)], 1)), model.classes
    )


def features_of(config: Config, model: Model, lesson: Lesson) -> tuple[Array, Array]:
    """The features of a lesson's non-overlapping windows, and which sensors are present in most of them.

    A window that lacks one of those sensors is left out.
    """
    columns, length, rows, present = columns_in(lesson, config), config.window_samples, [], []
    for stretch in lesson.stretches if columns else ():
        for start in range(0, max(len(stretch) - length + 1, config.trigger == "exposure"), length):
            window = window_of(config, stretch, start, columns or [])
            rows.append(model.graphs["features"](window.values, window.baseline)[0])
            present.append(window.present[0] >= ADAPTATION.min_present)
    alive = np.mean(present or [np.zeros(len(model.sensors))], axis=0) >= 0.5
    kept = [row for row, own in zip(rows, present, strict=True) if alive.any() and own[alive].all()]
    return np.array(kept, float), alive
