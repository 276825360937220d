"""The one graph that turns a window of every sensor into a row of features.

Sensors of one build go through the same nodes as rows of one batch, since a node costs more than a row.
"""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.adaptation.flatness import channel_slices
from fusewise.base.samples import Array
from fusewise.config.inputs import Sensor
from fusewise_training.data.faults import faults_of, is_vector
from fusewise_training.export.graphs import build, floats, ints, largest, mean, smallest, take, width_of
from fusewise_training.features import arrays, paper, signals, statistics
from fusewise_training.features.signals import FRAMED
from fusewise_training.features.table import Layout

MOST_MENDED = 4  # with more sensors than this, a faulty one is better left out than mended


def feature_graph(
    sensors: Sequence[Sensor], boards: Sequence[int], scale: Array, length: int, paper_only: bool, seed: int
) -> tuple[bytes, Layout]:
    """From `values[N, C, T]` and `baseline[N, C]`. `scale[C]` is each channel's order of magnitude, and
    `length` the usual T. Sensors with the same number in `boards` share a board."""
    channels = [np.arange(part.start, part.stop) for part in channel_slices(sensors)]
    builds: dict[tuple[str, int], list[int]] = {}
    for index, sensor in enumerate(sensors):
        builds.setdefault((_form(sensor), len(sensor.channels)), []).append(index)
    uprights = signals.uprights(sensors, boards)
    owners: list[int] = []
    families: list[str] = []

    def extract(values: Var, baseline: Var) -> Var:
        rng, rows = np.random.default_rng(seed), []
        for (form, width), alike in builds.items():
            own = np.concatenate([channels[index] for index in alike])
            raw = _apart(take(values, own), width)
            published = _published(form, raw, op.reshape(take(baseline, own), ints(-1, width)))
            parts: list[signals.Part] = [(["paper"], [published])]
            if not paper_only:
                scaled = _apart(op.div(take(values, own), floats(scale[own, None])), width)
                if form == "features":
                    parts += arrays.of_features(mean(scaled, 2), len(alike))
                elif form == "gas":
                    rest = op.reshape(op.div(take(baseline, own), floats(scale[own])), ints(-1, width))
                    parts += arrays.of_gas(scaled, rest, len(alike))
                else:
                    up = np.concatenate([channels[uprights[index]] for index in alike])
                    upright = _apart(take(values, up), width) if form == "vector" else None
                    parts += signals.of_signal(scaled, upright, length, len(sensors), rng)
            names = [
                n for its, blocks in parts for block in blocks for n in islice(cycle(its), width_of(block))
            ]
            for index in alike:
                borrows = uprights[index] != index
                owners.extend([index] * len(names))
                families.extend("joint" if borrows and FRAMED in n else n.removeprefix(FRAMED) for n in names)
            joined = op.concat([block for _, blocks in parts for block in blocks], axis=1)
            rows.append(op.reshape(joined, ints(-1, len(names) * len(alike))))
        return op.concat(rows, axis=1)

    onnx = build(extract, "features", values=("N", len(scale), "T"), baseline=("N", len(scale)))
    mended = [len(sensors) <= MOST_MENDED and sensor.kind not in ("gas", "features") for sensor in sensors]
    faults = tuple(faults_of(sensor) if mend else () for sensor, mend in zip(sensors, mended, strict=True))
    return onnx, Layout(tuple(sensor.name for sensor in sensors), tuple(owners), tuple(families), faults)


def _form(sensor: Sensor) -> str:
    return sensor.kind if sensor.kind in ("gas", "features") else "vector" if is_vector(sensor) else "signal"


def _apart(values: Var, width: int) -> Var:
    """[N, S * width, T] -> [N * S, width, T]."""
    return op.reshape(values, ints(-1, width, 0))


def _published(form: str, values: Var, baseline: Var) -> Var:
    """The papers' features, or the nearest thing for a kind that they do not have."""
    if form == "features":
        return mean(values, 2)
    if form == "gas":
        return op.reshape(paper.gas(values, baseline), ints(-1, 8 * width_of(values)))
    if form == "vector":
        return paper.motion(values)
    wobble = statistics.centred(values)
    pace = mean(op.abs(paper.steps(wobble)), 2)
    ends = largest(values, 2), smallest(values, 2)
    return op.concat([mean(values, 2), statistics.rms(wobble, 0), *ends, pace], axis=1)
