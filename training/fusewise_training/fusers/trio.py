"""Our fuser for the eight classifiers: the mean of three stackers that overfit in different ways."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.architecture import Fuser, Rule
from fusewise_training.export.classifiers import check_classifier, classifier, with_mixtures
from fusewise_training.export.graphs import floats, total

FLOOR = 0.02  # added before the logarithm, so that a member that is confidently wrong has no veto
SHRINKAGE = 5.0


def trio(outputs: Array, y: Array, seed: int) -> Rule:
    """A weighted product of the members, a regression on their logarithms, and extra trees."""
    classes = outputs.shape[2]
    logs = np.log(outputs + FLOOR)
    powers = _powers(logs.astype(float), y)
    flat, flat_logs = outputs.reshape(len(y), -1), logs.reshape(len(y), -1)
    regression = LogisticRegression(alpha=10, max_iter=500).fit(flat_logs.astype(float), y)
    trees = ExtraTreesClassifier(min_samples_leaf=2, random_state=seed).fit(flat, y)
    check_classifier("stack-trio's regression", regression, with_mixtures(flat_logs), classes)
    check_classifier("stack-trio's trees", trees, with_mixtures(flat), classes)

    def rule(probabilities: Var, _: Var) -> Var:
        logarithms = op.log(op.add(probabilities, floats(FLOOR)))
        answers = [
            op.softmax(total(op.mul(logarithms, floats(powers[:, None])), 1)),
            classifier(regression, op.flatten(logarithms), classes),
            classifier(trees, op.flatten(probabilities), classes),
        ]
        return op.mean(answers)

    return rule


def _powers(logs: Array, y: Array) -> Array:
    """Each member's exponent, not negative, in the product that makes the true classes likeliest."""
    truth = np.eye(logs.shape[2])[y]

    def loss(powers: Array) -> tuple[float, Array]:
        fused = log_softmax(powers @ logs, axis=1)
        slope = np.einsum("nmc,nc->m", logs, np.exp(fused) - truth)
        return SHRINKAGE * powers @ powers / 2 - (fused * truth).sum(), SHRINKAGE * powers + slope

    members = logs.shape[1]
    return np.asarray(minimize(loss, np.zeros(members), jac=True, bounds=[(0, None)] * members).x)


STACK_TRIO = Fuser("stack-trio", trio, trained=True, soft=True, class_conscious=False, maskable=False)
