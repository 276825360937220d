"""Fitting what the device needs to find how a board is mounted: a model of its summaries in each class."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.spatial.transform import Rotation
from spox import Var

from fusewise.adaptation.orientation import IDENTITY
from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise.model.manifest import BoardRecord
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.augmentation import AUGMENTED
from fusewise_training.data.batching import batches
from fusewise_training.export.graphs import build, floats, ints, take, total
from fusewise_training.features import orientation
from fusewise_training.features.training_set import TrainingSet


def fit_boards(training_set: TrainingSet, tests: list[Array], seed: int) -> list["BoardModel"]:
    """One for each three-axis accelerometer, if windows are long enough to show movement."""
    config = training_set.config
    if config.window_samples < SETTINGS.features.min_filtered_samples:
        return []
    accelerometers = [
        index for index, each in enumerate(config.sensors) if each.is_vector and each.traits.gravity
    ]
    return [BoardModel(training_set, index, tests, seed) for index in accelerometers]


class BoardModel:
    """A Student's t distribution for each class. Misfit is -log density, less its held-out median."""

    def __init__(self, training_set: TrainingSet, accelerometer: int, tests: list[Array], seed: int) -> None:
        settings, config, boards = SETTINGS.mounting, training_set.config, training_set.boards
        sensors = tuple(index for index, board in enumerate(boards) if board == boards[accelerometer])
        gyroscopes = [index for index in sensors if config.sensors[index].traits.angular]
        channels = np.r_[tuple(config.signal.slices[index] for index in [accelerometer, *gyroscopes[:1]])]
        scale = floats(np.maximum(training_set.spread[channels, None], 1e-12))
        self.summary = build(
            lambda values: orientation.summary(op.div(take(values, channels), scale), config.window_samples),
            "summaries",
            values=("N", len(config.channels), "T"),
        )
        summarise, rng = Graph(self.summary), np.random.default_rng(seed)
        pairs = [
            [summarise(each.values) for each in (windows, training_set.altered(windows, AUGMENTED, rng))]
            for windows in batches(training_set.clips)
        ]
        self._x: Array = np.concatenate(pairs, axis=1)  # [2, N, D]
        self._y = training_set.table.y
        self._rows, self._tests = len(channels), tests
        self._usual = np.zeros(len(training_set.table.classes))

        x, y = self._x[-training_set.split.optimistic], self._y  # such a split shows too little variety
        gravity = x[:, : 3 * (self._rows + 2) : self._rows + 2]
        gravity = gravity / np.linalg.norm(gravity, axis=1, keepdims=True).clip(1e-9)
        quarter_turns = Rotation.from_rotvec(gravity * np.pi / 2).as_matrix().astype(np.float32)
        misfits, yawed = np.empty((2, len(y), len(self._usual)))
        for fold, test in enumerate(tests):
            graph = Graph(self.misfit(fold))
            misfits[test], yawed[test] = graph(x[test], IDENTITY[None]), graph(x[test], quarter_turns[test])
        classes = range(len(self._usual))
        self._usual += np.median(misfits.min(1))
        shown = [np.median((yawed - misfits)[y == label, label]) for label in classes]
        allowance, limit = np.quantile((misfits - self._usual).min(1), settings.quantiles).clip(
            *settings.bounds
        )
        self.record = BoardRecord(
            sensors,
            f"boards/{accelerometer}/summary",
            f"boards/{accelerometer}/misfit",
            float(allowance),
            float(limit),
            tuple(bool(each > settings.min_direction) for each in shown),
        )

    def graphs(self, fold: int | None) -> dict[str, bytes]:
        return {self.record.summary: self.summary, self.record.misfit: self.misfit(fold)}

    def misfit(self, fold: int | None) -> bytes:
        """The graph that is fitted without a fold, or on everything."""
        settings, count, width = SETTINGS.mounting, len(self._usual), self._x.shape[2]
        rows = slice(None) if fold is None else ~self._tests[fold]
        x, y = self._x[:, rows].reshape(-1, width).astype(np.float64), np.tile(self._y[rows], 2)
        groups = [x[y == label] if (y == label).any() else x for label in range(count)]
        means = np.array([group.mean(0) for group in groups])
        covariances = np.array([np.cov(group.T, bias=True) for group in groups])
        covariances = (covariances + covariances.mean(0)) / 2 + settings.ridge * np.eye(width)
        whiten = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
        weights, bias = np.hstack(list(whiten)), -np.einsum("ci,cij->cj", means, whiten).ravel()
        volumes = np.log(np.diagonal(whiten, axis1=1, axis2=2)).sum(1)
        offsets = self._usual + volumes - volumes.mean()

        def misfit(summaries: Var, turns: Var) -> Var:
            z = op.gemm(orientation.turned(summaries, turns, self._rows), floats(weights), floats(bias))
            z = op.reshape(z, ints(-1, count, width))
            logs = op.log(op.add(op.div(total(op.mul(z, z), 2), floats(settings.freedom)), floats(1)))
            return op.sub(op.mul(logs, floats((settings.freedom + width) / 2)), floats(offsets))

        return build(misfit, "misfits", summaries=("N", width), turns=("K", 3, 3))
