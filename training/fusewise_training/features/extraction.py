"""The one graph that turns a window of every sensor into a row of features.

Sensors with the same recipe and width share nodes, as rows of one batch: a node costs more than a row.
"""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Literal

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.base.samples import Array
from fusewise.config.inputs import Sensor
from fusewise.config.signal import Signal
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.faults import faults_of
from fusewise_training.export.graphs import build, floats, ints, largest, mean, smallest, take, width_of
from fusewise_training.features import arrays, paper, signals, statistics
from fusewise_training.features.signals import AXES, UPRIGHT, VERTICAL
from fusewise_training.features.table import Layout

Recipe = Literal["tabular", "baselined", "vector", "signal"]  # which features a sensor gets


def feature_graph(
    signal: Signal, boards: Sequence[int], scale: Array, length: int, paper_only: bool, seed: int
) -> tuple[bytes, Layout]:
    """From `values[N, C, T]` and `baseline[N, C]`. `scale[C]` is each channel's order of magnitude, and
    `length` the usual T. Sensors with the same number in `boards` share a board."""
    sensors, channels = signal.sensors, [np.arange(part.start, part.stop) for part in signal.slices]
    shapes: dict[tuple[Recipe, int], list[int]] = {}
    for index, sensor in enumerate(sensors):
        shapes.setdefault((_recipe(sensor), len(sensor.channels)), []).append(index)
    gravity_references = signals.gravity_references(sensors, boards)
    owners: list[int] = []
    families: list[str] = []
    invariant: list[int] = []

    def extract(values: Var, baseline: Var) -> Var:
        rng, rows = np.random.default_rng(seed), []
        for (recipe, width), alike in shapes.items():
            own = np.concatenate([channels[index] for index in alike])
            raw = _apart(take(values, own), width)
            published = _published(recipe, raw, op.reshape(take(baseline, own), ints(-1, width)))
            parts: list[signals.Part] = [(["paper"], [published])]
            if not paper_only:
                scaled = _apart(op.div(take(values, own), floats(scale[own, None])), width)
                if recipe == "tabular":
                    parts += arrays.of_features(mean(scaled, 2), len(alike))
                elif recipe == "baselined":
                    rest = op.reshape(op.div(take(baseline, own), floats(scale[own])), ints(-1, width))
                    parts += arrays.of_gas(scaled, rest, len(alike))
                else:
                    up = np.concatenate([channels[gravity_references[index]] for index in alike])
                    gravity = _apart(take(values, up), width) if recipe == "vector" else None
                    parts += signals.of_signal(scaled, gravity, length, len(sensors), rng)
            names = [
                n for its, blocks in parts for block in blocks for n in islice(cycle(its), width_of(block))
            ]
            for index in alike:
                borrows = gravity_references[index] != index
                for family, _, frame in (name.partition(" ") for name in names):
                    if frame not in ("", AXES):
                        invariant.append(len(owners))
                    owners.append(index)
                    if frame == UPRIGHT:
                        family = f"upright_{family}"
                    families.append("joint" if borrows and frame == VERTICAL else family)
            joined = op.concat([block for _, blocks in parts for block in blocks], axis=1)
            rows.append(op.reshape(joined, ints(-1, len(names) * len(alike))))
        return op.concat(rows, axis=1)

    onnx = build(extract, "features", values=("N", len(scale), "T"), baseline=("N", len(scale)))
    few = len(sensors) <= SETTINGS.members.max_specialist_sensors
    faults = tuple(faults_of(each) if few and not each.traits.multiplicative else () for each in sensors)
    named = tuple(sensor.name for sensor in sensors)
    return onnx, Layout(
        named, tuple(owners), tuple(families), faults, frozenset(invariant), tuple(gravity_references)
    )


def _recipe(sensor: Sensor) -> Recipe:
    if sensor.traits.tabular:
        return "tabular"
    if sensor.traits.baseline:
        return "baselined"
    return "vector" if sensor.is_vector else "signal"


def _apart(values: Var, width: int) -> Var:
    """[N, S * width, T] -> [N * S, width, T]."""
    return op.reshape(values, ints(-1, width, 0))


def _published(recipe: Recipe, values: Var, baseline: Var) -> Var:
    """The papers' features, or the nearest thing for a kind that they do not have."""
    if recipe == "tabular":
        return mean(values, 2)
    if recipe == "baselined":
        return op.reshape(paper.gas(values, baseline), ints(-1, 8 * width_of(values)))
    if recipe == "vector":
        return paper.motion(values)
    ac = statistics.centred(values)
    step_size = mean(op.abs(paper.steps(ac)), 2)
    ends = largest(values, 2), smallest(values, 2)
    return op.concat([mean(values, 2), statistics.rms(ac, 0), *ends, step_size], axis=1)
