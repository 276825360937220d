"""Trained rules that give each member one weight."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from sklearn.linear_model import LogisticRegression
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.architecture import Fuser, Rule
from fusewise_training.export.classifiers import check
from fusewise_training.export.graphs import build, floats, ints, total
from fusewise_training.fusers.mean import weighted_mean
from fusewise_training.fusers.votes import normalised

GREEDY_STEPS = 50


def logistic(outputs: Array, y: Array, _: int) -> Rule:
    """Is this class the true one? One regression on the members' scores answers for every class."""
    rows, members, classes = outputs.shape
    scores = outputs.transpose(0, 2, 1).reshape(-1, members).astype(float)
    model = LogisticRegression(max_iter=1000).fit(scores, np.eye(classes)[y].ravel())

    def rule(probabilities: Var, weights: Var) -> Var:
        pulls = op.unsqueeze(op.mul(weights, floats(model.coef_[0])), ints(2))
        logits = op.add(total(op.mul(probabilities, pulls), 1), floats(model.intercept_))
        return normalised(op.reciprocal(op.add(floats(1), op.exp(op.neg(logits)))))

    graph = Graph(build(rule, "fused", probabilities=("N", members, classes), weights=("N", members)))
    expected = model.predict_proba(scores)[:, 1].reshape(rows, classes)
    exported = graph(outputs, np.ones((rows, members), np.float32))
    check("logistic fuser", exported, expected / expected.sum(axis=1, keepdims=True))
    return rule


def single_best(outputs: Array, y: Array, _: int) -> Rule:
    """The most accurate of the members present. The Brier score settles a tie."""
    accuracy = (outputs.argmax(axis=2) == y[:, None]).mean(axis=0)
    rank = np.lexsort((-_shared_errors(outputs, y).diagonal(), accuracy)).argsort() + 1
    return lambda probabilities, weights: weighted_mean(
        probabilities, op.hardmax(op.mul(op.sign(weights), floats(rank)))
    )


def greedy_average(outputs: Array, y: Array, _: int) -> Rule:
    """Caruana et al. (2004): keep adding the member, new or not, that most lowers the Brier score."""
    errors = _shared_errors(outputs, y)
    picks = np.zeros(len(errors))
    for _step in range(GREEDY_STEPS):
        picks[np.argmin(2 * errors @ picks + errors.diagonal())] += 1
    picks += 1e-3  # so that the other members answer if all the picked ones are masked
    return lambda probabilities, weights: weighted_mean(probabilities, op.mul(weights, floats(picks)))


def _shared_errors(outputs: Array, y: Array) -> Array:
    """[M, M], such that `w @ errors @ w` is the Brier score of the average with weights w."""
    misses = outputs - np.eye(outputs.shape[2])[y][:, None]
    return np.asarray(np.tensordot(misses, misses, axes=([0, 2], [0, 2])) / len(y))


LOGISTIC_REGRESSION = Fuser("logistic-regression", logistic, trained=True, soft=True, class_conscious=False)
SINGLE_BEST = Fuser("single-best", single_best, trained=True, soft=True, class_conscious=True)
GREEDY_AVERAGE = Fuser("greedy-average", greedy_average, trained=True, soft=True, class_conscious=True)
