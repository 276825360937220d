"""From lessons to the windows that a device learns from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from fusewise.adaptation.orientation import nudges_of
from fusewise.adaptation.settings import ADAPTATION
from fusewise.adaptation.taught import Example, turned
from fusewise.base.samples import Windows
from fusewise.config import Config
from fusewise.config.signal import Signal
from fusewise.messages import class_name
from fusewise.model.model import Model
from fusewise.recordings.labels import identity
from fusewise.teaching.lesson import Lesson, Shape, Stretch, spaced
from fusewise.windows.windower import fill

MAX_WINDOWS, MAX_VALUES = 300, 1_500_000  # that are learnt from, over all lessons
MAX_COPIES = 60  # of windows, tilted
# Rotation matrices: by 20 and 40 degrees in turn, about axes that point all ways.
TILTS = [
    nudges_of(20 * (1 + at % 2))[axis]
    for at, axis in enumerate((0, 13, 3, 10, 6, 8, 2, 11, 5, 14, 1, 12, 4, 9))
]
OVERLAP = 3  # windows that cover each sample


def columns_in(lesson: Lesson, config: Config) -> list[int] | None:
    """Where the config's channels, and then its baselines, are in the lesson's rows. None if they are not."""
    ours, theirs = Shape.of(config), lesson.shape
    try:
        channels = [theirs.channels.index(channel) for channel in ours.channels]
        baselines = [len(theirs.channels) + theirs.baselined.index(channels[at]) for at in ours.baselined]
    except ValueError:
        return None
    return channels + baselines if ours.rate_hz == theirs.rate_hz else None


def examples(config: Config, classes: Sequence[str], lessons: Sequence[Lesson]) -> list[Example]:
    """The oldest first. A later lesson replaces what earlier ones said of the same signal, and the classes of
    all lessons share the limits evenly."""
    names = {identity(name): name for name in classes}
    found: dict[tuple[int, str], list[tuple[Stretch, int]]] = defaultdict(list)
    for index, lesson in enumerate(lessons):
        later = by_origin(lessons[index + 1 :])
        for stretch in lesson.stretches if columns_in(lesson, config) else ():
            label = names.setdefault(identity(stretch.label), class_name(stretch.label))
            for start in _starts(config, stretch, later[stretch.origin]):
                found[index, label].append((stretch, start))
    most = min(MAX_WINDOWS, MAX_VALUES // (config.window_samples * len(config.channels)))
    share = _fair_share([len(own) for own in found.values()], most)
    taken = []
    for (index, label), own in list(found.items())[-MAX_WINDOWS:]:
        columns = columns_in(lessons[index], config) or []
        for stretch, start in (own[at] for at in spaced(len(own), share)):
            window = window_of(config, stretch, start, columns)
            if window.present.max() >= ADAPTATION.min_present:
                taken.append(Example(index, label, window, list(np.array(stretch.turns, np.float32))))
    return taken


def by_origin(lessons: Sequence[Lesson]) -> dict[str, list[Stretch]]:
    """The stretches of each run or recording. Only those of one origin can overlap."""
    found = defaultdict(list)
    for stretch in (each for lesson in lessons for each in lesson.stretches):
        found[stretch.origin].append(stretch)
    return found


def with_tilted_copies(model: Model, signal: Signal, found: list[Example]) -> list[Example]:
    """Augment new classes by tilting: training saw its classes at many angles, but a lesson has few."""
    new = [row for row, each in enumerate(found) if model.manifest.boards and each.label not in model.classes]
    tilts = dict(zip((new[at] for at in spaced(len(new), MAX_COPIES)), cycle(TILTS)))
    result = []
    for row, each in enumerate(found):
        if row in tilts:
            window = turned(model, signal, each.window, [tilts[row]] * len(model.manifest.boards))
            result.append(each._replace(window=window, copy=True))
        result.append(each)
    return result


def _starts(config: Config, stretch: Stretch, later: list[Stretch]) -> Iterator[int]:
    """Where its windows start, less those that `later` lessons cover. An exposure may be under a window."""
    length = (
        min(len(stretch), config.window_samples) if config.trigger == "exposure" else config.window_samples
    )
    spare = len(stretch) - length
    for start in spaced(spare + 1, 1 + spare * OVERLAP // length) if spare >= 0 else ():
        middle = stretch.start + start + length // 2
        if not any(each.start <= middle < each.start + len(each) for each in later):
            yield start


def _fair_share(counts: list[int], total: int) -> int:
    """The largest cap on each count that keeps their sum within `total`."""
    return next((most for most in range(total, 0, -1) if np.minimum(counts, most).sum() <= total), 1)


def window_of(config: Config, stretch: Stretch, start: int, columns: list[int]) -> Windows:
    table, width = stretch.table[start : start + config.window_samples, columns], len(config.channels)
    values, baseline = (
        table[:, :width].T[None].astype(np.float32, order="C"),
        np.zeros((1, width), np.float32),
    )
    baseline[0, config.signal.baselined] = np.nan_to_num(table[0, width:])
    return Windows(values, fill(values, baseline, np.bincount(config.signal.owners)), baseline, np.zeros(1))
