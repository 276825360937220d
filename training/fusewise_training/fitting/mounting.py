"""Fitting what the device needs to find how a board is mounted: a model of its summaries in each class."""

from collections.abc import Callable

import numpy as np
import onnx
import spox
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


def fit_boards(training_set: TrainingSet, tests: list[Array], seed: int) -> list[BoardModel]:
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
        every = np.arange(len(config.channels))
        channels = np.hstack([every[config.signal.slices[one]] for one in [accelerometer, *gyroscopes[:1]]])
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
        self._classes = len(training_set.table.classes)
        self._raw = [self._fit(~test) for test in tests]

        x, y = self._x[-training_set.split.optimistic], self._y  # such a split shows too little variety
        gravity = x[:, : 3 * (self._rows + 2) : self._rows + 2]
        gravity = gravity / np.linalg.norm(gravity, axis=1, keepdims=True).clip(1e-9)
        quarter_turns = Rotation.from_rotvec(gravity * np.pi / 2).as_matrix().astype(np.float32)
        misfits, yawed = np.empty((2, len(y), self._classes))
        for graph, test in zip(map(Graph, self._raw), tests, strict=True):
            misfits[test], yawed[test] = graph(x[test], IDENTITY[None]), graph(x[test], quarter_turns[test])
        classes = range(self._classes)
        self._usual = float(np.median(misfits.min(1)))
        shown = [np.median((yawed - misfits)[y == label, label]) for label in classes]
        sizes = orientation.movement(x, self._rows)
        needed = [
            settings.min_direction[bool(np.median(sizes[y == label]) < settings.still)] for label in classes
        ]
        allowance, limit = np.quantile((misfits - self._usual).min(1), settings.quantiles).clip(
            *settings.bounds
        )
        self.record = BoardRecord(
            sensors,
            f"boards/{accelerometer}/summary",
            f"boards/{accelerometer}/misfit",
            float(allowance),
            float(limit),
            tuple(np.greater(shown, needed).tolist()),
        )

    def graphs(self, fold: int | None) -> dict[str, bytes]:
        return {self.record.summary: self.summary, self.record.misfit: self.misfit(fold)}

    def misfit(self, fold: int | None) -> bytes:
        """The graph that is fitted without a fold, or on everything."""
        raw = spox.inline(onnx.load_from_string(self._fit(slice(None)) if fold is None else self._raw[fold]))
        return self._build(lambda *inputs: op.sub(raw(*inputs)["misfits"], floats(self._usual)))

    def _build(self, misfit: Callable[..., Var]) -> bytes:
        return build(misfit, "misfits", summaries=("N", self._x.shape[2]), turns=("K", 3, 3))

    def _fit(self, rows: Array | slice) -> bytes:
        """The misfit before its usual value is taken off. It does without a dead gyroscope."""
        x = self._x[:, rows].reshape(-1, self._x.shape[2]).astype(np.float64)
        y = np.tile(self._y[rows], 2)

        def misfit(summaries: Var, turns: Var) -> Var:
            turned = orientation.turned(summaries, turns, self._rows)
            result = _student(turned, x, y, self._classes)
            if self._rows > 3:
                own = orientation.WITHOUT_GYROSCOPE
                alone = _student(take(turned, own), x[:, own], y, self._classes)
                result = op.where(orientation.gyroscope_is_flat(turned), alone, result)
            return result

        return self._build(misfit)


def _student(rows: Var, x: Array, y: Array, classes: int) -> Var:
    """[N, classes]: -log density under a t distribution for each class of `x`, less its median there."""
    settings, width = SETTINGS.mounting, x.shape[1]
    groups = [x[y == label] if (y == label).any() else x for label in range(classes)]
    means = np.array([group.mean(0) for group in groups])
    covariances = np.array([np.cov(group.T, bias=True) for group in groups])
    covariances = (covariances + covariances.mean(0)) / 2 + settings.ridge * np.eye(width)
    whiten = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
    power, volumes = (settings.freedom + width) / 2, np.log(np.diagonal(whiten, axis1=1, axis2=2)).sum(1)
    own = [
        power * np.log1p(np.square((group - at) @ its).sum(1) / settings.freedom) - volume
        for group, at, its, volume in zip(groups, means, whiten, volumes, strict=True)
    ]
    z = op.gemm(
        rows, floats(np.hstack(list(whiten))), floats(-np.einsum("ci,cij->cj", means, whiten).ravel())
    )
    z = op.reshape(z, ints(-1, classes, width))
    logs = op.log(op.add(op.div(total(op.mul(z, z), 2), floats(settings.freedom)), floats(1)))
    return op.sub(op.mul(logs, floats(power)), floats(volumes + np.median(np.concatenate(own))))
