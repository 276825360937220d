"""Classifiers made of Gaussians and cluster centres. They expect scaled features."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.export.classifiers import classifier
from fusewise_training.members.distances import DistanceClassifier, doubles, posterior, squared_distances

SMALLEST_VARIANCE = 1e-3  # or a column that was constant in training would decide alone
INVERSE_TEMPERATURE = 1e3  # of a softmax that is nearly an argmin, but continuous under rounding


class NaiveBayes(DistanceClassifier):
    def _fit(self, x: Array, y: Array) -> None:
        self.model_ = GaussianNB(var_smoothing=0).fit(x, y)
        self.model_.var_ += SMALLEST_VARIANCE

    def _probabilities(self, x: Array) -> Array:
        return np.asarray(self.model_.predict_proba(x))

    def _graph(self, x: Var) -> Var:
        return posterior(x, self.model_.class_prior_, self.model_.theta_, self.model_.var_)


class MixtureClassifier(DistanceClassifier):
    """EM with as many clusters as classes. A cluster answers with the classes of its training rows."""

    def _fit(self, x: Array, y: Array) -> None:
        self.model_ = GaussianMixture(
            len(self.classes_),
            covariance_type="diag",
            reg_covar=SMALLEST_VARIANCE,
            random_state=self.random_state,
        ).fit(x)
        self.shares_ = _class_shares(self.model_.predict(x), y)

    def _probabilities(self, x: Array) -> Array:
        return np.asarray(self.model_.predict_proba(x) @ self.shares_)

    def _graph(self, x: Var) -> Var:
        clusters = posterior(x, self.model_.weights_, self.model_.means_, self.model_.covariances_)
        return op.matmul(clusters, doubles(self.shares_))


class KMeansClassifier(DistanceClassifier):
    """As `MixtureClassifier`, with k-means."""

    def _fit(self, x: Array, y: Array) -> None:
        self.model_ = KMeans(len(self.classes_), random_state=self.random_state).fit(x)
        self.shares_ = _class_shares(self.model_.labels_, y)

    def _probabilities(self, x: Array) -> Array:
        return np.asarray(
            softmax(-INVERSE_TEMPERATURE * self.model_.transform(x) ** 2, axis=1) @ self.shares_
        )

    def _graph(self, x: Var) -> Var:
        closeness = op.mul(squared_distances(x, self.model_.cluster_centers_), doubles(-INVERSE_TEMPERATURE))
        return op.matmul(op.softmax(closeness), doubles(self.shares_))


class RbfNetwork(DistanceClassifier):
    """Two k-means centres for each class, normalised Gaussians around them, then logistic regression."""

    def _fit(self, x: Array, y: Array) -> None:
        classes = [x[y == label] for label in range(len(self.classes_))]
        found = [KMeans(min(2, len(rows)), random_state=self.random_state).fit(rows) for rows in classes]
        self.centres_ = np.concatenate([each.cluster_centers_ for each in found])
        self.gamma_ = 1 / max(sum(each.inertia_ for each in found) / len(x), SMALLEST_VARIANCE)
        self.output_ = LogisticRegression(alpha=1e-3, max_iter=1000).fit(self._hidden(x), y)

    def _hidden(self, x: Array) -> Array:
        return np.asarray(softmax(-self.gamma_ * euclidean_distances(x, self.centres_, squared=True), axis=1))

    def _probabilities(self, x: Array) -> Array:
        return np.asarray(self.output_.predict_proba(self._hidden(x)))

    def _graph(self, x: Var) -> Var:
        hidden = op.softmax(op.mul(squared_distances(x, self.centres_), doubles(-self.gamma_)))
        return classifier(self.output_, op.cast(hidden, to=np.float32), len(self.classes_))


def _class_shares(clusters: Array, y: Array) -> Array:
    counts = np.full((y.max() + 1,) * 2, 1e-6)  # an empty cluster favours no class
    np.add.at(counts, (clusters, y), 1)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))
