"""What each sensor does while healthy, so that the device does not clip it for a fault."""

from collections import Counter
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from fusewise.adaptation.flatness import NEARLY_FLAT, rounding, sizes, spans
from fusewise.adaptation.watch import Watch
from fusewise.base.samples import Array
from fusewise.config.kinds import Kind
from fusewise.model.choices import AMBIGUOUS, OK
from fusewise.model.manifest import Habits, Tolerance
from fusewise_training.data.batching import batches
from fusewise_training.features.training_set import Dataset
from fusewise_training.fitting.health.classifier import Panel

# Where to start from: for a plain condition, and for one that a new activity can look like.
KEENEST = Tolerance(0.5, 4), Tolerance(0.0, 10)
UNTRIED = Tolerance(1.5, 4), Tolerance(2.5, 20)  # where there was no other person or day to be misled by
DULLEST = Tolerance(2.0, 20)
WINDOWS_PER_SUSPICION = 500  # false ones that a whole device may have
GAS_FLAT_S = 300.0
OFTEN = 0.2  # a signal that is flat in this share of windows, like a switch, may be so for ever


def learn_habits(dataset: Dataset, panel: Panel) -> tuple[Habits, ...]:
    config = dataset.config
    slices = config.signal.slices
    moved = np.concatenate([spans(clip.windows.values, slices, None) for clip in dataset.clips])
    hop_s = config.window_samples / config.signal.rate_hz / dataset.overlap
    moving = [index for index, sensor in enumerate(config.sensors) if sensor.traits.motion]
    tolerances = _tolerances(panel, 1 / dataset.overlap, *(UNTRIED if dataset.split.optimistic else KEENEST))
    habits = []
    for index, (sensor, where) in enumerate(zip(config.sensors, slices, strict=True)):
        own = np.minimum(moved[:, index], np.finfo(np.float32).max)
        some = dataset.clips[:: 1 + len(dataset.clips) // 50]
        step = float(np.median([rounding(clip.windows.values[0, where]) for clip in some]))
        quiet = float(np.quantile(own, 0.02))
        rests = bool(own.min() <= NEARLY_FLAT * step)
        still = own <= max(2 * quiet, NEARLY_FLAT * step)
        company = {other: 2 * float(moved[still, other].max()) for other in moving if other != index}
        size = np.concatenate([sizes(windows.values[:, where]) for windows in batches(dataset.clips)])
        habits.append(
            Habits(
                tolerances=tolerances[index],
                flat_s=_longest_flat(sensor.traits, own == 0, rests, hop_s),
                quiet=quiet,
                rests=rests,
                company=company if index in moving else {},
                size=(float(np.quantile(size, 0.01)), float(size.max())),
            )
        )
    return tuple(habits)


def _longest_flat(kind: Kind, flat: Array, rests: bool, hop_s: float) -> float | None:
    if kind.motion or (not kind.baseline and flat.mean() > OFTEN):
        return None
    longest = hop_s * max((len(list(run)) for value, run in groupby(flat.tolist()) if value), default=0)
    return max(3 * longest, GAS_FLAT_S if kind.baseline else 20 * hop_s * rests)


def _tolerances(panel: Panel, pace: float, keen: Tolerance, wary: Tolerance) -> list[dict[str, Tolerance]]:
    """The least that keeps false alarms rare on held-out groups, found with the device's own watch.

    Only what misleads is made harder to believe: an odd way of lying down looks turned, but never noisy.
    """
    odds = panel.odds.transpose(1, 0, 2).tolist()
    tolerances = [{name: wary if name in AMBIGUOUS else keen for name in panel.conditions[1:]} for _ in odds]
    mistakes = [_suspicions(own, its, pace) for own, its in zip(odds, tolerances, strict=True)]
    windows = len(panel.odds) * pace
    while sum(map(len, mistakes)) > windows / WINDOWS_PER_SUSPICION:
        counts = Counter(
            (sensor, condition)
            for sensor, its in enumerate(mistakes)
            for condition, _ in its
            if tolerances[sensor][condition].allowance < DULLEST.allowance
        )
        if not counts:
            break
        sensor, condition = counts.most_common(1)[0][0]
        own = tolerances[sensor]
        own[condition] = replace(own[condition], allowance=own[condition].allowance + 0.5)
        mistakes[sensor] = _suspicions(odds[sensor], own, pace)
    for own, its in zip(tolerances, mistakes, strict=True):
        for _, ages in its:
            for condition, age in ages.items():
                patience = np.clip(1.5 * age, own[condition].patience, DULLEST.patience)
                own[condition] = replace(own[condition], patience=float(patience))
    return tolerances


def _suspicions(
    odds: list[list[float]], tolerances: dict[str, Tolerance], pace: float
) -> list[tuple[str, dict[str, float]]]:
    """Each time that a watch was misled: the first diagnosis, and the age that each diagnosis reached."""
    watch, found = Watch(tolerances, pace), list[tuple[str, dict[str, float]]]()
    for row in odds:
        was_ok = watch.condition == OK
        watch.step(row)
        if watch.condition != OK:
            found += [(watch.condition, {})] * was_ok
            found[-1][1][watch.condition] = watch.age
    return found
