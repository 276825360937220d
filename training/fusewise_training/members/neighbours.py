"""Classifiers that keep training rows. They expect scaled features."""

from itertools import combinations

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.special import softmax
from sklearn import svm
from sklearn.metrics import pairwise_distances_chunked
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.export.graphs import ints, largest, smallest, take, total
from fusewise_training.members.distances import DistanceClassifier, doubles, squared_distances

NEIGHBOURS = 5
TIE = 1e-7  # squared distances that differ by less are equal
SLOPE = 2.0  # from margins to probabilities: a row on the margin of two classes gets 0.98


class Neighbours(DistanceClassifier):
    """The five nearest rows vote. So do rows tied with the fifth, which makes their order irrelevant."""

    def _fit(self, x: Array, y: Array) -> None:
        self.rows_, self.votes_, self.k_ = x, np.eye(len(self.classes_))[y], min(NEIGHBOURS, len(x))

    def _probabilities(self, x: Array) -> Array:
        parts = []
        for distances in pairwise_distances_chunked(x, self.rows_, working_memory=64, squared=True):
            reach = np.partition(distances, self.k_ - 1, axis=1)[:, [self.k_ - 1]]
            votes = (distances <= reach + TIE) @ self.votes_
            parts.append(votes / votes.sum(axis=1, keepdims=True))
        return np.concatenate(parts)

    def _graph(self, x: Var) -> Var:
        distances = squared_distances(x, self.rows_)
        reach = largest(op.top_k(distances, ints(self.k_), largest=0)[0], 1, keep=True)
        near = op.cast(op.less_or_equal(distances, op.add(reach, doubles(TIE))), to=np.float64)
        votes = op.matmul(near, doubles(self.votes_))
        return op.div(votes, total(votes, 1, keep=True))


class SupportVectors(DistanceClassifier):
    """An RBF machine for each pair of classes. A class scores its worst margin against any other."""

    def _fit(self, x: Array, y: Array) -> None:
        self.gamma_ = 1 / x.shape[1]
        self.model_ = svm.SVC(gamma=self.gamma_, decision_function_shape="ovo").fit(x, y)
        count = len(self.classes_)
        self.pairs_ = list(combinations(range(count), 2))
        # For each class, its pairs and whether a positive margin is in its favour.
        self.duels_ = np.array([[i for i, pair in enumerate(self.pairs_) if c in pair] for c in range(count)])
        first = np.array(self.pairs_)[self.duels_, 0] == np.arange(count)[:, None]
        flip = -1 if count == 2 else 1  # scikit-learn reverses the sign for two classes
        self.signs_ = np.where(first, SLOPE, -SLOPE) * flip

    def _probabilities(self, x: Array) -> Array:
        margins = self.model_.decision_function(x).reshape(len(x), -1)
        return np.asarray(softmax((margins[:, self.duels_] * self.signs_).min(axis=2), axis=1))

    def _graph(self, x: Var) -> Var:
        owner = np.repeat(np.arange(len(self.classes_)), self.model_.n_support_)
        dual = self.model_.dual_coef_
        weights = np.stack([dual[b - 1] * (owner == a) + dual[a] * (owner == b) for a, b in self.pairs_], 1)
        kernel = op.exp(op.mul(squared_distances(x, self.model_.support_vectors_), doubles(-self.gamma_)))
        margins = op.gemm(kernel, doubles(weights), doubles(self.model_.intercept_))
        return op.softmax(smallest(op.mul(take(margins, self.duels_), doubles(self.signs_)), 2))
