"""A loaded bundle. It is immutable: a swap picks another choice, and a reload takes another model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array, Windows
from fusewise.errors import UserError
from fusewise.messages import class_name
from fusewise.model.choices import Choice, pinnable
from fusewise.model.confidence import novelty, temperature_scale
from fusewise.model.graph import Graph
from fusewise.model.manifest import Manifest

CACHE_BUDGET = 700_000  # features times samples in one call of the feature graph


class Readings(NamedTuple):
    features: Array  # [N, F]
    fault_probabilities: Array  # [N, S, K]: the probability of each of the manifest's conditions
    distances: Array  # [N, S, C]: each sensor's standardised log Mahalanobis distance from each class


class Answers(NamedTuple):
    probabilities: Array  # [N, C], calibrated
    labels: Array  # [N], indices into the classes
    novel: Array  # [N]


def extract(graph: Graph, windows: Windows) -> Array:
    """Features, a few windows at a time: the filters' outputs must stay in the processor's cache."""
    parts = windows.split(max(1, CACHE_BUDGET // (graph.width * windows.values.shape[2])))
    return np.concatenate([graph(part.values, part.baseline) for part in parts])


class Model:
    def __init__(self, manifest: Manifest, graphs: dict[str, Graph], digest: str) -> None:
        self.manifest, self.graphs, self.digest = manifest, graphs, digest
        self.classes = [class_name(label) for label in manifest.classes]
        self.sensors = [sensor.name for sensor in manifest.sensors]
        self.architectures = {architecture.name: architecture for architecture in manifest.architectures}
        self.pinnable = pinnable(manifest.architectures, self.sensors)
        self.default = self.pinnable[manifest.architectures[0].name]
        self.recommender = graphs.get("recommender")
        self._disagreement = {
            name: np.array(each.disagreement) for name, each in manifest.calibration.items()
        }

    def named(self, name: str) -> Choice:
        if name not in self.pinnable:
            raise UserError(
                f"the bundle has no architecture {name!r}. It has {', '.join(self.pinnable)}; "
                "`train --architectures` adds others"
            )
        return self.pinnable[name]

    def read(self, windows: Windows) -> Readings:
        features = extract(self.graphs["features"], windows)
        health = self.graphs["health"](features)
        conditions = len(self.manifest.conditions)
        return Readings(features, health[..., :conditions], health[..., conditions:])

    def answer(self, choice: Choice, readings: Readings, trusted: Sequence[bool]) -> Answers:
        """Members that the choice leaves out are not run. Only `trusted` sensors count for novelty."""
        architecture, features = choice.architecture, readings.features
        active = [index for index, weight in enumerate(choice.weights) if weight]
        outputs = np.zeros((len(features), len(architecture.members), len(self.classes)), np.float32)
        for index in active:
            outputs[:, index] = self.graphs[architecture.members[index].graph](features)
        weights = np.full(outputs.shape[:2], choice.weights, np.float32)
        calibration = self.manifest.calibration[architecture.name]
        fused = self.graphs[architecture.fuser](outputs, weights)
        probabilities = temperature_scale(fused, calibration.inverse_temperature.get(choice.treatment, 1))
        labels, usual, distances = (
            probabilities.argmax(1),
            self._disagreement[architecture.name],
            readings.distances,
        )
        if len(active) < len(architecture.members):
            outputs, usual = outputs[:, active], usual[..., active]
        if not all(trusted):
            distances = distances[:, trusted]
        return Answers(
            probabilities, labels, novelty(outputs, labels, usual, distances) > calibration.novel_above
        )
