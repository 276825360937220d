"""Fitting a member, predicting with it, and exporting it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.architecture import Member
from fusewise_training.export.classifiers import check, classifier
from fusewise_training.export.graphs import build, ints, take, width_of
from fusewise_training.features.table import FeatureTable


@dataclass(frozen=True)
class Fitted:
    member: Member
    estimator: Any
    classes: int  # the estimator may have seen fewer

    def probabilities(self, x: Array) -> Array:
        """[N, C] from rows of all features."""
        result = np.zeros((len(x), self.classes), np.float32)
        result[:, self.estimator.classes_] = self.estimator.predict_proba(
            np.take(x, self.member.view, axis=1)
        )
        return result

    def graph(self, features: Var) -> Var:
        """The same as a graph."""
        view = self.member.view
        x = features if view == tuple(range(width_of(features))) else take(features, view)
        return classifier(self.estimator, x, self.classes)

    def check(self, exported: Array, x: Array) -> None:
        """ExportError unless that is what it gives for these rows."""
        check(f"member {self.member.name}", exported, self.probabilities(x))


def fit_member(member: Member, table: FeatureTable, seed: int, rows: Array | None = None) -> Fitted:
    """On all rows, or those of a mask. With many versions, each row is used in about two of them."""
    chosen = np.arange(len(table.y)) if rows is None else np.flatnonzero(rows)
    step = max(1, len(member.learns_from) // 2)
    parts = [(name, chosen[index % step :: step]) for index, name in enumerate(member.learns_from)]
    x = np.concatenate([table.version(name)[own].take(member.view, axis=1) for name, own in parts])
    y = np.concatenate([table.target(member.present)[own] for _, own in parts])
    return Fitted(member, member.make(seed).fit(x, y), len(table.classes))


def export_member(fitted: Fitted, width: int) -> bytes:
    """From all `features[N, width]` to `probabilities[N, C]`."""
    return build(fitted.graph, "probabilities", features=("N", width))


def export_jointly(members: Sequence[Fitted], x: Array) -> bytes:
    """From all features to `probabilities[N, M, C]`; checked on the rows `x`."""

    def joint(features: Var) -> Var:
        outputs = op.concat([each.graph(features) for each in members], axis=1)
        return op.reshape(outputs, ints(-1, len(members), members[0].classes))

    onnx = build(joint, "probabilities", features=("N", x.shape[1]))
    for each, exported in zip(members, Graph(onnx)(x).swapaxes(0, 1), strict=True):
        each.check(exported, x)
    return onnx


def check_member(fitted: Fitted, onnx: bytes, x: Array) -> None:
    fitted.check(Graph(onnx)(x), x)
