"""The first paper's datasets, as far as the public data that we read allows."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.export.graphs import build
from fusewise_training.features.paper import motion
from fusewise_training.features.table import FeatureTable, Layout
from fusewise_training.studies.published import Archive

DOMAIN_OF = {"dsa": "activity", "hapt": "activity", "utd_mhad": "activity", "gsad": "gas", "gfe": "faces"}

DSA_UNITS = ("To", "Ra", "La", "Rl", "Ll")
DSA_PAIRS = (
    "La/Ll La/Rl Ll/La Ll/Ra Ll/Rl Ra/Rl Rl/La Rl/Ll Rl/Ra Rl/To Ra/Ra La/La Ll/Ll Rl/Rl To/To To/Ll To/Ra"
)
GAS_PAIRS = 36
FRAMES = {
    "affirmative": 2,
    "emphasis": 2,
    "yn": 2,
    "conditional": 3,
    "topics": 4,
    "doubt": 5,
    "relative": 6,
    "wh": 6,
}
LANDMARKS = {
    "eyes": (2, 6, 0, 4, 10, 14, 8, 12, 87, 88, 3, 11),
    "brows": (16, 26, 17, 2, 27, 10, 20, 4, 30, 12, 25, 31),
    "mouth": (48, 54, 51, 57, 62, 66, 49, 59, 53, 55, 60, 64),
    "outline": (68, 86, 71, 83, 74, 80, 77, 89, 39, 44, 36, 47),
    "face": (17, 2, 27, 10, 48, 54, 51, 57, 89, 77, 39, 44),
}

Sets = Iterator[tuple[str, FeatureTable]]


def sets_of(archive: Archive, source: str) -> Sets:
    """The sets made from one source, with their names."""
    return {"dsa": _dsa, "hapt": _hapt, "utd_mhad": _utd_mhad, "gsad": _gsad, "gfe": _gfe}[source](archive)


def table_of(labels: Array, **sensors: Array) -> FeatureTable:
    """Each row is its own group, as both papers have it."""
    classes, y = np.unique(labels, return_inverse=True)
    layout = Layout.plain(**{name: columns.shape[1] for name, columns in sensors.items()})
    x = np.hstack(list(sensors.values()), dtype=np.float32)
    return FeatureTable(layout, tuple(map(str, classes)), x, y, np.arange(len(y)))


def _motion() -> Graph:
    return Graph(build(motion, "features", values=("N", 3, "T")))


def _dsa(archive: Archive) -> Sets:
    (values, labels), features = archive.dsa(), _motion()
    for pair in DSA_PAIRS.split():
        a, g = (9 * DSA_UNITS.index(unit) for unit in pair.split("/"))
        acc, gyro = features(values[:, a : a + 3]), features(values[:, g + 3 : g + 6])
        yield f"dsa {pair}", table_of(labels, acc=acc, gyro=gyro)


def _hapt(archive: Archive) -> Sets:
    (values, labels), features = archive.hapt(), _motion()
    yield "hapt", table_of(labels, acc=features(values[:, :3]), gyro=features(values[:, 3:]))


def _utd_mhad(archive: Archive) -> Sets:
    (trials, labels), features = zip(*archive.utd_mhad(), strict=True), _motion()
    rows = np.stack([features(trial.reshape(2, 3, -1)) for trial in trials])
    yield "utd_mhad", table_of(np.array(labels), acc=rows[:, 0], gyro=rows[:, 1])


def _gsad(archive: Archive) -> Sets:
    features, labels = archive.gsad(10)
    pairs = np.random.default_rng(0).permutation(list(combinations(range(16), 2)))[:GAS_PAIRS]
    for a, b in sorted(pairs.tolist()):
        yield f"gsad {a + 1}/{b + 1}", table_of(labels, first=features[:, a], second=features[:, b])


def _gfe(archive: Archive) -> Sets:
    for expression, frames in FRAMES.items():
        signers = list(archive.gfe(expression))
        labels = np.concatenate([targets[frames - 1 :] for _, targets in signers])
        order, each = np.random.default_rng(0).permutation(len(labels)), np.bincount(labels).min()
        halves = [order[labels[order] == label][:each] for label in (0, 1)]
        balanced = np.sort(np.concatenate(halves))
        for region, landmarks in LANDMARKS.items():
            rows = np.concatenate([_face(points[:, landmarks], frames) for points, _ in signers])
            yield f"gfe {expression} {region}", table_of(labels[balanced], face=rows[balanced])


def _face(points: Array, frames: int) -> Array:
    """From 12 landmarks: 6 distances, 12 depths and 3 angles, for so many frames in a row."""
    flat = points[..., 0] + 1j * points[..., 1]
    angles = np.angle((flat[:, 0::4] - flat[:, 1::4]) * np.conj(flat[:, 2::4] - flat[:, 1::4]))
    row = np.hstack([np.abs(flat[:, 0::2] - flat[:, 1::2]), points[..., 2], np.abs(angles)])
    return np.hstack([row[first : len(row) - frames + 1 + first] for first in range(frames)])
