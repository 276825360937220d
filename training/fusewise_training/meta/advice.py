"""Which of the first paper's architectures to expect the most of, before anything is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scipy.spatial.distance import cdist

from fusewise.base.samples import Array
from fusewise.errors import UserError
from fusewise.model.graph import Graph
from fusewise_training.base.settings import SETTINGS
from fusewise_training.features.table import FeatureTable
from fusewise_training.meta.metadataset import RECOMMENDER, SHIPPED, describe, load_metadataset


@dataclass(frozen=True)
class Advice:
    architecture: str
    unlike: bool  # nothing in the meta-dataset is like this data, so the advice is a guess
    nearest: str | None  # the most similar dataset, if any has sensors of these kinds


def advise(table: FeatureTable, kinds: Sequence[str], folder: Path = SHIPPED) -> Advice:
    """`kinds` has each sensor's kind; `folder` holds a meta-dataset and its recommender."""
    meta = load_metadataset(folder)
    readings = []  # how far from its nearest row, that row, and the signature
    for name, domain in meta.domains.items():
        rows = [row for row in meta.rows if row.domain == name]
        for view in domain.views(table.layout, kinds) if rows else ():
            signature = describe(table.columns(view))
            distances = cdist([signature], [row.signature for row in rows], "canberra")[0] / len(signature)
            readings.append((distances.min(), rows[distances.argmin()], signature))
    if not readings:  # what wins in the known domains is a worse guess for a new one than the reference
        return Advice("aggregation", unlike=True, nearest=None)
    readings.sort(key=lambda reading: reading[0])
    alike = [reading for reading in readings if reading[0] <= SETTINGS.selection.max_advice_distance]
    _, similar, signatures = zip(*(alike or readings), strict=True)
    scores = _ask(folder / RECOMMENDER, meta.arrange(signatures, [row.domain for row in similar]).x)
    return Advice(meta.architectures[scores.mean(axis=0).argmax()], not alike, similar[0].name)


def _ask(path: Path, signatures: Array) -> Array:
    try:
        return Graph(path.read_bytes())(signatures)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise UserError(f"{path}: {error}. `fusewise study rebuild` writes it again") from error
