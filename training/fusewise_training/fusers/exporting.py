"""Fitting a fuser, and exporting it as a graph."""

from fusewise.base.samples import Array
from fusewise_training.architecture import Fuser
from fusewise_training.export.graphs import build


def export_fuser(fuser: Fuser, outputs: Array, y: Array, seed: int) -> bytes:
    """Fit on members' out-of-fold `outputs[N, M, C]`."""
    _, members, classes = outputs.shape
    rule = fuser.fit(outputs, y, seed)
    return build(rule, "fused", probabilities=("N", members, classes), weights=("N", members))
