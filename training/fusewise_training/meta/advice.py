"""Which of the first paper's architectures to expect the most of, before anything is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from fusewise.errors import UserError
from fusewise.model.graph import Graph
from fusewise.samples import Array
from fusewise_training.meta.metadataset import RECOMMENDER, SHIPPED, describe, load_metadataset
from fusewise_training.table import Table

UNLIKE = 0.4  # signatures whose numbers differ by more, on average and as a share of their sum


@dataclass(frozen=True)
class Advice:
    architecture: str
    unlike: bool  # nothing in the meta-dataset is like this data, so the advice is the best on average
    nearest: str | None  # the most similar dataset, if any has sensors of these kinds


def advise(table: Table, kinds: Sequence[str], folder: Path = SHIPPED) -> Advice:
    """`kinds` has each sensor's kind; `folder` holds a meta-dataset and its recommender."""
    meta = load_metadataset(folder)
    readings = []  # how far from its nearest row, that row, and the signature
    for name, domain in meta.domains.items():
        rows = [row for row in meta.rows if row.domain == name]
        for view in domain.views(table.layout, kinds) if rows else ():
            signature = describe(table.columns(view))
            distances = cdist([signature], [row.signature for row in rows], "canberra")[0] / len(signature)
            readings.append((distances.min(), rows[distances.argmin()], signature))
    readings.sort(key=lambda reading: reading[0])
    if alike := [(row, signature) for distance, row, signature in readings if distance <= UNLIKE]:
        arranged = meta.arrange([signature for _, signature in alike], [row.domain for row, _ in alike])
        scores = _ask(folder / RECOMMENDER, arranged.x)
    else:
        scores = meta.accuracies
    best = meta.architectures[int(np.mean(scores, axis=0).argmax())]
    return Advice(best, unlike=not alike, nearest=readings[0][1].name if readings else None)


def _ask(path: Path, signatures: Array) -> Array:
    try:
        return Graph(path.read_bytes())(signatures)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise UserError(f"{path}: {error}. `fusewise study rebuild` writes it again") from error
