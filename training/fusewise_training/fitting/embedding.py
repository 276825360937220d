"""What a device needs to learn from a few examples: a space to compare windows in, and class prototypes."""

import warnings

import numpy as np
import spox.opset.ai.onnx.v21 as op
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.augmentation import AUGMENTED
from fusewise_training.export.graphs import build, floats, ratio, take, total
from fusewise_training.features.training_set import TrainingSet


class Embedding:
    """Features, whitened by their covariance within one class and group: what varies while a person keeps
    doing one thing counts for little. A window's median distance from its class's mean is 1."""

    def __init__(self, training_set: TrainingSet) -> None:
        table, settings = training_set.table, SETTINGS.embedding
        self._layout = table.layout
        self._columns = _columns(training_set)
        # Ageing an array's sensors apart would blur the pattern across them, which lessons rely on.
        versions = [table.x] if training_set.config.signal.is_array else [table.x, table.version(AUGMENTED)]
        x = np.concatenate([each[:, self._columns] for each in versions])
        self._centre, overall = x.mean(0), x.var(0)
        cells = np.tile(table.y * (table.groups.max() + 1) + table.groups, len(versions))
        for cell in np.unique(cells):
            x[cells == cell] -= x[cells == cell].mean(0)
        spread = np.sqrt(x.var(0) + settings.variance_floor * overall)
        self._gain = np.divide(1, spread, out=0 * spread, where=spread > 1e-6 * np.abs(self._centre))
        z = x[:: 1 + len(x) // settings.max_rows] * self._gain
        _, sizes, self._axes = randomized_svd(z, min(settings.axes, *z.shape), n_iter=2, random_state=0)
        ridge = settings.shrinkage * z.var(0).mean() + 1e-9
        self._removed = 1 - np.sqrt(ridge / (ridge + sizes**2 / len(z)))  # the share of each axis
        self._unit = 1.0
        embedded = Graph(self.graph())(table.x, np.ones((1, len(table.layout.sensors)), np.float32))
        rows = [table.y == label for label in range(len(table.classes))]
        distances = [np.linalg.norm(embedded[own] - embedded[own].mean(0), axis=1) for own in rows]
        self._unit = max(float(np.median(np.concatenate(distances))), 0.1)
        each = int(np.clip(settings.max_prototypes // len(rows), *settings.prototypes_per_class))
        found = [_prototypes(table.x[own], embedded[own], each) for own in rows]
        self.prototypes: Array = np.concatenate(found)  # [P, F]
        self.prototype_classes = tuple(label for label, own in enumerate(found) for _ in own)

    def graph(self) -> bytes:
        """From `features[N, F]` and `trusted[1, S]`. Columns that need an untrusted sensor are left out."""
        layout, limit = self._layout, SETTINGS.embedding.z_limit
        owners = np.take(layout.owners, self._columns)
        borrowed = [layout.families[column].startswith(("joint", "upright")) for column in self._columns]
        references = np.where(
            borrowed, np.take(layout.references or range(len(layout.sensors)), owners), owners
        )

        def embed(features: Var, trusted: Var) -> Var:
            kept = op.mul(take(trusted, owners), take(trusted, references))
            z = op.mul(op.sub(take(features, self._columns), floats(self._centre)), floats(self._gain))
            z = op.mul(op.clip(z, floats(-limit), floats(limit)), kept)
            axes = floats(self._axes * np.sqrt(self._removed)[:, None])
            z = op.sub(z, op.matmul(op.gemm(z, axes, transB=1), axes))
            return op.mul(z, op.sqrt(ratio(floats(len(owners) / self._unit**2), total(kept, 1, keep=True))))

        return build(
            embed, "embedded", features=("N", len(layout.owners)), trusted=("K", len(layout.sensors))
        )


def _columns(training_set: TrainingSet) -> list[int]:
    """All but signs of faults, and the raw features of sensors that have logarithms."""
    layout = training_set.table.layout
    logged = {layout.owners[column] for column in layout.view("log")}
    unwanted = {*layout.view("diagnostics"), *layout.view("paper", sensors=logged)}
    if not training_set.config.trigger:  # a recording that begins in a smell has that for its baseline
        unwanted |= _relative_to_baseline(training_set)
    return [column for column in layout.view() if column not in unwanted]


def _relative_to_baseline(training_set: TrainingSet) -> set[int]:
    if not len(training_set.config.signal.baselined):
        return set()
    graph, windows = Graph(training_set.graph), training_set.clips[0].windows.rows(np.zeros(16, int))
    sizes = np.abs(windows.baseline) + training_set.spread
    baselines = np.random.default_rng(0).uniform(0.5, 2, sizes.shape).astype(np.float32) * sizes
    changed = graph(windows.values, baselines) != graph(windows.values, windows.baseline)
    return set(np.flatnonzero(changed.any(0)).tolist())


def _prototypes(x: Array, embedded: Array, count: int) -> list[Array]:
    """The mean features of each k-means cluster."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # some rows may be equal
        clusters = KMeans(min(count, len(x)), n_init=1, max_iter=20, random_state=0).fit_predict(embedded)
    return [x[clusters == cluster].mean(0) for cluster in np.unique(clusters)]
