"""Fitting the numbers that make `confidence` and `novel` mean what they say."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize_scalar

from fusewise.model.confidence import lead, novelty, sharpen, strangeness
from fusewise.model.manifest import Calibration, Treatment
from fusewise.samples import Array
from fusewise_training.fusers.pooling import smoothed_truth

FALSELY_NOVEL = 0.03  # the share of held-out windows of known classes that may be called novel
FALSELY_STRANGE = 0.01  # the same while a sensor is out
FEWEST_ROWS = 10


def fit_sharpness(probabilities: Array, y: Array) -> float:
    """By the Brier score: the likelihood would let a few confident mistakes dull every answer."""
    truth = smoothed_truth(y, probabilities.shape[1])

    def loss(exponent: float) -> float:
        return float(np.square(sharpen(probabilities, np.exp(exponent)) - truth).sum())

    grid = np.linspace(-3.5, 5, 18)
    start = min(grid, key=loss)
    return float(np.exp(minimize_scalar(loss, bounds=(start - 0.5, start + 0.5), options={"xatol": 0.02}).x))


def usual_range(values: Array, least: float) -> tuple[float, float]:
    """The median, and how far above it the 85th percentile lies."""
    middle, high = np.quantile(values, [0.5, 0.85])
    return float(middle), max(float(high - middle), least)


def calibrate(fused: Array, y: Array, distances: Array, masked: Mapping[Treatment, float]) -> Calibration:
    """From an architecture's out-of-fold answers on healthy rows."""
    sharpness = fit_sharpness(fused, y)
    probabilities = sharpen(fused, sharpness)
    labels, leads = probabilities.argmax(1), lead(probabilities)
    margin = []
    for label in range(fused.shape[1]):
        own = leads[labels == label] if (labels == label).sum() >= FEWEST_ROWS else leads
        middle, spread = usual_range(-own, least=max(0.2 * float(np.median(own)), 0.1))
        margin.append((-middle, spread))
    scores = novelty(strangeness(distances, labels), leads, np.array(margin)[labels])
    threshold = max(float(np.quantile(scores, 1 - FALSELY_NOVEL)), 2.0)
    return Calibration({**masked, "keep": sharpness}, tuple(margin), threshold)


def strange_above(distances: Array, labels: Array) -> float:
    """High enough for whichever sensor is the last one left."""
    alone = (strangeness(distances[:, [sensor]], labels) for sensor in range(distances.shape[1]))
    return max(2.0, *(float(np.quantile(scores, 1 - FALSELY_STRANGE)) for scores in alone))


def calibration_error(confidence: Array, right: Array, bins: int = 10) -> float:
    """The expected gap between confidence and accuracy, over equal-width bins."""
    place = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(place, confidence - right)).sum() / len(right))
