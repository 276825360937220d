"""The modes, a threshold from held-out windows, and the bundle."""

import hashlib
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from fusewise.adaptation.flatline import rms, spans
from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.messages import ANOMALY, NORMAL
from fusewise.model.bundle import pack
from fusewise.model.graph import Graph
from fusewise.model.manifest import (
    DROP,
    FORMAT,
    ArchitectureRecord,
    BaselineStatistics,
    CusumSettings,
    GraphRecord,
    Manifest,
    MemberRecord,
    NormalRecord,
    Option,
)
from fusewise.model.model import extract
from fusewise.normal.impossible import CONDITIONS, at_rest, vibrating
from fusewise.normal.modes import Fitter
from fusewise_training.base.settings import SETTINGS
from fusewise_training.fitting.bundling import tensor
from fusewise_training.fitting.health.baselines import baseline_statistics
from fusewise_training.normal.features import normal_graph
from fusewise_training.normal.threshold import LEAST, held_out_scores, threshold
from fusewise_training.normal.windows import NormalWindows

ARCHITECTURE = "modes"


@dataclass(frozen=True)
class TrainedNormal:
    """Arrays have a value for each training window, in order."""

    config: Config
    bundle: bytes
    record: NormalRecord
    step_s: float  # from one window to the next
    files: Array
    modes: Array
    scores: Array  # by a model that was fitted without that stretch; the threshold is 1

    @property
    def seconds(self) -> Array:
        """Of each mode."""
        return np.bincount(self.modes) * self.step_s


def fit_normal(config: Config, windows: NormalWindows) -> TrainedNormal:
    settings, signal, scales = SETTINGS.normal, config.signal, windows.scales()
    onnx, features = normal_graph(config, scales)
    graph, parts = Graph(onnx, arena=True), []
    for name, each in windows:
        sizes = np.stack([rms(each.values[:, own]) for own in signal.slices], 1)
        moved = spans(each.values, signal.slices, None)
        parts.append((np.full(len(moved), name), extract(graph, each), moved, sizes, each.values.mean(2)))
    files, x, moved, sizes, means = map(np.concatenate, zip(*parts, strict=True))
    runs = windows.longest_runs()
    smoothed = config.sliding or config.trigger == "burst"
    record = NormalRecord(
        features,
        max(settings.smoothing_s - signal.window_s / 2, 1.0) * smoothed,
        tuple((2 * runs + 2).tolist()),
        _gravity(config, means, scales.spread),
        tensor("modes", x[:0]),
        2 * LEAST,  # until it is known
    )
    record = replace(record, stuck_samples=_stuck_samples(record, windows))
    fitter, x = (
        Fitter(record, config.window_samples, signal.window_s or config.hop_s, windows.overlap),
        x.astype(float),
    )
    found = fitter.find(x)
    scores = held_out_scores(record, fitter, x, found, windows.step_s)
    modes = np.array(fitter.fit([x[rows] for rows in found]))
    record = replace(record, modes=tensor("modes", modes, None), threshold=threshold(scores))

    first = next(iter(windows))[1].rows(slice(2))
    inputs = tensor("values", first.values), tensor("baseline", first.baseline)
    known = GraphRecord(hashlib.sha256(onnx).hexdigest(), inputs, tensor("features", extract(graph, first)))
    steps = [float(scales.resolution[own].min()) for own in signal.slices]
    cusums = [dict.fromkeys(CONDITIONS[1:], CusumSettings(0.0, settings.fault_windows))] * len(steps)
    baselines = baseline_statistics(config, moved, sizes, steps, windows.step_s, cusums)
    members = tuple(
        MemberRecord(each.name, "features", (index,)) for index, each in enumerate(config.sensors)
    )
    manifest = Manifest(
        format=FORMAT,
        sensors=config.sensors,
        rate_hz=config.rate_hz,
        window=config.window,
        classes=(NORMAL, ANOMALY),
        conditions=CONDITIONS,
        baselines=tuple(
            _patient(each, runs[own].min(), config)
            for each, own in zip(baselines, signal.slices, strict=True)
        ),
        architectures=(ArchitectureRecord(ARCHITECTURE, members, "", maskable=True),),
        calibration={},
        options=(Option(ARCHITECTURE, DROP),),
        swap_margin=0.0,
        graphs={"features": known},
        normal=record,
    )
    labels = np.repeat(np.arange(len(found)), [len(rows) for rows in found])[
        np.argsort(np.concatenate(found))
    ]
    bundle = pack(manifest, {"features": onnx})
    return TrainedNormal(config, bundle, record, windows.step_s, files, labels, scores / record.threshold)


def _stuck_samples(record: NormalRecord, windows: NormalWindows) -> tuple[int, ...]:
    """That a channel is flat while the machine stands still does not excuse it while the machine runs."""
    stuck, shaken = np.array(record.stuck_samples), vibrating(record)
    excused, length = np.zeros(len(shaken), bool), 0
    for _, each in windows:
        values, length = each.values[:, shaken], each.values.shape[2]
        flat = np.ptp(values, axis=2) == 0
        for row in np.flatnonzero(flat.any(1)):
            excused |= flat[row] & (not at_rest(values[row]))
    longest = stuck[shaken]
    allowed = np.where(excused, longest, longest.clip(max=length))
    stuck[shaken] = allowed
    return tuple(stuck.tolist())


def _patient(baseline: BaselineStatistics, run: int, config: Config) -> BaselineStatistics:
    """A coarse sensor that gave a `run` of equal readings will give far longer ones, with nothing amiss."""
    if baseline.flat_s is None or run < SETTINGS.normal.coarse_run:
        return baseline
    return replace(
        baseline, flat_s=max(baseline.flat_s, SETTINGS.normal.flat_runs * float(run) * config.signal.period)
    )


def _gravity(config: Config, means: Array, spreads: Array) -> dict[int, tuple[float, float]]:
    """An accelerometer shows gravity if its mean has a steady size that its vibration does not explain."""
    found, tolerance = {}, SETTINGS.normal.gravity_tolerance
    for index, (sensor, own) in enumerate(zip(config.sensors, config.signal.slices, strict=True)):
        sizes = np.linalg.norm(means[:, own], axis=1)
        least, most = float(sizes.min()), float(sizes.max())
        if (
            sensor.is_vector
            and sensor.traits.gravity
            and least > max(most / tolerance, spreads[own].max() / 2)
        ):
            found[index] = least / tolerance, most * tolerance
    return found
