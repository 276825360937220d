"""Fixed rules over labels and ranks."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.architecture import Fuser, Rule
from fusewise_training.export.classifiers import TIE, winners
from fusewise_training.export.graphs import floats, ints, largest, ratio, total
from fusewise_training.fusers.mean import weighted_mean

MODULUS = 101  # a prime, small enough for float32 to hold the hash's sums exactly


def normalised(support: Var) -> Var:
    return ratio(support, total(support, 1, keep=True))


def present(weights: Var) -> Var:
    """[N, M, 1]: one for each member that takes part."""
    return op.unsqueeze(op.sign(weights), ints(2))


def majority(probabilities: Var, weights: Var) -> Var:
    """Each class's share of the votes. A tie goes to the first class."""
    return weighted_mean(winners(probabilities), weights)


def borda(probabilities: Var, weights: Var) -> Var:
    """A class gets a point for each class that a member ranks below it."""
    return weighted_mean(op.add(_below(probabilities), floats(TIE)), weights)


def highest_rank(outputs: Array, _: Array, seed: int) -> Rule:
    """Each class takes its best rank. A hash of the ranks breaks ties, so that a replay is reproducible."""
    classes = outputs.shape[2]
    mixing = np.random.default_rng(seed).integers(MODULUS, size=(outputs[0].size, classes))

    def rule(probabilities: Var, weights: Var) -> Var:
        below = op.mul(_below(probabilities), present(weights))
        best = largest(below, 1)
        tied = op.cast(op.equal(best, largest(best, 1, keep=True)), to=np.float32)
        hashes = op.mod(op.matmul(op.flatten(below), floats(mixing)), floats(MODULUS), fmod=1)
        return normalised(op.mul(tied, op.add(hashes, floats(100 * MODULUS))))

    return rule


def _below(probabilities: Var) -> Var:
    """[N, M, C]: how many classes the member ranks below this one."""
    lead = op.sub(op.unsqueeze(probabilities, ints(3)), op.unsqueeze(probabilities, ints(2)))
    return total(op.cast(op.greater(lead, floats(TIE)), to=np.float32), 3)


MAJORITY_VOTE = Fuser("majority-vote", lambda *_: majority, trained=False, soft=False, class_conscious=False)
HIGHEST_RANK = Fuser("highest-rank", highest_rank, trained=False, soft=True, class_conscious=True)
BORDA_COUNT = Fuser("borda-count", lambda *_: borda, trained=False, soft=True, class_conscious=True)
