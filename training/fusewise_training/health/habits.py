"""What each sensor does while healthy, so that the device does not clip it for a fault."""

from itertools import groupby

import numpy as np

from fusewise.adaptation.flatness import MOTION, NEARLY_FLAT, channel_slices, rounding, spans
from fusewise.adaptation.health import sizes
from fusewise.adaptation.watch import Watch
from fusewise.model.choices import OK
from fusewise.model.manifest import Habits
from fusewise.samples import Array
from fusewise_training.dataset import Dataset
from fusewise_training.health.panel import Panel

ALLOWANCES = (1.0, 1.5, 2.0, 2.5, 3.0)
WINDOWS_PER_SUSPICION, WINDOWS_PER_ALARM = 800, 4800  # false ones that a whole device may have
GAS_FLAT_S = 300.0
OFTEN = 0.2  # a signal that is flat in this share of windows, like a switch, may be so for ever


def learn_habits(dataset: Dataset, panel: Panel) -> tuple[Habits, ...]:
    config = dataset.config
    slices = channel_slices(config.sensors)
    moved = np.concatenate([spans(clip.windows.values, slices, None) for clip in dataset.clips])
    hop_s = config.window_samples / (config.rate_hz or 1) / dataset.overlap
    moving = [index for index, sensor in enumerate(config.sensors) if sensor.kind in MOTION]
    habits = []
    for index, (sensor, where) in enumerate(zip(config.sensors, slices, strict=True)):
        own = np.minimum(moved[:, index], np.finfo(np.float32).max)
        some = dataset.clips[:: 1 + len(dataset.clips) // 50]
        step = float(np.median([rounding(clip.windows.values[0, where]) for clip in some]))
        quiet = float(np.quantile(own, 0.02))
        rests = bool(own.min() <= NEARLY_FLAT * step)
        still = own <= max(2 * quiet, NEARLY_FLAT * step)
        company = {other: 2 * float(moved[still, other].max()) for other in moving if other != index}
        size = np.concatenate([sizes(clip.windows.values[:, where]) for clip in dataset.clips])
        habits.append(
            Habits(
                allowance=_allowance(panel, index, dataset.overlap),
                flat_s=_longest_flat(sensor.kind, own == 0, rests, hop_s),
                quiet=quiet,
                rests=rests,
                company=company if index in moving else {},
                size=(float(np.quantile(size, 0.01)), float(size.max())),
            )
        )
    return tuple(habits)


def _longest_flat(kind: str, flat: Array, rests: bool, hop_s: float) -> float | None:
    if kind in MOTION or (kind != "gas" and flat.mean() > OFTEN):
        return None
    longest = hop_s * max((len(list(run)) for value, run in groupby(flat.tolist()) if value), default=0)
    return max(3 * longest, GAS_FLAT_S if kind == "gas" else 20 * hop_s * rests)


def _allowance(panel: Panel, sensor: int, overlap: int) -> float:
    """The least that keeps false alarms on held-out groups rare, found with the device's own watch."""
    odds = panel.odds[:, sensor].tolist()
    windows = len(odds) / overlap / panel.odds.shape[1]
    for allowance in ALLOWANCES:
        watch = Watch(panel.conditions, allowance, 1 / overlap)
        suspicions = alarms = 0
        for row in odds:
            was_ok, was_faulty = watch.condition == OK, watch.faulty
            watch.step(row)
            suspicions += was_ok and watch.condition != OK
            alarms += watch.faulty and not was_faulty
        if suspicions <= windows / WINDOWS_PER_SUSPICION and alarms <= windows / WINDOWS_PER_ALARM:
            break
    return allowance
