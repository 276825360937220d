"""Making the signatures of several domains comparable: SFFS with the T transform, or PCA.

SFFS is sequential floating forward selection. The first paper's T transform gives each domain its own block
of columns; see `Signatures`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import spox.opset.ai.onnx.v21 as op
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.export.graphs import take

FEWEST = 3  # columns that SFFS keeps for a domain
COMPONENTS = 5


@dataclass(frozen=True)
class Signatures:
    """The T layout: a flag for each domain, then a block for each. A row is zero outside its own."""

    x: Array
    widths: tuple[int, ...]

    @classmethod
    def of(cls, signatures: Sequence[Array], domains: Sequence[int], widths: Sequence[int]) -> Signatures:
        made = cls(np.zeros((len(signatures), len(widths) + sum(widths)), np.float32), tuple(widths))
        for row, signature, domain in zip(made.x, signatures, domains, strict=True):
            row[domain], row[made.block(domain)] = 1, signature
        return made

    @property
    def domains(self) -> Array:
        return np.asarray(self.x[:, : len(self.widths)].argmax(axis=1))

    def block(self, domain: int) -> Array:
        return len(self.widths) + sum(self.widths[:domain]) + np.arange(self.widths[domain])

    def rows(self, rows: Array) -> Signatures:
        return Signatures(self.x[rows], self.widths)


@dataclass(frozen=True)
class Selection:
    columns: Array

    def __call__(self, x: Array) -> Array:
        return x[:, self.columns]

    def graph(self, x: Var) -> Var:
        return take(x, self.columns)


@dataclass(frozen=True)
class Projection:
    matrix: Array  # float64, so that numpy and ONNX round to the same float32

    def __call__(self, x: Array) -> Array:
        return np.asarray(x @ self.matrix, np.float32)

    def graph(self, x: Var) -> Var:
        return op.cast(op.matmul(op.cast(x, to=np.float64), op.const(self.matrix)), to=np.float32)


@dataclass(frozen=True)
class Search:
    """How far SFFS goes. Its cost grows with the product of all three."""

    candidates: int = 12  # the columns that it may choose from: those of the highest F-ratio
    most: int = 8
    trees: int = 10


def floating_selection(x: Array, labels: Array, search: Search, seed: int) -> Array:
    """Some columns of x, by a forest's accuracy under shuffled 3-fold validation (Pudil et al., 1994)."""
    candidates = np.argsort(-_explained(x, labels), kind="stable")[: search.candidates]
    if len(np.unique(labels)) < 2 or min(len(x), len(candidates)) <= FEWEST:
        return candidates[:FEWEST]
    forest = RandomForestClassifier(search.trees, random_state=seed)
    folds = KFold(3, shuffle=True, random_state=seed)

    @cache
    def score(subset: frozenset[int]) -> float:
        return float(cross_val_score(forest, x[:, candidates[sorted(subset)]], labels, cv=folds).mean())

    best: dict[int, frozenset[int]] = {}  # of each size
    chosen: frozenset[int] = frozenset()
    while len(chosen) < min(search.most, len(candidates)):
        before = chosen
        chosen = max((before | {each} for each in range(len(candidates)) if each not in before), key=score)
        best[len(chosen)] = max(best.get(len(chosen), chosen), chosen, key=score)
        while len(chosen) > 2:  # drop earlier columns for as long as that sets a record
            smaller = max((chosen - {each} for each in sorted(chosen & before, reverse=True)), key=score)
            if score(smaller) <= max(score(chosen), score(best[len(smaller)])):
                break
            best[len(smaller)] = chosen = smaller
    chosen = max((best[size] for size in best if size >= FEWEST), key=score)
    return np.asarray(candidates[sorted(chosen)])


def sffs(signatures: Signatures, labels: Array, search: Search, seed: int) -> Selection:
    chosen = []
    for domain in np.unique(signatures.domains):
        own, block = signatures.domains == domain, signatures.block(domain)
        chosen.append(block[floating_selection(signatures.x[own][:, block], labels[own], search, seed)])
    return Selection(np.concatenate(chosen))


def pca(signatures: Signatures) -> Projection:
    """Each domain's standardised signatures, on the same few columns."""
    matrix = np.zeros((signatures.x.shape[1], COMPONENTS))
    for domain in np.unique(signatures.domains):
        block = signatures.block(domain)
        own = signatures.x[signatures.domains == domain][:, block].astype(float)
        if count := min(COMPONENTS, len(own) - 1):
            scaler = StandardScaler().fit(own)
            axes = PCA(count, svd_solver="full").fit(scaler.transform(own)).components_ / scaler.scale_
            matrix[block, :count], matrix[domain, :count] = axes.T, -axes @ scaler.mean_
    return Projection(matrix)


def _explained(x: Array, labels: Array) -> Array:
    """The share of each column's variance that lies between labels. It ranks as the F-ratio does."""
    centred = x - x.mean(axis=0, dtype=float)
    between = sum(centred[labels == each].sum(axis=0) ** 2 / np.sum(labels == each) for each in set(labels))
    return np.asarray(between / np.maximum((centred**2).sum(axis=0), 1e-300))
