"""What fusewise is measured against. Each takes windows `[N, 6, T]`."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

from fusewise.model.graph import Graph
from fusewise_training.export.graphs import build
from fusewise_training.features.paper import motion


def paper_features(windows):
    graph = Graph(build(motion, "features", values=("N", 3, "T")))
    return graph(np.ascontiguousarray(windows, "f4").reshape(-1, 3, windows.shape[2])).reshape(
        len(windows), -1
    )


def fit_peers(windows, labels, seed):
    """A function from windows to labels, for each peer."""
    from aeon.classification.convolution_based import MiniRocketClassifier
    from deslib.des import KNORAU

    KNORAU._validate_data = validate_data  # a method that scikit-learn has since made a function
    x = paper_features(windows)
    classes, y = np.unique(labels, return_inverse=True)
    forest = RandomForestClassifier(random_state=seed).fit(x, labels)
    half = np.random.default_rng(seed).random(len(x)) < 0.5  # one for the pool, one to judge its competence
    scale = StandardScaler().fit(x).transform
    pool = RandomForestClassifier(random_state=seed).fit(scale(x[half]), y[half])
    knora = KNORAU(pool.estimators_, random_state=seed).fit(scale(x[~half]), y[~half])
    return {
        "the paper's aggregation": lambda new: forest.predict(paper_features(new)),
        "DESlib KNORA-U": lambda new: classes[knora.predict(scale(paper_features(new)))],
        "aeon MiniRocket": MiniRocketClassifier(random_state=seed).fit(windows, labels).predict,
    }
