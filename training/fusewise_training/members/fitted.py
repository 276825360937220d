"""Fitting a member, predicting with it, and exporting it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.architecture import Member
from fusewise_training.export.classifiers import check, classifier
from fusewise_training.export.graphs import build, take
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
    view = fitted.member.view

    def member(features: Var) -> Var:
        x = features if view == tuple(range(width)) else take(features, view)
        return classifier(fitted.estimator, x, fitted.classes)

    return build(member, "probabilities", features=("N", width))


def check_member(fitted: Fitted, onnx: bytes, x: Array) -> None:
    check(f"member {fitted.member.name}", Graph(onnx)(x), fitted.probabilities(x))
