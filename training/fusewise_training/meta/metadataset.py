"""The meta-dataset: for each dataset, its signature and how every architecture did on it."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, combinations, islice, product
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from fusewise.base.samples import Array
from fusewise.errors import UserError
from fusewise.model.graph import Graph
from fusewise_training.base.files import write_all
from fusewise_training.catalogue import FIRST_PAPER
from fusewise_training.export.graphs import build
from fusewise_training.features.table import Layout, View
from fusewise_training.meta.recommender import fit_recommender
from fusewise_training.meta.reducers import Search, Signatures
from fusewise_training.meta.signature import STATISTICS, signature

SHIPPED = Path(__file__).parent / "shipped"
TABLE, RECOMMENDER = "metadataset.json", "recommender.onnx"
MOST_VIEWS = 32  # a gas array has hundreds of pairs


class Domain(msgspec.Struct, frozen=True):
    """Datasets whose columns mean the same: so many of the papers' features from sensors of these kinds."""

    kinds: tuple[str, ...]
    widths: tuple[int, ...]

    @classmethod
    def of(cls, layout: Layout, kinds: Sequence[str]) -> Domain:
        return cls(tuple(kinds), tuple(len(layout.view("paper", sensors=[i])) for i in range(len(kinds))))

    def views(self, layout: Layout, kinds: Sequence[str]) -> Iterator[View]:
        """Ways to read some of these sensors as a dataset of this domain."""
        slots: list[list[View]] = []
        for kind, width in zip(self.kinds, self.widths, strict=True):
            own = [layout.view("paper", sensors=[index]) for index, each in enumerate(kinds) if each == kind]
            whole = [view for view in own if len(view) % width == 0]  # a gas array is several gas sensors
            slots.append([view[at : at + width] for view in whole for at in range(0, len(view), width)])
        # Slots of one shape take their sensors in the config's order, so none is used twice.
        alike: dict[tuple[View, ...], list[int]] = {}
        for index, options in enumerate(slots):
            alike.setdefault(tuple(options), []).append(index)
        places = [index for indices in alike.values() for index in indices]
        picks = (
            islice(combinations(options, len(indices)), MOST_VIEWS) for options, indices in alike.items()
        )
        for picked in islice(product(*picks), MOST_VIEWS):
            yield tuple(
                chain.from_iterable(part for _, part in sorted(zip(places, chain(*picked), strict=True)))
            )


class Row(msgspec.Struct, frozen=True):
    name: str
    source: str  # sets cut from the same recordings share one
    domain: str
    label: str
    accuracies: list[float]
    signature: list[float]

    @classmethod
    def measured(cls, name: str, source: str, domain: str, x: Array, scores: Array) -> Row:
        """From a dataset's rows in its domain's columns, and its repeated `scores[R, 8]`."""
        from fusewise_training.meta.labelling import label  # brings statsmodels; advice does without

        accuracies, described = ([float(f"{v:.5g}") for v in each] for each in (scores.mean(0), describe(x)))
        return cls(name, source, domain, list(FIRST_PAPER)[label(scores)], accuracies, described)


class MetaDataset(msgspec.Struct, frozen=True):
    domains: dict[str, Domain]
    rows: list[Row]
    architectures: tuple[str, ...] = tuple(FIRST_PAPER)
    version: Literal[1] = 1

    @property
    def signatures(self) -> Signatures:
        return self.arrange([np.array(row.signature) for row in self.rows], [row.domain for row in self.rows])

    @property
    def labels(self) -> Array:
        return np.array([self.architectures.index(row.label) for row in self.rows])

    @property
    def accuracies(self) -> Array:
        return np.array([row.accuracies for row in self.rows])

    def arrange(self, signatures: Sequence[Array], domains: Sequence[str]) -> Signatures:
        widths = [len(STATISTICS) * sum(domain.widths) for domain in self.domains.values()]
        return Signatures.of(signatures, [list(self.domains).index(name) for name in domains], widths)

    def with_row(self, row: Row, domain: Domain) -> MetaDataset:
        others = [each for each in self.rows if each.name != row.name]
        return MetaDataset(self.domains | {row.domain: domain}, [*others, row], self.architectures)

    def save(self, folder: Path, form: str = "gains", seed: int = 0) -> None:
        """Write the table, and a recommender built from it."""
        signatures = self.signatures
        recommender = fit_recommender(form, signatures, self.labels, self.accuracies, Search(), seed)
        files = {RECOMMENDER: recommender.export(signatures.x), TABLE: msgspec.json.encode(self)}
        write_all({folder / name: content for name, content in files.items()})


def load_metadataset(folder: Path = SHIPPED) -> MetaDataset:
    try:
        meta = msgspec.json.decode((folder / TABLE).read_bytes(), type=MetaDataset)
        _ = meta.signatures, meta.labels, meta.accuracies  # rows that do not fit the header raise here
    except (OSError, ValueError) as error:
        raise UserError(f"{folder / TABLE}: {error}. `fusewise study add` writes a meta-dataset") from error
    return meta


def describe(x: Array) -> Array:
    """A dataset's signature."""
    return np.asarray(_signature_graph()(x[None])[0])


@cache
def _signature_graph() -> Graph:
    return Graph(build(signature, "signature", rows=("N", "K", "F")))
