"""Fitted scikit-learn models as graphs, and the check that the two agree."""

import warnings
from typing import Any

import numpy as np
import spox
import spox.opset.ai.onnx.v21 as op
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.export.graphs import build, floats
from fusewise_training.export.trees import forest

TOLERANCE = 1e-3  # in probability; float32 sums in another order stay well inside it
CHECKED_ROWS = 200
TIE = 1e-6  # probabilities that differ by less are equal


class ExportError(Exception):
    """A graph does not compute what the model that it came from does."""


def classifier(estimator: Any, x: Var, classes: int) -> Var:
    """[N, classes]. A class that the estimator never saw gets zero.

    An estimator may bring its own `graph(x) -> [N, len(classes_)]`.
    """
    seen = op.clip(_probabilities(estimator, x), floats(0), floats(1))
    if len(estimator.classes_) == classes:
        return seen
    return op.matmul(seen, floats(np.eye(classes)[estimator.classes_]))


def regressor(estimator: Any, x: Var) -> Var:
    """[N, K] from a regression tree or forest with K targets."""
    return forest(estimator, x)


def check_classifier(name: str, estimator: Any, x: Array, classes: int) -> None:
    """Check a model that goes inside a larger graph, on convex mixtures of rows, which it has never seen."""
    x = _mixtures(x)[:: 1 + len(x) // CHECKED_ROWS]
    onnx = build(lambda rows: classifier(estimator, rows, classes), "probabilities", x=("N", x.shape[1]))
    check(name, Graph(onnx)(x)[:, estimator.classes_], estimator.predict_proba(x))


def with_mixtures(x: Array) -> Array:
    """These rows and as many convex mixtures of them, for checking a model that was fitted on them all."""
    return np.concatenate([x, _mixtures(x)])


def _mixtures(x: Array) -> Array:
    return np.asarray(0.7 * x + 0.3 * x[::-1])


def check(name: str, exported: Array, expected: Array) -> None:
    gaps = np.abs(exported - expected).max(axis=1)
    if wrong := np.count_nonzero(~(gaps <= TOLERANCE)):
        raise ExportError(
            f"{name}: ONNX and scikit-learn differ on {wrong} of {len(gaps)} rows, by up to {gaps.max():.2g}"
        )


def winners(probabilities: Var) -> Var:
    """One for the best class on the last axis, zero for the rest. The first wins a tie, despite rounding."""
    classes = np.arange(np.asarray(probabilities.unwrap_tensor().shape, object)[-1])
    return op.hardmax(op.sub(probabilities, floats(classes * TIE)))


def _probabilities(estimator: Any, x: Var) -> Var:
    match estimator:
        case _ if hasattr(estimator, "graph"):
            own: Var = estimator.graph(x)
            return own
        case Pipeline():
            for _, step in estimator.steps[:-1]:
                x = _transformed(step, x)
            return _probabilities(estimator[-1], x)
        case RandomForestClassifier() | ExtraTreesClassifier() | DecisionTreeClassifier():
            return forest(estimator, x)
        case AdaBoostClassifier():
            return _boosted(estimator, x)
        case LogisticRegression():
            return _softmax(op.gemm(x, floats(estimator.coef_.T), floats(estimator.intercept_)), estimator)
        case MLPClassifier(activation="relu"):
            for weights, bias in zip(estimator.coefs_, estimator.intercepts_, strict=True):
                scores = op.gemm(x, floats(weights), floats(bias))
                x = op.relu(scores)
            return _softmax(scores, estimator)
    return _converted(estimator, x, zipmap=False)["probabilities"]


def _softmax(scores: Var, estimator: Any) -> Var:
    """Two classes come with one score, the second's."""
    return op.softmax(op.mul(scores, floats([0, 1])) if len(estimator.classes_) == 2 else scores)


def _transformed(step: Any, x: Var) -> Var:
    if isinstance(step, StandardScaler) and step.with_mean and step.with_std:
        return op.div(op.sub(x, floats(step.mean_)), floats(step.scale_))
    return next(iter(_converted(step, x).values()))


def _boosted(estimator: Any, x: Var) -> Var:
    """SAMME: each round votes for its label and, by as much in all, against the others."""
    classes = int(estimator.n_classes_)
    others = max(classes - 1, 1)
    shares = estimator.estimator_weights_ / estimator.estimator_weights_.sum() * classes / others**2
    rounds = zip(estimator.estimators_, shares, strict=False)  # boosting may have stopped early
    votes = [op.mul(winners(_probabilities(each, x)), floats(share)) for each, share in rounds]
    return op.softmax(op.sum(votes))


def _converted(estimator: Any, x: Var, **options: bool) -> dict[str, Var]:
    with warnings.catch_warnings(action="ignore"):  # it imports parts of scikit-learn that have moved
        from skl2onnx import to_onnx  # a second to import, and the default members do without it

    example = np.zeros((1, estimator.n_features_in_), np.float32)
    model = to_onnx(estimator, example, options=options or None, target_opset={"": 21, "ai.onnx.ml": 3})
    return spox.inline(model)(x)
