"""The default member that is not linear: extra trees on plain statistics and spectra."""

from collections.abc import Collection
from typing import Self

import numpy as np
import spox.opset.ai.onnx.v21 as op
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import ExtraTreesClassifier
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.architecture import Member
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.augmentation import AUGMENTED, CLEAN
from fusewise_training.export.graphs import floats
from fusewise_training.export.trees import forest
from fusewise_training.features.table import Layout, View

PLAIN_FAMILIES = ("paper", "moments", "course", "spectrum")


class SmoothedTrees(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """No class gets zero, which in a product would veto it. Classes weigh the same, as in the LDA."""

    def __init__(self, seed: int, trees: int, leaves: int, smoothing: float) -> None:
        self.seed, self.trees, self.leaves, self.smoothing = seed, trees, leaves, smoothing

    def fit(self, x: Array, y: Array) -> Self:
        self.forest_ = ExtraTreesClassifier(
            self.trees,
            min_samples_leaf=2,
            max_leaf_nodes=self.leaves,
            class_weight="balanced",
            random_state=self.seed,
        ).fit(np.asfortranarray(x), y)  # trees read a column at a time
        self.classes_, self.estimators_ = self.forest_.classes_, self.forest_.estimators_
        self._kept, self._even = 1 - self.smoothing, self.smoothing / len(self.classes_)
        return self

    def predict_proba(self, x: Array) -> Array:
        result: Array = self.forest_.predict_proba(x) * self._kept + self._even
        return result

    def graph(self, x: Var) -> Var:
        return op.add(op.mul(forest(self.forest_, x), floats(self._kept)), floats(self._even))


def plain_trees(layout: Layout, sensors: Collection[int] | None = None) -> Member:
    return trees(layout, layout.view(*PLAIN_FAMILIES, sensors=sensors), CLEAN, AUGMENTED)


def trees(layout: Layout, view: View, *versions: str) -> Member:
    who = "+".join(layout.sensors[sensor] for sensor in layout.sensors_of(view))
    return Member(f"trees {who} {versions[-1]}", view, _make, versions)


def _make(seed: int) -> SmoothedTrees:
    settings = SETTINGS.members
    return SmoothedTrees(seed, settings.trees, settings.leaves, settings.tree_smoothing)
