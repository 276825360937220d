"""The fault classifier: a model for each sensor and fold, and its out-of-fold outputs."""

import numpy as np

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.base.progress import in_parallel
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.classifiers import check_classifier
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.calibration import usual_range
from fusewise_training.fitting.health.diagnosis import SensorFaultClassifier, conditions, health_graph


class FaultClassifier:
    def __init__(self, training_set: TrainingSet, tests: list[Array], seed: int) -> None:
        table = training_set.table
        self.conditions, self._tests, self._width = conditions(training_set), tests, table.x.shape[1]

        def fit(rows: Array) -> tuple[list[SensorFaultClassifier], Graph]:
            sensors = range(len(table.layout.sensors))
            classifiers = [
                SensorFaultClassifier(training_set, sensor, np.flatnonzero(rows), seed) for sensor in sensors
            ]
            return classifiers, Graph(health_graph(classifiers, self._width))

        everything = np.ones(len(table.y), bool)
        self._fits = in_parallel(
            "Learning each sensor's health", fit, [*(~test for test in tests), everything]
        )
        self.probabilities, distances = self.predict(table.x)
        ranges = [_usual(distances[table.y == label, :, label]) for label in range(len(table.classes))]
        self._usual = (
            np.array([centre for centre, _ in ranges]).T,
            np.array([[spread for _, spread in ranges]]),
        )
        self.distances = (distances - self._usual[0]) / self._usual[1]
        drifts = training_set.config.signal.is_array
        limit = SETTINGS.confidence.strange_array_distance if drifts else SETTINGS.confidence.strange_distance
        limit *= SETTINGS.confidence.optimistic_factor if training_set.split.optimistic else 1
        self.strange_above = tuple((limit / self._usual[1][0]).tolist())

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Out-of-fold `probabilities[N, S, K]` and raw `distances[N, S, C]`, for any version of the rows."""
        parts = [graph(x[test]) for (_, graph), test in zip(self._fits, self._tests, strict=False)]
        health = np.concatenate(parts)[np.argsort(np.concatenate([np.flatnonzero(t) for t in self._tests]))]
        return health[..., : len(self.conditions)], health[..., len(self.conditions) :]

    def read(self, fold: int, x: Array) -> tuple[Array, Array]:
        """Probabilities and standardised distances, by what was fitted without a fold."""
        health, count = self._fits[fold][1](x), len(self.conditions)
        return health[..., :count], (health[..., count:] - self._usual[0]) / self._usual[1]

    def export(self, fold: int | None, unseen: Array) -> bytes:
        """The graph that was fitted without a fold, or on everything; checked on `unseen` rows."""
        classifiers, _ = self._fits[-1 if fold is None else fold]
        for each in classifiers:
            check_classifier("health", each.forest, np.take(unseen, each.view, axis=1), len(each.names))
        return health_graph(classifiers, self._width, self._usual)


def _usual(distances: Array) -> tuple[Array, float]:
    """Each sensor's median distance from a class, and the spread of the mean over sensors."""
    centre = np.median(distances, axis=0)
    return centre, float(usual_range((distances - centre).mean(1))[1])
