"""The second paper's nested validation: 5 outer folds, with 5 inner ones for the fusers to learn from."""

import numpy as np

from fusewise.model.graph import Graph
from fusewise_training import catalogue
from fusewise_training.evaluation.sweep import folds_of
from fusewise_training.features.table import FeatureTable, Layout
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fusers.exporting import export_fuser
from fusewise_training.members.classic import eight
from fusewise_training.members.fitted import fit_member
from fusewise_training.studies.runner import Result

FOLDS = 5


def fit_classifiers(table: FeatureTable, fold: int, seed: int) -> Result:
    """The eight's outputs for one outer fold's training rows (out of fold) and for its test rows."""
    held = folds_of(table, FOLDS, seed) == fold
    train, test = table.rows(~held), table.rows(held)
    members = eight(table.layout.view())
    return {
        "inner": OutOfFoldCache(train, folds_of(train, FOLDS, seed), seed, jobs=1).outputs(members),
        "inner_y": train.y,
        "outer": np.stack([fit_member(each, train, seed).probabilities(test.x) for each in members], axis=1),
        "outer_y": test.y,
    }


def fit_fusers(fold: Result, names: list[str], seed: int) -> Result:
    """The accuracy on a fold's test rows of each of the eight, and of these architectures' fusers."""
    outputs, y = fold["outer"], fold["outer_y"]
    fused = []
    for architecture in catalogue.build(names, Layout.plain(series=1), seed):
        graph = Graph(export_fuser(architecture.fuser, fold["inner"], fold["inner_y"], seed))
        fused.append(graph(outputs, np.ones(outputs.shape[:2], np.float32)).argmax(axis=1) == y)
    return {"singles": (outputs.argmax(axis=2) == y[:, None]).mean(axis=0), "fused": np.mean(fused, axis=1)}
