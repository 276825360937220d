"""Fitting temperature scaling for `confidence`, and the threshold for `novel`."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize_scalar

from fusewise.base.samples import Array
from fusewise.model.confidence import disagreement, novelty, temperature_scale
from fusewise.model.manifest import KEEP, Calibration, Treatment
from fusewise_training.architecture import Architecture
from fusewise_training.base.settings import SETTINGS
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fusers.pooling import smoothed_truth


def fit_inverse_temperature(probabilities: Array, y: Array) -> float:
    """Minimises the Brier score: with the log loss, a few confident errors would flatten every answer."""
    truth = smoothed_truth(y, probabilities.shape[1])

    def loss(exponent: float) -> float:
        return float(np.square(temperature_scale(probabilities, np.exp(exponent)) - truth).sum())

    grid = np.linspace(-3.5, 5, 18)
    start = min(grid, key=loss)
    return float(np.exp(minimize_scalar(loss, bounds=(start - 0.5, start + 0.5), options={"xatol": 0.02}).x))


def usual_range(values: Array) -> tuple[Array, Array]:
    """Along the first axis: the median, and how far above it the 85th percentile lies."""
    middle, high = np.quantile(values, [0.5, 0.85], axis=0)
    return middle, np.maximum(high - middle, 0.1)


def calibrate(
    cache: OutOfFoldCache,
    architecture: Architecture,
    distances: Array,
    masked: Mapping[Treatment, float],
    optimistic: bool,
) -> Calibration:
    """From out-of-fold answers on healthy rows. `optimistic` says that the split was by time or file."""
    settings = SETTINGS.confidence
    fused, outputs = cache.fused(architecture), cache.outputs(architecture.members)
    labels = fused.argmax(1)
    against = disagreement(outputs, labels)
    by_class = (against[labels == label] for label in range(fused.shape[1]))
    centre, spread = np.stack(
        [usual_range(own if len(own) >= settings.min_samples else against) for own in by_class], 1
    )
    usual = np.array([centre, np.maximum(spread, settings.min_relative_spread * np.abs(centre))])
    regular = [member.specialist_for is None for member in architecture.members]
    scores = novelty(outputs[:, regular], labels, usual[..., regular], distances)
    threshold = max(float(np.quantile(scores, 1 - settings.false_novel_rate)), settings.min_novel_threshold)
    threshold *= settings.optimistic_factor if optimistic else 1
    return Calibration(
        {**masked, KEEP: fit_inverse_temperature(fused, cache.table.target(architecture.present))},
        usual.tolist(),
        threshold,
    )


def calibration_error(confidence: Array, correct: Array, bins: int = 10) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, over equal bins."""
    place = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(place, confidence - correct)).sum() / len(correct))
