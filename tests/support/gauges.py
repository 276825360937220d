"""Two simulated gauges that follow one load, at a level and a ripple that depend on the class."""

import numpy as np

LOADS = {"idle": (1, 0.1), "light": (2, 0.3), "heavy": (3, 0.6)}
WINDOW = 8


def gauges(load, windows, seed):
    rng, (level, ripple) = np.random.default_rng(seed), LOADS[load]
    wave = level + ripple * np.sin(np.arange(windows * WINDOW) * 0.7)[:, None]
    return wave * [1, 2] + rng.normal(0, 0.05, (len(wave), 2))
