"""Faults for testing, written apart from those that training injects.

Each takes one sensor's continuous `samples[n, C]`, the sensor's standard deviation in training, and a
generator from which it draws one severity for the whole stretch.
"""

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

LASTS = 40  # windows


def quarter_turn(rng):
    return Rotation.from_rotvec(np.eye(3)[rng.integers(3)] * rng.choice([-90, 90]), degrees=True).as_matrix()


def spikes(x, sd, rng):
    return x + (rng.random(x.shape) < 0.03) * rng.choice([-1, 1], x.shape) * sd * rng.uniform(5, 10)


def hum(x, sd, rng):
    phase = np.arange(len(x))[:, None] * rng.uniform(0.3, 2.5) + rng.uniform(0, 6, x.shape[1])
    return x + sd * rng.uniform(0.5, 1.5) * np.sin(phase)


def dropouts(x, sd, rng):
    return x * np.repeat(rng.random(len(x) // 5 + 1) > 0.15, 5)[: len(x), None]


def crosstalk(x, sd, rng):
    return x + rng.uniform(0.5, 1) * np.roll(x, 1, axis=1)


FAMILIAR = {
    "stuck": lambda x, sd, rng: np.broadcast_to(x[0], x.shape),
    "zero": lambda x, sd, rng: 0 * x,
    "noise": lambda x, sd, rng: x + rng.normal(0, sd * rng.uniform(0.5, 2), x.shape),
    "bias": lambda x, sd, rng: x + sd * rng.uniform(1, 3, x.shape[1]) * rng.choice([-1, 1], x.shape[1]),
    "gain": lambda x, sd, rng: x * rng.uniform(2, 4) ** rng.choice([-1, 1]),
    "turned": lambda x, sd, rng: x @ quarter_turn(rng),
    "spikes": spikes,
    "dead axis": lambda x, sd, rng: x * (np.arange(x.shape[1]) != rng.integers(x.shape[1])),
}
NEVER_INJECTED = {
    "hum": hum,
    "stale": lambda x, sd, rng: x[np.arange(len(x)) // (hold := rng.integers(4, 11)) * hold],
    "sluggish": lambda x, sd, rng: (
        lfilter([a := rng.uniform(0.05, 0.2)], [1, a - 1], x - x[0], axis=0) + x[0]
    ),
    "dropouts": dropouts,
    "crosstalk": crosstalk,
}
KINDS = FAMILIAR | NEVER_INJECTED


def whole_board(x, sd, rng):
    return (x.reshape(len(x), -1, 3) @ quarter_turn(rng)).reshape(x.shape)


def break_stream(windows, channels, fault, sd, rng):
    """Turn the fault on and off every LASTS windows. Returns the stream, and which windows are faulty."""
    broken, faulty = windows.copy(), np.zeros(len(windows), bool)
    for start in range(rng.integers(1, 2 * LASTS), len(windows), 2 * LASTS):
        part = windows[start : start + LASTS, channels]
        count, width, length = part.shape
        changed = fault(part.transpose(0, 2, 1).reshape(-1, width), sd, rng)
        broken[start : start + LASTS, channels] = changed.reshape(count, length, width).transpose(0, 2, 1)
        faulty[start : start + LASTS] = True
    return broken, faulty
