"""Scoring the first paper's eight architectures on a dataset, by repeated cross-validation."""

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fusewise.base.samples import Array
from fusewise_training import catalogue
from fusewise_training.features.table import FeatureTable
from fusewise_training.fitting.cache import OutOfFoldCache

FOLDS = 3


def folds_of(table: FeatureTable, count: int, seed: int) -> Array:
    """Each row's fold: stratified, shuffled, and never parting a group."""
    folds = np.empty(len(table.y), int)
    if len(np.unique(table.groups)) == len(folds):  # rows dealt class by class, far faster than by group
        shuffled = np.random.default_rng(seed).permutation(len(folds))
        folds[shuffled[np.argsort(table.y[shuffled], kind="stable")]] = np.arange(len(folds)) % count
        return folds
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    for fold, (_, test) in enumerate(splitter.split(table.x, table.y, table.groups)):
        folds[test] = fold
    return folds


def thinned(table: FeatureTable, rows: int | None, seed: int) -> FeatureTable:
    if rows is None or rows >= len(table.y):
        return table
    return table.rows(np.sort(np.random.default_rng(seed).choice(len(table.y), rows, replace=False)))


def sweep(table: FeatureTable, folds: Array, trees: int, seed: int, jobs: int = 1) -> Array:
    """Accuracy [folds, 8], in the catalogue's order."""
    architectures = catalogue.first_paper(table.layout, seed, trees).values()
    cache = OutOfFoldCache(table, folds, seed, jobs)
    cache.fit(member for architecture in architectures for member in architecture.members)
    correct = np.stack([cache.fused(each).argmax(axis=1) == table.y for each in architectures], axis=1)
    return np.stack([correct[test].mean(axis=0) for test in cache.tests])


def score_repeatedly(
    table: FeatureTable, repeats: int, trees: int, rows: int | None, seed: int
) -> dict[str, Array]:
    """`scores[3 * repeats, 8]`. Each repeat draws its own rows, folds, shuffled columns and forests."""
    scores = []
    for draw in range(seed * repeats, (seed + 1) * repeats):
        sample = thinned(table, rows, draw)
        scores.append(sweep(sample, folds_of(sample, FOLDS, draw), trees, draw))
    return {"scores": np.concatenate(scores)}
