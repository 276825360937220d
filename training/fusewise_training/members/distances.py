"""What the members that measure distances share. They work in float64: float32 loses small differences."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import spox.opset.ai.onnx.v21 as op
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.export.graphs import total


class DistanceClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Subclasses see float64 rows, and classes numbered from zero."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, x: Array, y: Array) -> Self:
        self.classes_, numbered = np.unique(y, return_inverse=True)
        self._fit(x.astype(float), numbered)
        return self

    def predict_proba(self, x: Array) -> Array:
        return self._probabilities(x.astype(float))

    def graph(self, x: Var) -> Var:
        return op.cast(self._graph(op.cast(x, to=np.float64)), to=np.float32)

    @abstractmethod
    def _fit(self, x: Array, y: Array) -> None: ...

    @abstractmethod
    def _probabilities(self, x: Array) -> Array: ...

    @abstractmethod
    def _graph(self, x: Var) -> Var: ...


def doubles(value: ArrayLike) -> Var:
    return op.const(np.asarray(value, np.float64))


def squared_distances(x: Var, points: Array) -> Var:
    """[N, P] to `points[P, F]`."""
    crossed = op.gemm(x, doubles(-2 * points.T), doubles((points**2).sum(axis=1)))
    return op.add(crossed, total(op.mul(x, x), 1, keep=True))


def posterior(x: Var, priors: Array, means: Array, variances: Array) -> Var:
    """[N, K]: which of K Gaussians with diagonal covariance a row came from."""
    constant = np.log(priors) - (np.log(variances) + means**2 / variances).sum(axis=1) / 2
    linear = op.gemm(x, doubles((means / variances).T), doubles(constant))
    return op.softmax(op.add(linear, op.matmul(op.mul(x, x), doubles(-0.5 / variances.T))))
