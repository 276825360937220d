"""From a signature to a score for each architecture."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.classifiers import check, classifier, regressor, with_mixtures
from fusewise_training.export.graphs import build
from fusewise_training.meta.reducers import (
    Projection,
    Search,
    Selection,
    Signatures,
    floating_selection,
    pca,
    sffs,
)

FORMS = {"sffs": "SFFS + T", "pca": "PCA", "gains": "T, predicting gains"}

LIVE_SEARCH = Search(candidates=12, most=6, trees=5)


@dataclass(frozen=True)
class Recommender:
    reducer: Selection | Projection
    forest: Any  # names the winner, or predicts each architecture's gain
    architectures: int

    def scores(self, x: Array) -> Array:
        if isinstance(self.forest, ExtraTreesRegressor):
            return np.asarray(self.forest.predict(self.reducer(x)))
        return np.asarray(
            self.forest.predict_proba(self.reducer(x)) @ np.eye(self.architectures)[self.forest.classes_]
        )

    def graph(self, x: Var) -> Var:
        if isinstance(self.forest, ExtraTreesRegressor):
            return regressor(self.forest, self.reducer.graph(x))
        return classifier(self.forest, self.reducer.graph(x), self.architectures)

    def export(self, x: Array) -> bytes:
        """Reducer and forest as one graph, checked on these rows and on mixtures of them."""
        onnx = build(self.graph, "scores", signatures=("N", x.shape[1]))
        rows = with_mixtures(x).astype(np.float32)
        check("recommender", Graph(onnx)(rows), self.scores(rows))
        return onnx


def upsampled(labels: Array, seed: int) -> Array:
    """Every row, and duplicates that bring each label to the size of the largest."""
    random = np.random.default_rng(seed)
    kinds, counts = np.unique(labels, return_counts=True)
    repeats = (
        random.choice(np.flatnonzero(labels == kind), counts.max() - count)
        for kind, count in zip(kinds, counts, strict=True)
    )
    return np.concatenate([np.arange(len(labels)), *repeats])


def reducer_of(form: str, signatures: Signatures, labels: Array, search: Search, seed: int) -> Any:
    return sffs(signatures, labels, search, seed) if form == "sffs" else pca(signatures)


def fit_recommender(
    form: str, signatures: Signatures, labels: Array, accuracies: Array, search: Search, seed: int
) -> Recommender:
    """The paper's two forms learn the labels. Ours learns how far each architecture is from the best."""
    if form == "gains":
        gains = accuracies - accuracies.max(axis=1, keepdims=True)
        forest = ExtraTreesRegressor(min_samples_leaf=3, max_features=0.3, random_state=seed)
        everything = Selection(np.arange(signatures.x.shape[1]))
        return Recommender(everything, forest.fit(signatures.x, gains), accuracies.shape[1])
    reducer, rows = reducer_of(form, signatures, labels, search, seed), upsampled(labels, seed)
    forest = RandomForestClassifier(random_state=seed).fit(reducer(signatures.x)[rows], labels[rows])
    return Recommender(reducer, forest, accuracies.shape[1])


def winner_graph(signatures: Array, accuracies: Array, seed: int) -> Callable[[Var], Var]:
    """The paper's form for one device's episodes: `[N, D]` to the chance that each architecture wins.

    A device is one domain, so T is its one block. Of architectures that tie in an episode, the winner
    is the one that is best over all episodes.
    """
    signatures = signatures.astype(np.float32)
    labels = (accuracies + 1e-6 * accuracies.mean(axis=0, dtype=float)).argmax(axis=1)
    sample = np.random.default_rng(seed).permutation(len(labels))[: SETTINGS.recommender.paper_search_rows]
    reducer = Selection(floating_selection(signatures[sample], labels[sample], LIVE_SEARCH, seed))
    rows = upsampled(labels, seed)
    forest = RandomForestClassifier(50, max_leaf_nodes=SETTINGS.recommender.paper_leaves, random_state=seed)
    recommender = Recommender(
        reducer, forest.fit(reducer(signatures)[rows], labels[rows]), accuracies.shape[1]
    )
    recommender.export(signatures[sample])
    return recommender.graph
