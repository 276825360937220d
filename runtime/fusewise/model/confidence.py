"""Temperature scaling and the novelty score. Training fits their parameters."""

import numpy as np

from fusewise.base.samples import Array

FLOOR = 1e-20
DISAGREEMENT_WEIGHT = 1.5  # against distance; a bundle's `novel_above` was fitted with this value


def temperature_scale(probabilities: Array, inverse_temperature: float) -> Array:
    """softmax(log p / T)."""
    logs = np.log(probabilities + FLOOR) * inverse_temperature
    powers = np.exp(logs - logs.max(1, keepdims=True))
    result: Array = powers / powers.sum(1, keepdims=True)
    return result


def disagreement(outputs: Array, labels: Array) -> Array:
    """From members' `outputs[N, M, C]`: each one's log odds for its best other class against the winner."""
    rows, others = np.arange(len(labels)), outputs + FLOOR
    own = others[rows, :, labels]
    others[rows, :, labels] = 0
    result: Array = np.log(others.max(2) / own)
    return result


def distance(distances: Array, labels: Array) -> Array:
    """From `distances[N, S, C]`: the mean over sensors, from the winning class."""
    result: Array = distances[np.arange(len(labels)), :, labels].sum(1) / max(distances.shape[1], 1)
    return result


def novelty(outputs: Array, labels: Array, usual: Array, distances: Array) -> Array:
    """The distance from the winning class, plus the largest standardised disagreement of any member.

    `usual[2, C, M]` is the centre and spread of each member's disagreement. `distances` is `[N, S, C]`.
    """
    centre, spread = usual[:, labels]
    excess = ((disagreement(outputs, labels) - centre) / spread).max(1, initial=0)
    result: Array = np.maximum(distance(distances, labels), 0) + DISAGREEMENT_WEIGHT * excess
    return result
