"""The one graph that turns a window of every sensor into a row of features."""

from collections.abc import Iterator, Sequence

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.adaptation.flatness import channel_slices
from fusewise.config.inputs import Sensor
from fusewise.samples import Array
from fusewise_training.export.graphs import build, floats, ints, largest, mean, smallest
from fusewise_training.features import arrays, convolutions, paper, statistics
from fusewise_training.meta.faults import faults_of, is_vector
from fusewise_training.table import Layout

Part = tuple[str, list[Var]]  # a family, and its blocks of columns

KERNELS = 24  # for each sensor and scale, as long as all sensors together stay within
KERNELS_IN_ALL = 72
SHORTEST_FILTERED = 16  # samples
MOST_MENDED = 4  # with more sensors than this, a faulty one is better left out than mended


def feature_graph(
    sensors: Sequence[Sensor], scale: Array, length: int, paper_only: bool, seed: int
) -> tuple[bytes, Layout]:
    """From `values[N, C, T]` and `baseline[N, C]`. `scale[C]` is each channel's order of magnitude, and
    `length` the usual T."""
    owners: list[int] = []
    families: list[str] = []

    def extract(values: Var, baseline: Var) -> Var:
        rng = np.random.default_rng(seed)
        count = int(np.clip(KERNELS_IN_ALL // len(sensors), 3, KERNELS))
        parts: list[list[Part]] = []
        units: dict[int, arrays.Units] = {}
        for index, (sensor, where) in enumerate(zip(sensors, channel_slices(sensors), strict=True)):
            own, rest = (
                op.slice(x, ints(where.start), ints(where.stop), ints(1)) for x in (values, baseline)
            )
            published = _published(sensor, own, rest)
            parts.append([("paper", [published])])
            if paper_only:
                continue
            if sensor.kind == "features":
                units[index] = arrays.of_features(published, scale[where])
            elif sensor.kind == "gas":
                units[index] = arrays.of_gas(own, published, scale[where])
                parts[index].append(("vitals", statistics.vitals(own, 1e-3 * scale[where].min())))
            else:
                parts[index] += _of_signal(sensor, own, scale[where], length, count, rng)
        for width in sorted({each.width for each in units.values()}):
            alike = {index: each for index, each in units.items() if each.width == width}
            for index, views in zip(alike, arrays.views(list(alike.values())), strict=True):
                parts[index] += views
        blocks = [(i, family, block) for i, own in enumerate(parts) for family, some in own for block in some]
        for owner, family, block in blocks:
            owners.extend([owner] * _width(block))
            families.extend([family] * _width(block))
        return op.concat([block for *_, block in blocks], axis=1)

    onnx = build(extract, "features", values=("N", len(scale), "T"), baseline=("N", len(scale)))
    mended = [len(sensors) <= MOST_MENDED and sensor.kind not in ("gas", "features") for sensor in sensors]
    faults = tuple(faults_of(sensor) if mend else () for sensor, mend in zip(sensors, mended, strict=True))
    return onnx, Layout(tuple(sensor.name for sensor in sensors), tuple(owners), tuple(families), faults)


def _published(sensor: Sensor, values: Var, baseline: Var) -> Var:
    """The papers' features, or the nearest thing for a kind that they do not have."""
    if sensor.kind == "features":
        return mean(values, 2)
    if sensor.kind == "gas":
        return op.reshape(paper.gas(values, baseline), ints(-1, 8 * len(sensor.channels)))
    if is_vector(sensor):
        return paper.motion(values)
    wobble = statistics.centred(values)
    pace = mean(op.abs(statistics.steps(wobble)), 2)
    return op.concat(
        [mean(values, 2), statistics.rms(wobble, 0), largest(values, 2), smallest(values, 2), pace], axis=1
    )


def _of_signal(
    sensor: Sensor, values: Var, scale: Array, length: int, count: int, rng: np.random.Generator
) -> Iterator[Part]:
    vector = is_vector(sensor)
    values = op.div(values, floats(scale[:, None]))
    floor = 2e-3  # of a channel's scale: what is finer is rounding
    signals = [(values, len(scale), max(count, min(len(scale), KERNELS)))]
    if vector:
        signals.append((statistics.unturned(values), 2, max(2, count // 3)))
        yield "shape", statistics.posture(values)
    yield "vitals", statistics.vitals(values, floor)
    for signal, channels, kernels in signals:
        yield "shape", statistics.shape(signal, floor)
        if length >= SHORTEST_FILTERED:
            banks = {
                d: convolutions.kernels(kernels, channels, 0.3 * vector, rng)
                for d in convolutions.dilations(length)
            }
            yield "texture", convolutions.texture(signal, banks, floor)


def _width(block: Var) -> int:
    shape = block.unwrap_tensor().shape
    assert shape is not None and isinstance(shape[1], int)
    return shape[1]
