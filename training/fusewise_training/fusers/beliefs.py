"""Trained rules that learn from which labels the members gave, and which were true."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.optimize import brentq
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.architecture import Fuser, Rule
from fusewise_training.export.classifiers import winners
from fusewise_training.export.graphs import floats, ints, largest
from fusewise_training.fusers.mean import weighted_mean
from fusewise_training.fusers.votes import majority, normalised, present


def confusions(outputs: Array, y: Array) -> Array:
    """[M, predicted, true] counts."""
    _, members, classes = outputs.shape
    counts = np.zeros((members, classes, classes))
    np.add.at(counts, (np.arange(members), outputs.argmax(axis=2), y[:, None]), 1)
    return counts


def bayes_belief(outputs: Array, y: Array, _: int) -> Rule:
    """The product over members of P(class | the member's label)."""
    classes = outputs.shape[2]
    counts = confusions(outputs, y) + 1 / classes  # additive smoothing, so that no member has a veto
    beliefs = np.log(counts / counts.sum(axis=2, keepdims=True)).reshape(-1, classes)

    def rule(probabilities: Var, weights: Var) -> Var:
        predicted = op.mul(winners(probabilities), op.unsqueeze(weights, ints(2)))
        return op.softmax(op.matmul(op.flatten(predicted), floats(beliefs)))

    return rule


def knowledge_space(outputs: Array, y: Array, _: int) -> Rule:
    """The classes of the training rows that got the same labels from the members present.

    Only the tuples seen are stored. The majority vote, weighted as half a row, settles ties and new tuples.
    """
    cells, cell = np.unique(outputs.argmax(axis=2), axis=0, return_inverse=True)
    counts = np.zeros((len(cells), outputs.shape[2]))
    np.add.at(counts, (cell, y), 1)

    def rule(probabilities: Var, weights: Var) -> Var:
        predicted = op.cast(op.arg_max(winners(probabilities), axis=2, keepdims=0), to=np.float32)
        # The squared distance to each tuple, as one product: whole numbers, so zero is exact.
        asked = op.sign(weights)
        terms = op.concat(
            [op.mul(asked, op.mul(predicted, predicted)), op.mul(asked, predicted), asked], axis=1
        )
        apart = op.matmul(terms, floats(np.hstack([np.ones_like(cells), -2 * cells, cells**2]).T))
        seen = op.matmul(op.sub(floats(1), op.sign(apart)), floats(counts))
        return normalised(op.add(seen, op.mul(majority(probabilities, weights), floats(0.5))))

    return rule


def fuzzy_integral(outputs: Array, y: Array, _: int) -> Rule:
    """A member's density for a class is its F-score on that class."""
    counts = confusions(outputs, y)
    right, totals = counts.diagonal(axis1=1, axis2=2), counts.sum(axis=1) + counts.sum(axis=2)
    scores = 2 * right / totals.clip(min=1)
    return sugeno(scores.clip(0.01, 0.99))


def sugeno(densities: Array) -> Rule:
    """Sugeno's integral over a λ-measure for each class, from `densities[M, C]`."""
    lambdas = np.array([_lambda(column) for column in densities.T])
    logs = np.log1p(lambdas * densities)

    def rule(probabilities: Var, weights: Var) -> Var:
        support = op.mul(probabilities, present(weights))
        # [N, M, M, C]: for each member, those that support the class at least as much.
        allies = op.greater_or_equal(op.unsqueeze(support, ints(1)), op.unsqueeze(support, ints(2)))
        product = op.exp(op.reduce_sum(op.where(allies, floats(logs), floats(0)), ints(2), keepdims=0))
        measure = op.div(op.sub(product, floats(1)), floats(lambdas))
        integral = largest(op.min([support, measure]), 1)
        return normalised(op.add(integral, op.mul(weighted_mean(probabilities, weights), floats(1e-4))))

    return rule


def _lambda(densities: Array) -> float:
    """The root other than zero of prod(1 + λ g) = 1 + λ; near zero where the measure is additive."""

    def excess(value: float) -> float:
        return float(np.prod(1 + value * densities) - 1 - value)

    low, high = (-1, -1e-3) if densities.sum() > 1 else (1e-3, 1e5)
    return float(brentq(excess, low, high)) if excess(low) * excess(high) <= 0 else 1e-3


BAYES_BELIEF = Fuser("bayes-belief", bayes_belief, trained=True, soft=False, class_conscious=False)
KNOWLEDGE_SPACE = Fuser(
    "behavior-knowledge-space", knowledge_space, trained=True, soft=False, class_conscious=False
)
FUZZY_INTEGRAL = Fuser("fuzzy-integral", fuzzy_integral, trained=True, soft=True, class_conscious=True)
