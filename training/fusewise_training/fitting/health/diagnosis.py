"""The health graph: from a row of features to each sensor's condition, and its distance from each class."""

from collections.abc import Sequence

import numpy as np
import spox.opset.ai.onnx.v21 as op
from sklearn.ensemble import ExtraTreesClassifier
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.choices import OK, UNLIKE
from fusewise.model.graph import Graph
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.augmentation import AUGMENTED, CLEAN, COARSE
from fusewise_training.data.faults import faults_of
from fusewise_training.export.classifiers import classifier
from fusewise_training.export.graphs import build, floats, ints, smallest, take, total
from fusewise_training.features.paper import END
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.health.mahalanobis import MahalanobisModel, distances
from fusewise_training.fitting.health.witnesses import Witnesses, need_witnesses


def conditions(training_set: TrainingSet) -> tuple[str, ...]:
    return (OK, *training_set.faults, UNLIKE)


class SensorFaultClassifier:
    """Extra trees that tell one sensor's injected faults from health, with outlier rejection.

    A condition's probability is scaled down where the window's Mahalanobis distance from that condition's
    training rows is large. The remainder goes to `unlike_training`, which therefore needs no examples.
    """

    def __init__(self, training_set: TrainingSet, sensor: int, rows: Array, seed: int) -> None:
        settings = SETTINGS.health
        table, layout = training_set.table, training_set.table.layout
        logged = layout.view("log", sensors=[sensor])
        self.view = layout.view(
            "diagnostics", *(("log", "relative") if logged else ("paper", "moments")), sensors=[sensor]
        )
        self.diagnostics = layout.view("diagnostics", sensors=[sensor]) or self.view
        self.in_array = bool(layout.view("relative", sensors=[sensor]))
        self.names = conditions(training_set)[:-1]
        possible = faults_of(training_set.config.sensors[sensor])
        versions = [(CLEAN, COARSE) if name == OK else (name,) * (name in possible) for name in self.names]
        rng = np.random.default_rng([seed, sensor])

        def sample(names: Sequence[str], view: Sequence[int], most: int) -> tuple[Array, Array]:
            picks = [rng.permutation(rows)[:most] for _ in names]
            x = [table.version(name)[pick[:, None], view] for name, pick in zip(names, picks, strict=True)]
            return np.concatenate(x), table.y[np.concatenate(picks)]

        faulty_rows = min(settings.faulty_rows, len(rows) // 2 + 1)
        examples = {
            index: sample(names, self.view, faulty_rows if index else settings.healthy_rows)[0]
            for index, names in enumerate(versions)
            if names
        }
        leaves = int(np.clip(settings.total_leaves // len(layout.sensors), 60, 500))
        self.forest = ExtraTreesClassifier(
            int(np.clip(settings.total_trees // len(layout.sensors), 6, settings.trees)),
            min_samples_leaf=3,
            max_features=0.25,
            max_leaf_nodes=leaves,
            random_state=seed,
        ).fit(
            np.asfortranarray(np.concatenate(list(examples.values()))),
            np.repeat(list(examples), [len(x) for x in examples.values()]),
        )

        classes = len(table.classes)
        healthy, ridge = (
            ((CLEAN, COARSE), settings.ridge)
            if logged
            else ((CLEAN, AUGMENTED, COARSE), settings.class_ridge)
        )
        x, y = sample(healthy, self.view, settings.mahalanobis_rows)
        self.classes = MahalanobisModel(x, y, classes, ridge=ridge)
        self.witnesses = (
            Witnesses(training_set, sensor, rows, self.classes.nearest(x))
            if layout.view("moments", sensors=[sensor])
            else None
        )
        resolution = 1e-7 if layout.families[self.diagnostics[0]] == "paper" else settings.resolution
        samples = [
            sample(names or versions[0], self.diagnostics, settings.mahalanobis_rows) for names in versions
        ]
        self.by_condition = [MahalanobisModel(x, y, classes, resolution) for x, y in samples]
        nearest = Graph(build(self._nearest, "nearest", diagnostics=("N", len(self.diagnostics))))
        spot_checks = (nearest(x[:: 1 + len(x) // 1000])[:, index] for index, (x, _) in enumerate(samples))
        self.limits = [np.quantile(own, 0.99) + settings.outlier_margin for own in spot_checks]

    def graph(self, features: Var) -> Var:
        """[N, K + C]."""
        x = take(features, self.view)
        slack = op.sub(floats(self.limits), self._nearest(take(features, self.diagnostics)))
        known = op.mul(classifier(self.forest, x, len(self.names)), op.sigmoid(op.mul(slack, floats(5))))
        unlike = op.relu(op.sub(floats(1), total(known, 1, True)))
        return op.concat([known, unlike, op.flatten(distances([self.classes], x))], axis=1)

    def _nearest(self, diagnostics: Var) -> Var:
        """[N, K - 1]: the distance from the nearest class, under each condition that it was trained on."""
        return smallest(distances(self.by_condition, diagnostics), 2)


def health_graph(
    classifiers: Sequence[SensorFaultClassifier], width: int, usual: tuple[Array, Array] | None = None
) -> bytes:
    """To `health[N, S, K + C]`. `usual` is the centre and spread `[S, C]` in which distances are given."""

    def health(features: Var) -> Var:
        rows = op.concat([op.unsqueeze(each.graph(features), ints(1)) for each in classifiers], axis=1)
        count = len(classifiers[0].names) + 1
        if sum(in_array := [each.in_array for each in classifiers]) >= SETTINGS.features.min_array_size:
            rows = _discount_by_peers(rows, np.array(in_array), count)
        if any(each.witnesses for each in classifiers):
            names = (*classifiers[0].names, UNLIKE)
            rows = need_witnesses(rows, features, [each.witnesses for each in classifiers], names)
        if usual is None:
            return rows
        before = [(0, 0), (count, 0)]
        centre, spread = np.pad(usual[0], before), np.pad(usual[1], before, constant_values=1)
        return op.div(op.sub(rows, floats(centre)), floats(spread))

    return build(health, "health", features=("N", width))


def _discount_by_peers(rows: Var, in_array: Array, conditions: int) -> Var:
    """Scale an array sensor's fault probabilities by how healthy the other sensors look.

    If all look faulty, the array has drifted or met a new gas, and leaving sensors out would not help.
    """
    ok, faults, rest = (
        op.slice(rows, ints(start), ints(end), ints(2))
        for start, end in [(0, 1), (1, conditions), (conditions, END)]
    )
    others = np.outer(in_array, in_array) * (1 - np.eye(len(in_array))) / (in_array.sum() - 1)
    peers_ok = op.add(
        op.matmul(floats(others / SETTINGS.health.healthy_peers), ok), floats(~in_array[:, None])
    )
    faults = op.mul(faults, op.min([peers_ok, floats(1)]))
    return op.concat([op.sub(floats(1), total(faults, 2, True)), faults, rest], axis=2)
