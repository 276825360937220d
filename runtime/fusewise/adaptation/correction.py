"""Correcting a model's probabilities from a few labelled windows, by kernel ridge regression.

The regression fits what the model got wrong. Training's prototypes stand in for the classes that were not
taught, and so keep the correction away from them.
"""

from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.base.statistics import median

PRIOR_WEIGHT = 0.45  # of the model's own probabilities
RIDGE, PROTOTYPE_RIDGE = 0.02, 0.01
WIDTH = 2.0  # of the Gaussian kernel, in median squared distances
USUAL_DISTANCE = 2.0  # squared, between two windows of one class in training
# A taught window reaches so far, squared; or this share of the way to training, where that is further.
REACH, REACH_SHARE = 3.0, 0.45
FAMILIAR = 1.5  # reaches, within which a window is like what was taught
# On an array, classes drift towards each other. A lesson's reach is so many times shorter for a window
# that the model is sure is of an untaught class.
GUARD = 6.0
FADE = 5.0  # how fast the correction ends past the reach
NEW_CLASS_BOOST = 0.8  # a few windows of a new class compete with the centres of many
SHARPNESS = (1.7, 3.0)  # the power that calibrates scores, with no class taught and with all


class Placed(NamedTuple):
    """Windows among the taught ones."""

    similarity: Array  # [N, points]
    remoteness: Array  # [N, taught windows], in reaches


def squared_distances(one: Array, other: Array, other_norms: Array | None = None) -> Array:
    norms = np.einsum("ij,ij->i", other, other) if other_norms is None else other_norms
    own_norms, products = np.einsum("ij,ij->i", one, one)[:, None], one @ other.T
    distances: Array = own_norms + norms - 2 * products
    return distances.clip(min=0)


class Correction:
    """All points are in the bundle's embedding. Classes from `trained` on are new."""

    def __init__(
        self, taught: Array, labels: Array, prototypes: Array, owners: Array, classes: int, drifts: bool
    ) -> None:
        """`owners` are the prototypes' classes. Where the signal `drifts`, a new class gets no boost: a
        window may be near it only because both have drifted."""
        trained = owners.max() + 1
        self._untaught = np.bincount(labels, minlength=classes) == 0
        known, untaught = np.flatnonzero(~self._untaught[:trained]), self._untaught[owners]
        self._guards = np.where(drifts & (labels < trained), GUARD, 1)
        self.labels, self._untaught_share = labels, 1 - len(known) / trained
        # Untaught classes are expected both where they were, and moved as the taught ones have.
        moves = [taught[labels == each].mean(0) - prototypes[owners == each].mean(0) for each in known]
        moved = [prototypes[untaught] + sum(moves) / (len(moves) + 0.5)] if moves else []
        self._points = np.vstack(
            [taught, *moved, prototypes[untaught], prototypes[~untaught]], dtype=np.float32
        )
        self._norms = np.einsum("ij,ij->i", self._points, self._points)
        self._prototypes, anchors = len(prototypes), np.tile(owners[untaught], len(moved) + 1)
        self._fitted = len(labels) + len(anchors)
        distances = squared_distances(self._points[: self._fitted], self._points[: self._fitted])
        self._width = WIDTH * max(float(median(distances.ravel())), USUAL_DISTANCE)
        ridge = np.repeat([RIDGE, PROTOTYPE_RIDGE], [len(labels), len(anchors)])
        self._gram = np.exp(-distances / self._width) + np.diag(ridge).astype(np.float32)
        boost = 1 + NEW_CLASS_BOOST * self._untaught_share * (not drifts) * (labels >= trained)
        truth = np.eye(classes, dtype=np.float32)
        self._targets = np.vstack([truth[labels] * boost[:, None], (1 - PRIOR_WEIGHT) * truth[anchors]])
        self._power = float(np.interp(1 - self._untaught_share, (0, 1), SHARPNESS))

    def weights(self, probabilities: Array) -> Array:
        """The regression's coefficients, given the model's `probabilities` for the taught windows."""
        residuals = self._targets.copy()
        residuals[: len(probabilities)] -= PRIOR_WEIGHT * probabilities
        return np.asarray(np.linalg.solve(self._gram, residuals.astype(np.float32)))

    def place(self, embedded: Array) -> Placed:
        distances = squared_distances(embedded, self._points, self._norms)
        reach = np.maximum(REACH, REACH_SHARE * distances[:, -self._prototypes :].min(1, keepdims=True))
        return Placed(
            np.exp(-distances[:, : self._fitted] / self._width), distances[:, : len(self.labels)] / reach
        )

    def corrected(self, placed: Placed, probabilities: Array, weights: Array) -> Array:
        """Far from all that was taught the model's answer stands, unless every class has been taught."""
        scores = np.maximum(PRIOR_WEIGHT * probabilities + placed.similarity @ weights, 1e-6) ** self._power
        sure = (probabilities * self._untaught).max(1, keepdims=True)
        beyond = np.maximum((placed.remoteness * self._guards**sure).min(1, keepdims=True) - 1, 0)
        share = np.exp(-FADE * self._untaught_share * beyond)
        return np.asarray(share * scores / scores.sum(1, keepdims=True) + (1 - share) * probabilities)
