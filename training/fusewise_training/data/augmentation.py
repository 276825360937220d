"""Altered versions of the training windows: augmented as by another healthy device, or with a fault."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.config.inputs import Sensor
from fusewise_training.data.faults import FAULTS, Fault, check_faults, faults_of, log_uniform, rotate

CLEAN = "clean"  # the rows as they were recorded
AUGMENTED = "augmented"  # as another healthy device or wearer might have recorded them
REMOUNTED = "remounted"  # augmented, and each board at any angle, or mirrored as on the other limb
COARSE = "coarse"  # augmented, and sometimes tilting or coarsely quantised; still healthy


def alteration(name: str, sensor: Sensor) -> Fault | None:
    """What makes this version of a sensor's windows; None where it leaves them as they are."""
    if name == CLEAN:
        return None
    if name in (AUGMENTED, REMOUNTED, COARSE):
        if sensor.traits.multiplicative:
            return _aged
        return partial(_coarsened if name == COARSE else _augmented, rotates=sensor.is_vector)
    check_faults([name])
    return FAULTS[name] if name in faults_of(sensor) else None


def _aged(values: Array, _spread: Array, rng: Generator) -> Array:
    """A random gain, as from ageing or another concentration."""
    return np.asarray(values * log_uniform(1 / 1.6, 1.6, values, rng))


def _augmented(values: Array, spread: Array, rng: Generator, rotates: bool) -> Array:
    """Small random changes of gain, amplitude and offset, and of orientation if it `rotates`."""
    level = values.mean(2, keepdims=True)
    moved = level * log_uniform(0.97, 1.03, values, rng) + (values - level) * log_uniform(
        0.77, 1.3, values, rng
    )
    moved += rng.normal(0, 0.03, level.shape) * spread
    return rotate(moved, rng.normal(0, 15, (len(values), 1)), rng) if rotates else moved


def _warped(values: Array, rng: Generator) -> Array:
    """Up to 15% faster or slower, about the middle. Samples past either end are reflected."""
    last = values.shape[2] - 1
    times = (np.arange(last + 1) - last / 2) * log_uniform(1 / 1.15, 1.15, values, rng) + last / 2
    times = last - np.abs(last - np.abs(times))
    before = times.astype(int)
    earlier, later = (np.take_along_axis(values, np.minimum(at, last), 2) for at in (before, before + 1))
    return np.asarray(earlier + (later - earlier) * (times - before).astype(np.float32))


def _remounted(values: Array, angular: bool, rng: Generator) -> Array:
    """Any rotation, mirrored half of the time. A mirror reverses an angular rate once more."""
    turns = Rotation.random(len(values), rng).as_matrix()
    signs = rng.choice([-1, 1], (len(values), 1, 1))
    return np.asarray((turns if angular else turns * signs).astype(np.float32) @ values)


def _coarsened(values: Array, spread: Array, rng: Generator, rotates: bool) -> Array:
    """Augmented, and on a mount that shakes each axis differently. Sometimes it tilts slowly, as in a change
    of posture, or is printed with fewer decimals."""
    values = _augmented(values, spread, rng, rotates)
    if rotates:
        level = values.mean(2, keepdims=True)
        values = level + (values - level) * np.exp(rng.normal(0, 0.2, level.shape))
        angles = rng.uniform(0, 40, (len(values), 1)) * (rng.random((len(values), 1)) < 0.15)
        values += (rotate(level, angles, rng) - level) * np.linspace(-1, 1, values.shape[2])
    step = np.maximum(spread * log_uniform(0.005, 0.08, values, rng), 1e-20)
    return np.where(rng.random((len(values), 1, 1)) < 0.2, np.round(values / step) * step, values)


def alter(
    config: Config,
    spread: Array,
    boards: Sequence[int],
    windows: Windows,
    version: str,
    rng: np.random.Generator,
    only: int | None = None,
) -> Windows:
    """This `version` of the windows, for every sensor whose kind has it, or for `only` one sensor."""
    values, baseline, seed = windows.values.copy(), windows.baseline.copy(), int(rng.integers(2**63))
    for index, (sensor, where) in enumerate(zip(config.sensors, config.signal.slices, strict=True)):
        if only in (None, index) and (change := alteration(version, sensor)):
            worn = version in (AUGMENTED, REMOUNTED)
            own = np.random.default_rng([seed, boards[index], 1]) if worn and sensor.is_vector else rng
            if worn and sensor.traits.baseline:  # ageing scales the resting level too
                both = change(np.dstack([values[:, where], baseline[:, where]]), spread[where, None], own)
                values[:, where], baseline[:, where] = both[..., :-1], both[..., -1]
                continue
            if worn and not sensor.traits.tabular:  # every sensor at one pace, and each board at one angle
                values[:, where] = _warped(values[:, where], np.random.default_rng(seed))
            values[:, where] = change(values[:, where], spread[where, None], own)
            if version == REMOUNTED and sensor.is_vector:
                values[:, where] = _remounted(values[:, where], sensor.traits.angular, own)
    return windows._replace(values=values, baseline=baseline)
