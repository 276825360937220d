"""What fusewise is measured against. Each takes windows `[N, C, T]`, and gets fusewise's augmentation."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

from fusewise.base.samples import Windows
from fusewise.model.graph import Graph
from fusewise.model.manifest import KEEP, Option
from fusewise_training.data.augmentation import AUGMENTED, alter
from fusewise_training.data.faults import faults_of
from fusewise_training.export.graphs import build
from fusewise_training.features.paper import motion


def with_copies(config, windows, labels, seed, faults=True, version=AUGMENTED):
    """The windows, an augmented copy, and with `faults` four more, in each of which one sensor has a fault.

    The faults are those that fusewise injects, and a frozen or zero sensor, which it finds by a rule.
    """
    rng, spread = np.random.default_rng(seed), windows.std((0, 2))
    for sensor, where in zip(config.sensors, config.signal.slices, strict=True):
        spread[where] = np.sqrt((spread[where] ** 2).mean()) if sensor.is_vector else spread[where]

    places = [sensor.name.rpartition("_")[0] for sensor in config.sensors]

    def altered(values, version, only=None):
        cut = Windows(values, None, values[..., 0], None)
        return alter(config, spread, list(map(places.index, places)), cut, version, rng, only).values

    copies = [windows, altered(windows, version)]
    kinds = [
        (i, kind)
        for i, sensor in enumerate(config.sensors)
        for kind in (*faults_of(sensor), "frozen", "zero")
    ]
    for _ in range(4 * faults):
        copies.append(copy := windows.copy())
        drawn = rng.integers(len(kinds), size=len(copy))
        for index in np.unique(drawn):
            (sensor, kind), rows = kinds[index], drawn == index
            if kind in ("frozen", "zero"):
                where = config.signal.slices[sensor]
                copy[rows, where] = copy[rows, where, :1] * (kind == "frozen")
            else:
                copy[rows] = altered(copy[rows], kind, sensor)
    return np.vstack(copies), np.tile(labels, len(copies))


def minirocket(seed):
    from aeon.transformations.collection.convolution_based import MiniRocket

    return make_pipeline(
        MiniRocket(random_state=seed), StandardScaler(copy=False), RidgeClassifier(1000, copy_X=False)
    )


def paper_features(windows):
    graph = Graph(build(motion, "features", values=("N", 3, "T")))
    return graph(np.ascontiguousarray(windows, "f4").reshape(-1, 3, windows.shape[2])).reshape(
        len(windows), -1
    )


def fit_peers(config, windows, labels, seed):
    """A function from windows to labels, for each peer."""
    from deslib.des import KNORAU

    KNORAU._validate_data = validate_data  # a method that scikit-learn has since made a function
    recorded, (windows, labels) = len(windows), with_copies(config, windows, labels, seed)
    x = paper_features(windows)
    classes, y = np.unique(labels, return_inverse=True)
    forest = RandomForestClassifier(random_state=seed).fit(x, labels)
    # One half for the pool, and one to judge its competence. A window's copies stay together.
    half = np.resize(np.random.default_rng(seed).random(recorded) < 0.5, len(x))
    scale = StandardScaler().fit(x).transform
    pool = RandomForestClassifier(random_state=seed).fit(scale(x[half]), y[half])
    knora = KNORAU(pool.estimators_, random_state=seed).fit(scale(x[~half]), y[~half])
    return {
        "the paper's aggregation": lambda new: forest.predict(paper_features(new)),
        "DESlib KNORA-U": lambda new: classes[knora.predict(scale(paper_features(new)))],
        "aeon MiniRocket": minirocket(seed).fit(windows, labels).predict,
    }


def rule(manifest, treatment):
    """Manifest fields that replace the recommender: `pool` with this treatment for any suspect sensor."""
    graphs = {name: record for name, record in manifest.graphs.items() if name != "recommender"}
    options = (Option("pool", treatment), Option(manifest.architectures[0].name, KEEP))
    return {"graphs": graphs, "options": options}
