"""Everything that was fitted, as one bundle."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from fusewise.adaptation.orientation import CUBE
from fusewise.base.samples import Array, Windows
from fusewise.model.bundle import pack
from fusewise.model.graph import Graph
from fusewise.model.manifest import (
    FORMAT,
    BaselineStatistics,
    Calibration,
    GraphRecord,
    Manifest,
    Option,
    Tensor,
)
from fusewise.model.model import extract
from fusewise_training.architecture import Architecture, Member
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fitting.drift import usual_agreement
from fusewise_training.fitting.embedding import Embedding
from fusewise_training.fitting.health.classifier import FaultClassifier
from fusewise_training.fitting.mounting import BoardModel
from fusewise_training.fitting.records import graph_name, joint_name, record_of
from fusewise_training.members.fitted import Fitted, check_member, export_jointly, export_member

KNOWN_ROWS = 2  # in each graph's self-test


@dataclass(frozen=True)
class Parts:
    training_set: TrainingSet
    cache: OutOfFoldCache
    fault_classifier: FaultClassifier
    baselines: tuple[BaselineStatistics, ...]
    architectures: list[Architecture]  # the first is for healthy sensors
    calibration: dict[str, Calibration]
    options: tuple[Option, ...]
    recommender: tuple[bytes, Array] | None  # with an input for its self-test
    swap_margin: float
    boards: list[BoardModel]
    present: Architecture | None  # the first's twin, for `state`

    @property
    def fitted(self) -> list[Architecture]:
        return list(filter(None, [*self.architectures, self.present]))

    @property
    def members(self) -> list[Member]:
        return list(dict.fromkeys(member for each in self.fitted for member in each.members))


def make_bundle(
    parts: Parts, members: dict[Member, Fitted], unseen: Iterator[Windows], fold: int | None = None
) -> bytes:
    """With a `fold`, from what was fitted without it. Exports are checked on the `unseen` windows."""
    training_set, cache = parts.training_set, parts.cache
    graphs: dict[str, bytes] = {}
    records: dict[str, GraphRecord] = {}

    def add(name: str, onnx: bytes, *inputs: Array, output: Array | None = None) -> Array:
        graph = Graph(onnx)
        output = graph(*inputs) if output is None else output
        given = tuple(map(tensor, graph.inputs, inputs, strict=True))
        graphs[name] = onnx
        records[name] = GraphRecord(hashlib.sha256(onnx).hexdigest(), given, tensor(graph.outputs[0], output))
        return output

    extractor, first = Graph(training_set.graph), next(unseen)
    x = add("features", training_set.graph, first.values, first.baseline, output=extract(extractor, first))
    x = np.concatenate([x, *(extract(extractor, windows) for windows in unseen)])
    add("health", parts.fault_classifier.export(fold, x), x)
    outputs, layout = dict[Member, Array](), training_set.table.layout
    records_of = {each: record_of(each, layout) for each in parts.fitted}
    for each in filter(None, [parts.architectures[0], parts.present]):  # these run for every window
        name = joint_name(each)
        records_of[each] = replace(records_of[each], joint=name)
        stacked = add(name, export_jointly([members[member] for member in each.members], x), x)
        outputs |= dict(zip(each.members, stacked.swapaxes(0, 1), strict=True))
    for member, fitted in members.items():
        if member not in outputs:
            check_member(fitted, onnx := export_member(fitted, x.shape[1]), x)
            outputs[member] = add(graph_name(member), onnx, x)
    for board in parts.boards:
        summaries = add(board.record.summary, board.summary, first.values[:1])
        add(board.record.misfit, board.misfit(fold), summaries, CUBE[-1:])
    for architecture in parts.fitted:
        stacked = np.stack([outputs[member] for member in architecture.members], axis=1)
        fuser = cache.fuser(architecture, slice(None) if fold is None else ~cache.tests[fold])
        add(records_of[architecture].fuser, fuser, stacked, np.ones(stacked.shape[:2], np.float32))
    if parts.recommender:
        add("recommender", *parts.recommender)
    config, embedding = training_set.config, None
    if fold is None:  # held-out scoring teaches nothing
        embedding = Embedding(training_set)
        add("embedding", embedding.graph(), x[:1], np.ones((1, len(layout.sensors)), np.float32))
    manifest = Manifest(
        format=FORMAT,
        sensors=config.sensors,
        rate_hz=config.rate_hz,
        window=config.window,
        classes=training_set.table.classes,
        conditions=parts.fault_classifier.conditions,
        baselines=parts.baselines,
        architectures=tuple(records_of[each] for each in parts.architectures),
        calibration=parts.calibration,
        options=parts.options,
        swap_margin=parts.swap_margin,
        graphs=records,
        dwell_s=training_set.dwell_s,
        boards=tuple(board.record for board in parts.boards),
        agreement=tuple(usual_agreement(cache, parts.architectures[0])),
        strange_above=parts.fault_classifier.strange_above,
        present=records_of[parts.present] if parts.present else None,
        prototypes=tensor("prototypes", embedding.prototypes, None) if embedding else None,
        prototype_classes=embedding.prototype_classes if embedding else (),
    )
    return pack(manifest, graphs)


def tensor(name: str, rows: Array, most: int | None = KNOWN_ROWS) -> Tensor:
    known = rows[:most].astype("<f4")
    return Tensor(name, known.shape, known.tobytes())
