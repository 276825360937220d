"""Logarithmic opinion pools: weighted geometric means of the members' probabilities."""

from collections.abc import Sequence

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.optimize import minimize
from scipy.special import log_softmax
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.architecture import Fuser, Rule
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import floats, ints, ratio, total


def smoothed_truth(y: Array, classes: int) -> Array:
    """One-hot targets with Laplace smoothing, so that a perfect fit does not give infinite confidence."""
    return np.asarray((np.eye(classes)[y] * len(y) + 1) / (len(y) + classes))


def fit_powers(logs: Array, y: Array, ridge: float = 0.0) -> Array:
    """The maximum-likelihood exponent, not negative, of each member of `logs[N, M, C]`."""
    rows, members, classes = logs.shape
    truth = smoothed_truth(y, classes)
    logs = logs.astype(np.float64).transpose(1, 0, 2).reshape(members, -1)

    def loss(powers: Array) -> tuple[float, Array]:
        fused = log_softmax((powers @ logs).reshape(rows, classes), axis=1)
        spread = powers - powers.mean()
        value = -(truth * fused).sum() / rows + ridge * (spread**2).sum()
        return value, logs @ (np.exp(fused) - truth).ravel() / rows + 2 * ridge * spread

    start = np.full(members, 1 / members)
    powers: Array = minimize(loss, start, jac=True, bounds=[(1e-3, 100)] * members, tol=1e-5).x
    return powers


def _pool(powers: Array, shares: Array, floor: float = SETTINGS.pooling.floor) -> Rule:
    def rule(probabilities: Var, weights: Var) -> Var:
        present = op.mul(weights, floats(shares))
        exponents = op.mul(ratio(present, total(present, 1, keep=True)), floats(powers))
        logs = op.log(op.add(probabilities, floats(floor)))
        return op.softmax(total(op.mul(logs, op.unsqueeze(exponents, ints(2))), 1))

    return rule


def _fit_together(probabilities: Array, y: Array, _seed: int) -> Rule:
    powers = fit_powers(np.log(probabilities + SETTINGS.pooling.floor), y, SETTINGS.pooling.ridge)
    return _pool(np.full(len(powers), powers.sum()), powers)


FITTED_PRODUCT = Fuser("fitted-product", _fit_together, trained=True, soft=True, class_conscious=True)


def _equal_powers(probabilities: Array, _y: Array, _seed: int) -> Rule:
    ones = np.ones(probabilities.shape[1])
    return _pool(ones, ones, SETTINGS.pooling.robust_floor)


# Nothing is fitted, since weights would go stale as sensors drift. The floor limits what one member can do.
ROBUST_PRODUCT = Fuser("robust-product", _equal_powers, trained=False, soft=True, class_conscious=True)


def calibrated_product(shares: Sequence[float], partners: Sequence[Sequence[int]]) -> Fuser:
    """Each member is temperature-scaled alone, so any of them can be left out.

    A member that has `partners` is a fault specialist. Its exponent is fitted beside their pooled
    output, and may be near zero.
    """

    settings = SETTINGS.pooling

    def fit(probabilities: Array, y: Array, _seed: int) -> Rule:
        rows = slice(None, None, 1 + len(y) // settings.max_rows)
        logs, y = np.log(probabilities[rows] + settings.floor), y[rows]
        powers = np.ones(len(shares))
        for member, others in enumerate(map(list, partners)):
            if not others:
                powers[member] = fit_powers(logs[:, [member]], y)[0]
                continue
            rest = np.einsum("nmc,m->nc", logs[:, others], (powers * shares)[others])
            own, theirs = fit_powers(np.stack([logs[:, member], rest], axis=1), y)
            alone = fit_powers(logs[:, [member]], y)[0]
            powers[member] = min(own / theirs, settings.max_specialist_ratio * alone)
        return _pool(powers, np.array(shares))

    return Fuser("calibrated-product", fit, trained=True, soft=True, class_conscious=True)
