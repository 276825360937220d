"""A loaded bundle. It is immutable: a swap picks another choice, and a reload takes another model."""

from collections.abc import MutableMapping, Sequence
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array, Windows
from fusewise.errors import UserError
from fusewise.messages import class_name
from fusewise.model.choices import Choice, choose, pinnable
from fusewise.model.confidence import distance, novelty, temperature_scale
from fusewise.model.graph import Graph
from fusewise.model.manifest import DROP, Manifest

USUAL_AGREEMENT = 0.9
CACHE_BUDGET = 4_000_000  # features times samples in one call of the feature graph


class Readings(NamedTuple):
    features: Array  # [N, F]
    fault_probabilities: Array  # [N, S, K]: the probability of each of the manifest's conditions
    distances: Array  # [N, S, C]: each sensor's standardised log Mahalanobis distance from each class
    outputs: Array  # [N, M, C]: of the default architecture's members


class Answers(NamedTuple):
    probabilities: Array  # [N, C], calibrated
    labels: Array  # [N], indices into the classes
    anomaly: Array  # [N], in units of its threshold


class Typicality(NamedTuple):
    """How one window bears out its label."""

    distance: float  # from that class: the mean over the trusted sensors
    strange: bool  # further than a change of conditions explains
    agreement: float  # the share of the default's members that name it too
    usual_agreement: float  # of the same members, on held-out windows


def extract(graph: Graph, windows: Windows) -> Array:
    """Features, a few windows at a time: the filters' outputs must stay in the processor's cache."""
    parts = windows.split(max(1, CACHE_BUDGET // (graph.width * windows.values.shape[2])))
    rows = [graph(part.values, part.baseline) for part in parts]
    return rows[0] if len(rows) == 1 else np.concatenate(rows)


def _only(rows: Array, columns: Sequence[bool]) -> Array:
    return rows if all(columns) else rows[:, columns]


class Model:
    def __init__(self, manifest: Manifest, graphs: MutableMapping[str, Graph], digest: str) -> None:
        self.manifest, self.graphs, self.digest = manifest, graphs, digest
        self.classes = [class_name(label) for label in manifest.classes]
        self.sensors = [sensor.name for sensor in manifest.sensors]
        self.architectures = {architecture.name: architecture for architecture in manifest.architectures}
        self.pinnable = pinnable(manifest.architectures, self.sensors)
        self.default = self.pinnable[manifest.architectures[0].name]
        self.recommender = graphs.get("recommender")
        self._always_run = [member.graph for member in self.default.architecture.members]
        # Format 1 has neither of these.
        self._agreement = manifest.agreement or [USUAL_AGREEMENT] * len(self._always_run)
        self._strange_above = np.array(manifest.strange_above or [-np.inf] * len(self.classes))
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
        if joint := self.default.architecture.joint:
            outputs = self.graphs[joint](features)
        else:  # format 1
            outputs = np.stack([self.graphs[name](features) for name in self._always_run], axis=1)
        return Readings(features, health[..., :conditions], health[..., conditions:], outputs)

    def answer(self, choice: Choice, readings: Readings, trusted: Sequence[bool]) -> Answers:
        """Members that the choice leaves out are not run. Only `trusted` sensors count for novelty."""
        architecture, distances = choice.architecture, _only(readings.distances, trusted)
        outputs, probabilities = self.fuse(choice, readings)
        labels, usual = probabilities.argmax(1), self._disagreement[architecture.name]
        if not all(choice.weights):
            active = np.flatnonzero(choice.weights)
            outputs, usual = outputs[:, active], usual[..., active]
        threshold = self.manifest.calibration[architecture.name].novel_above
        return Answers(probabilities, labels, novelty(outputs, labels, usual, distances) / threshold)

    def typicality(self, labels: Array, readings: Readings, trusted: Sequence[bool]) -> list[Typicality]:
        """By the `trusted` sensors, and the default's members that read only those."""
        members = [all(trusted[each] for each in one.sensors) for one in self.default.architecture.members]
        far = distance(_only(readings.distances, trusted), labels)
        if not any(members):
            return [Typicality(each, True, 1.0, 1.0) for each in far.tolist()]
        count, votes = sum(members), _only(readings.outputs, members).argmax(2).tolist()
        agreed = [row.count(label) / count for row, label in zip(votes, labels.tolist(), strict=True)]
        columns = far.tolist(), (far > self._strange_above[labels]).tolist(), agreed
        return list(map(Typicality, *columns, repeat(sum(compress(self._agreement, members)) / count)))

    def present(self, conditions: Sequence[str]) -> Choice | None:
        """What names the class at a window's end, without suspect sensors; None if the bundle cannot."""
        present = self.manifest.present
        return choose(present, DROP, conditions, self.sensors) if present else None

    def fuse(self, choice: Choice, readings: Readings) -> tuple[Array, Array]:
        """The members' outputs, and the calibrated probabilities."""
        architecture, outputs = choice.architecture, self._outputs(choice, readings)
        weights = np.array([choice.weights], np.float32).repeat(len(outputs), 0)
        fused = self.graphs[architecture.fuser](outputs, weights)
        temperatures = self.manifest.calibration[architecture.name].inverse_temperature
        return outputs, temperature_scale(fused, temperatures.get(choice.treatment, 1))

    def _outputs(self, choice: Choice, readings: Readings) -> Array:
        architecture = choice.architecture
        if architecture is self.default.architecture:
            return readings.outputs
        if architecture.joint:
            return self.graphs[architecture.joint](readings.features)
        outputs = np.zeros((len(readings.outputs), len(architecture.members), len(self.classes)), np.float32)
        for index in np.flatnonzero(choice.weights):
            if (graph := architecture.members[index].graph) in self._always_run:
                outputs[:, index] = readings.outputs[:, self._always_run.index(graph)]
            else:
                outputs[:, index] = self.graphs[graph](readings.features)
        return outputs
