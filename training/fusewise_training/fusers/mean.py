"""The soft vote."""

import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise_training.architecture import Fuser
from fusewise_training.export.graphs import ints, ratio, total


def weighted_mean(probabilities: Var, weights: Var) -> Var:
    summed = total(op.mul(probabilities, op.unsqueeze(weights, ints(2))), 1)
    return ratio(summed, total(summed, 1, keep=True))


SOFT_VOTE = Fuser("soft-vote", lambda *_: weighted_mean, trained=False, soft=True, class_conscious=True)
