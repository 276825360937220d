"""Mahalanobis distances from a Gaussian for each class."""

from collections.abc import Sequence

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import build, floats, ints, mean, smallest


class MahalanobisModel:
    """A Gaussian for each label. Covariances are shrunk towards the pooled one, more so with few rows.

    A difference under `resolution` in a column counts for little, however small the column's variance.
    """

    def __init__(
        self,
        x: Array,
        labels: Array,
        count: int,
        resolution: float = 1e-7,
        ridge: float = SETTINGS.health.ridge,
    ) -> None:
        settings = SETTINGS.health
        x = x.astype(np.float64)
        self.centre = x.mean(0)
        least_scale = 1e-4 * np.abs(self.centre) + resolution / ridge**0.5
        basis = np.diag(1 / np.maximum(x.std(0), least_scale))
        z = (x - self.centre) @ basis
        if z.shape[1] > settings.max_dimensions:
            axes = np.linalg.eigh(z.T @ z)[1][:, -settings.max_dimensions :]
            basis, z = basis @ axes, z @ axes
        size = z.shape[1]
        groups = [z[labels == label] if (labels == label).any() else z for label in range(count)]
        means = np.array([group.mean(0) for group in groups])
        scatters = np.array([(group - at).T @ (group - at) for group, at in zip(groups, means, strict=True)])
        rows = np.array([len(group) for group in groups])[:, None, None]
        shrunk = (scatters + size * scatters.sum(0) / rows.sum()) / (rows + size)
        covariances = shrunk + ridge * np.eye(size)
        whiten = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
        self.weights = np.hstack(list(basis @ whiten))
        self.bias = -np.einsum("li,lij->lj", means, whiten)

    def nearest(self, x: Array) -> Array:
        """[N]: the least of its `distances`."""
        graph = Graph(
            build(lambda rows: smallest(distances([self], rows), 2), "nearest", x=("N", x.shape[1]))
        )
        return graph(x)[:, 0]


def distances(models: Sequence[MahalanobisModel], x: Var) -> Var:
    """[N, models, count]: the logarithm of the mean squared Mahalanobis distance from each Gaussian."""
    origin = models[0].centre  # taken off first, since float32 loses small differences between large numbers
    bias = np.concatenate([each.bias.ravel() + (origin - each.centre) @ each.weights for each in models])
    z = op.gemm(op.sub(x, floats(origin)), floats(np.hstack([each.weights for each in models])), floats(bias))
    z = op.reshape(op.clip(z, floats(-1e6), floats(1e6)), ints(-1, len(models), *models[0].bias.shape))
    return op.log(op.add(mean(op.mul(z, z), 3), floats(1e-3)))
