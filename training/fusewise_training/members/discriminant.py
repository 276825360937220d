"""Shrinkage LDA: linear discriminant analysis with a regularised covariance."""

from typing import Self

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import floats


class ShrinkageLda(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The model of scikit-learn's `LinearDiscriminantAnalysis` with equal priors, from one Gram matrix
    rather than one for each class. `shrinkage` grows by itself where columns outnumber rows."""

    def __init__(self, shrinkage: float = 0.01) -> None:
        self.shrinkage = shrinkage

    def fit(self, x: Array, y: Array) -> Self:
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.mean_ = x.mean(0, dtype=np.float64).astype(np.float32)
        z = x - self.mean_
        spread = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
        self.gain_ = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6 * np.abs(self.mean_))
        z *= self.gain_
        centres = (np.eye(len(counts), dtype=z.dtype)[labels] / counts.astype(z.dtype)).T @ z
        z -= centres[labels]
        covariance = (z.T @ z).astype(np.float64) / len(z)
        covariance.flat[:: x.shape[1] + 1] += self.shrinkage * max(1, 2 * x.shape[1] / len(x)) ** 1.5
        weights = cho_solve(cho_factor(covariance, overwrite_a=True, check_finite=False), centres.T)
        self.coef_ = (SETTINGS.members.logit_scale * weights).astype(np.float32)
        self.intercept_ = -0.5 * (centres * self.coef_.T).sum(1)
        return self

    def predict_proba(self, x: Array) -> Array:
        z, limit = (x - self.mean_) * self.gain_, SETTINGS.members.z_limit
        result: Array = softmax(np.clip(z, -limit, limit, out=z) @ self.coef_ + self.intercept_, axis=1)
        return result

    def graph(self, x: Var) -> Var:
        limit = SETTINGS.members.z_limit
        z = op.clip(op.mul(op.sub(x, floats(self.mean_)), floats(self.gain_)), floats(-limit), floats(limit))
        return op.softmax(op.gemm(z, floats(self.coef_), floats(self.intercept_)))
