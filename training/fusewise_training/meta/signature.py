"""The statistical signature: many rows of features become one."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise_training.export.graphs import floats, ints, mean

STATISTICS = ("mean", "deviation", "maximum", "minimum", "25%", "50%", "75%")


def signature(rows: Var) -> Var:
    """[N, K, F] -> [N, 7 * F]: the F means, then the F deviations, and so on. K may be 1."""
    count = op.shape(rows, start=1, end=2)
    ordered, _ = op.top_k(rows, count, axis=1, largest=0)
    shifted = op.sub(rows, op.slice(rows, ints(0), ints(1), ints(1)))  # a constant column is exactly zero
    centred = op.sub(shifted, mean(shifted, 1, keep=True))
    deviation = op.sqrt(mean(op.mul(centred, centred), 1, keep=True))

    places = op.mul(op.cast(op.sub(count, ints(1)), to=np.float32), floats([1, 0, 0.25, 0.5, 0.75]))
    below, above = (
        op.gather(ordered, op.cast(to(places), to=np.int64), axis=1) for to in (op.floor, op.ceil)
    )
    between = op.unsqueeze(op.sub(places, op.floor(places)), ints(1))
    quantiles = op.add(below, op.mul(between, op.sub(above, below)))
    return op.flatten(op.concat([mean(rows, 1, keep=True), deviation, quantiles], axis=1))
