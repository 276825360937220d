"""Injected faults.

Each takes one sensor's `values[N, C, T]` and its usual standard deviation, `spread[C, 1]`, and draws a
new severity for every window.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from fusewise.base.samples import Array
from fusewise.config.inputs import Sensor
from fusewise.errors import UserError

Fault = Callable[[Array, Array, Generator], Array]


def log_uniform(low: float, high: float, values: Array, rng: Generator) -> Array:
    """[N, 1, 1]: one draw for each window."""
    return np.exp(rng.uniform(np.log(low), np.log(high), (len(values), 1, 1))).astype(np.float32)


def rotate(values: Array, angles: Array, rng: Generator) -> Array:
    """Each window by its angle in degrees, about a random axis."""
    axes = rng.normal(size=(len(values), 3))
    rotations = Rotation.from_rotvec(
        axes / np.linalg.norm(axes, axis=1, keepdims=True) * angles, degrees=True
    )
    return np.asarray(rotations.as_matrix().astype(np.float32) @ values)


def noisy(values: Array, spread: Array, rng: Generator) -> Array:
    noise = rng.standard_normal(values.shape, np.float32)
    return np.asarray(values + noise * spread * log_uniform(0.15, 2.5, values, rng))


def offset(values: Array, spread: Array, rng: Generator) -> Array:
    direction = rng.normal(size=(*values.shape[:2], 1))
    direction /= np.sqrt((direction**2).mean(1, keepdims=True))
    return np.asarray(values + direction * spread * log_uniform(0.7, 4, values, rng))


def wrong_scale(values: Array, _spread: Array, rng: Generator) -> Array:
    factors, signs = log_uniform(1.8, 8, values, rng), rng.choice([-1, 1], (len(values), 1, 1))
    result: Array = values * factors**signs
    return result


def turned(values: Array, _spread: Array, rng: Generator) -> Array:
    return rotate(values, rng.uniform(50, 180, (len(values), 1)), rng)


def spiky(values: Array, spread: Array, rng: Generator) -> Array:
    hit = rng.random(values.shape, np.float32) < log_uniform(0.01, 0.08, values, rng)
    hit[np.arange(len(values)), 0, rng.integers(values.shape[2], size=len(values))] = True
    spikes = np.zeros_like(values)
    spikes[hit] = rng.choice([-1, 1], hit.sum()) * rng.uniform(0.6, 1.4, hit.sum())
    return np.asarray(values + spikes * spread * log_uniform(3, 15, values, rng))


def dead_axis(values: Array, _spread: Array, rng: Generator) -> Array:
    """One channel reads zero, or keeps its first value."""
    dead = np.arange(values.shape[1])[:, None] == rng.integers(values.shape[1], size=(len(values), 1, 1))
    return np.where(dead, values[..., :1] * rng.integers(2, size=(len(values), 1, 1)), values)


def saturated(values: Array, _spread: Array, rng: Generator) -> Array:
    limit = np.abs(values).max((1, 2), keepdims=True) * log_uniform(0.25, 0.6, values, rng)
    return np.clip(values, -limit, limit)


FAULTS: dict[str, Fault] = {
    fault.__name__: fault for fault in (noisy, offset, wrong_scale, turned, spiky, dead_axis, saturated)
}


def check_faults(names: Iterable[str]) -> None:
    for name in names:
        if name not in FAULTS:
            raise UserError(f"no fault is called {name!r}; choose from {', '.join(FAULTS)}")


def faults_of(sensor: Sensor) -> tuple[str, ...]:
    """The faults that a sensor of this kind can have."""
    if sensor.traits.tabular:
        return ("noisy", "wrong_scale")
    if sensor.traits.baseline:
        return ("noisy", "offset", "wrong_scale", "spiky")
    return tuple(name for name in FAULTS if sensor.is_vector or name not in ("turned", "dead_axis"))
