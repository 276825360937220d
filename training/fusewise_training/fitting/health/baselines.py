"""Each sensor's baseline statistics and CUSUM settings, from healthy data."""

from collections import Counter
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from fusewise.adaptation.cusum import Cusum
from fusewise.adaptation.flatline import rms, rounding, spans
from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.config.kinds import Kind
from fusewise.model.choices import AMBIGUOUS, OK
from fusewise.model.manifest import BaselineStatistics, CusumSettings
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.batching import batches
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.health.classifier import FaultClassifier


def fit_baseline_statistics(
    training_set: TrainingSet, fault_classifier: FaultClassifier
) -> tuple[BaselineStatistics, ...]:
    config, clips = training_set.config, training_set.clips
    slices, some = config.signal.slices, clips[:: 1 + len(clips) // 50]
    moved = np.concatenate([spans(clip.windows.values, slices, None) for clip in clips])
    sizes = np.concatenate([np.stack([rms(w.values[:, own]) for own in slices], 1) for w in batches(clips)])
    steps = [float(np.median([rounding(clip.windows.values[0, own]) for clip in some])) for own in slices]
    hop_s = config.window_samples / config.signal.rate_hz / training_set.overlap
    start = SETTINGS.alarms.cautious_start if training_set.split.optimistic else SETTINGS.alarms.start
    cusum_settings = _tune_cusums(fault_classifier, 1 / training_set.overlap, *start)
    return baseline_statistics(config, moved, sizes, steps, hop_s, cusum_settings)


def baseline_statistics(
    config: Config,
    moved: Array,
    sizes: Array,
    steps: list[float],
    hop_s: float,
    cusum_settings: list[dict[str, CusumSettings]],
) -> tuple[BaselineStatistics, ...]:
    """From each window's span and RMS, as [N, S], and each sensor's quantisation step."""
    moving = [index for index, sensor in enumerate(config.sensors) if sensor.traits.motion]
    baselines = []
    for index, (sensor, size, step) in enumerate(zip(config.sensors, sizes.T, steps, strict=True)):
        own = np.minimum(moved[:, index], np.finfo(np.float32).max)
        quiet = float(np.quantile(own, 0.02))
        rests = bool(own.min() <= ADAPTATION.near_flat_steps * step)
        still = own <= max(2 * quiet, ADAPTATION.near_flat_steps * step)
        peer_limits = {other: 2 * float(moved[still, other].max()) for other in moving if other != index}
        baselines.append(
            BaselineStatistics(
                cusum_settings=cusum_settings[index],
                flat_s=_longest_flat(sensor.traits, own == 0, rests, hop_s),
                quiet=quiet,
                rests=rests,
                peer_limits=peer_limits if index in moving else {},
                size=(float(np.quantile(size, 0.01)), float(size.max())),
            )
        )
    return tuple(baselines)


def _longest_flat(kind: Kind, flat: Array, rests: bool, hop_s: float) -> float | None:
    """For how many seconds a sensor may be flat; None is no limit. Motion sensors go by their peers."""
    if kind.motion or (not kind.baseline and flat.mean() > SETTINGS.alarms.often_flat):
        return None
    longest = hop_s * max((len(list(run)) for value, run in groupby(flat.tolist()) if value), default=0)
    return max(3 * longest, SETTINGS.alarms.min_gas_flat_s if kind.baseline else 20 * hop_s * rests)


def _tune_cusums(
    fault_classifier: FaultClassifier, hop_fraction: float, plain: CusumSettings, ambiguous: CusumSettings
) -> list[dict[str, CusumSettings]]:
    """The most sensitive settings that keep false alarms rare on held-out groups, by the device's CUSUM.

    An allowance is raised only for the sensor and condition that gave false alarms: an unusual posture can
    look `turned`, but never `noisy`.
    """
    settings = SETTINGS.alarms
    probabilities = fault_classifier.probabilities.transpose(1, 0, 2).tolist()
    cusum_settings = [
        {name: ambiguous if name in AMBIGUOUS else plain for name in fault_classifier.conditions[1:]}
        for _ in probabilities
    ]
    alarms = [
        _false_alarms(own, its, hop_fraction) for own, its in zip(probabilities, cusum_settings, strict=True)
    ]
    windows = len(fault_classifier.probabilities) * hop_fraction
    while sum(map(len, alarms)) > windows / settings.windows_per_false_alarm:
        counts = Counter(
            (sensor, condition)
            for sensor, its in enumerate(alarms)
            for condition, _ in its
            if cusum_settings[sensor][condition].allowance < settings.limit.allowance
        )
        if not counts:
            break
        sensor, condition = counts.most_common(1)[0][0]
        own = cusum_settings[sensor]
        own[condition] = replace(own[condition], allowance=own[condition].allowance + 0.5)
        alarms[sensor] = _false_alarms(probabilities[sensor], own, hop_fraction)
    for own, its in zip(cusum_settings, alarms, strict=True):
        for _, ages in its:
            for condition, age in ages.items():
                min_duration = np.clip(1.5 * age, own[condition].min_duration, settings.limit.min_duration)
                own[condition] = replace(own[condition], min_duration=float(min_duration))
    return cusum_settings


def _false_alarms(
    probabilities: list[list[float]], cusum_settings: dict[str, CusumSettings], hop_fraction: float
) -> list[tuple[str, dict[str, float]]]:
    """For each alarm on healthy data: its first condition, and the age that each condition reached."""
    cusum, found = Cusum(cusum_settings, hop_fraction), list[tuple[str, dict[str, float]]]()
    for row in probabilities:
        was_ok = cusum.condition == OK
        cusum.step(row)
        if cusum.condition != OK:
            found += [(cusum.condition, {})] * was_ok
            found[-1][1][cusum.condition] = cusum.age
    return found
