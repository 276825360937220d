"""How far to believe an answer. Training fits the numbers that these functions take."""

import numpy as np

from fusewise.samples import Array

FLOOR = 1e-20


def sharpen(probabilities: Array, sharpness: float) -> Array:
    logs = np.log(probabilities + FLOOR) * sharpness
    powers = np.exp(logs - logs.max(1, keepdims=True))
    result: Array = powers / powers.sum(1, keepdims=True)
    return result


def lead(probabilities: Array) -> Array:
    """The log odds of the winner against the runner-up."""
    ordered = np.sort(probabilities, axis=1) + FLOOR
    result: Array = np.log(ordered[:, -1] / ordered[:, -2])
    return result


def strangeness(distances: Array, labels: Array) -> Array:
    """From each sensor's distance to each class, [N, S, C]: how unlike its own class each window is."""
    result: Array = distances[np.arange(len(labels)), :, labels].mean(1)
    return result


def novelty(strange: Array, leads: Array, margin: Array) -> Array:
    """Something new is far from the class that wins, and wins by little. `margin[N, 2]` is what is usual."""
    result: Array = strange + (margin[:, 0] - leads) / margin[:, 1]
    return result
