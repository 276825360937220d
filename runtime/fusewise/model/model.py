"""A loaded bundle. It is immutable: a swap picks another choice, and a reload takes another model."""

from typing import NamedTuple

import numpy as np

from fusewise.errors import UserError
from fusewise.model.choices import Choice, pinnable
from fusewise.model.confidence import lead, novelty, sharpen, strangeness
from fusewise.model.graph import Graph
from fusewise.model.manifest import Manifest
from fusewise.samples import Array, Windows

CACHEFUL = 700_000  # features times samples


class Readings(NamedTuple):
    features: Array  # [N, F]
    odds: Array  # [N, S, K]: the probability of each of the manifest's conditions
    distances: Array  # [N, S, C]: how far each sensor is from each class, in that class's usual spreads


def extract(graph: Graph, windows: Windows) -> Array:
    """Features, a few windows at a time: the filters' outputs must stay in the processor's cache."""
    parts = windows.split(max(1, CACHEFUL // (graph.width * windows.values.shape[2])))
    return np.concatenate([graph(part.values, part.baseline) for part in parts])


class Model:
    def __init__(self, manifest: Manifest, graphs: dict[str, Graph], digest: str) -> None:
        self.manifest, self.graphs, self.digest = manifest, graphs, digest
        self.classes = list(manifest.classes)
        self.sensors = [sensor.name for sensor in manifest.sensors]
        self.designs = {design.name: design for design in manifest.architectures}
        self.pinnable = pinnable(manifest.architectures, self.sensors)
        self.default = self.pinnable[manifest.architectures[0].name]
        self.recommender = graphs.get("recommender")
        self._margins = {name: np.array(each.margin) for name, each in manifest.calibration.items()}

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

    def probabilities(self, choice: Choice, features: Array) -> Array:
        """Calibrated, [N, C]. Members that the choice leaves out are not run."""
        design = choice.design
        outputs = np.zeros((len(features), len(design.seats), len(self.classes)), np.float32)
        weights = np.empty(outputs.shape[:2], np.float32)
        weights[:] = choice.weights
        for index, seat in enumerate(design.seats):
            if choice.weights[index]:
                outputs[:, index] = self.graphs[seat.graph](features)
        sharpness = self.manifest.calibration[design.name].sharpness
        return sharpen(self.graphs[design.fuser](outputs, weights), sharpness.get(choice.treatment, 1))

    def novel(self, choice: Choice, probabilities: Array, distances: Array, trusted: list[bool]) -> Array:
        labels = probabilities.argmax(1)
        if not any(trusted):
            return np.zeros(len(labels), bool)
        if not all(trusted):  # a narrow lead is to be expected now, so distance alone counts
            return strangeness(distances[:, trusted], labels) > self.manifest.strange_above
        name = choice.design.name
        score = novelty(strangeness(distances, labels), lead(probabilities), self._margins[name][labels])
        return score > self.manifest.calibration[name].novel_above
