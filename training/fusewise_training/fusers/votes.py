"""Fixed rules over labels and ranks."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise_training.architecture import Fuser
from fusewise_training.export.classifiers import one_hot
from fusewise_training.fusers.mean import weighted_mean


def labels(probabilities: Var) -> Var:
    """[N, M, C]: one for each member's best class."""
    return one_hot(op.arg_max(probabilities, axis=2), class_count(probabilities))


def class_count(probabilities: Var) -> int:
    return int(np.asarray(probabilities.unwrap_tensor().shape)[-1])


def majority(probabilities: Var, weights: Var) -> Var:
    """Each class's share of the votes. A tie goes to the first class."""
    return weighted_mean(labels(probabilities), weights)


MAJORITY_VOTE = Fuser("majority-vote", lambda *_: majority, trained=False, soft=False, class_conscious=False)
