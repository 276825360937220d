"""Views of an array of like sensors that outlast drift.

An ageing gas sensor, or a stronger smell, mostly multiplies readings. Logarithms make that an offset;
dividing by the array's median takes out what is common to all sensors; and centring a sensor's own
logarithms takes out its gain.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.samples import Array
from fusewise_training.export.graphs import floats, ints, largest, mean, smallest, take
from fusewise_training.features import statistics

FEWEST_PEERS = 3


class Units(NamedTuple):
    """A sensor's elements, each described by the same features."""

    features: Var  # [N, elements, width], in multiples of the smallest change that matters
    elements: int
    width: int


def of_features(row: Var, scale: Array) -> Units:
    return Units(op.unsqueeze(op.div(row, floats(scale / 10)), ints(1)), 1, len(scale))


def of_gas(values: Var, published: Var, scale: Array) -> Units:
    """Absolute levels stand beside the published features, which are relative to a baseline."""
    wobble = statistics.centred(values)
    rise = mean(statistics.steps(wobble), 2)
    levels = [mean(values, 2), largest(values, 2), smallest(values, 2), statistics.rms(wobble, 0), rise]
    columns = [op.unsqueeze(level, ints(2)) for level in levels]
    features = op.concat([*columns, op.reshape(published, ints(-1, len(scale), 8))], axis=2)
    knees = np.outer(scale / 100, [1, 1, 1, 1, 0.1, 1, 1, 0.01, 0.1, 0.3, 0.01, 0.1, 0.3])
    knees[:, 6] = 0.1  # a ratio has no unit
    return Units(op.div(features, floats(knees)), len(scale), 13)


def views(sensors: Sequence[Units]) -> list[list[tuple[str, list[Var]]]]:
    """The families of each sensor; all have one width."""
    every = op.concat([sensor.features for sensor in sensors], axis=1)
    count, width = sum(sensor.elements for sensor in sensors), sensors[0].width
    size = op.abs(every)
    made = {"log": statistics.signed_log(every)}
    if width > 1:
        logs = op.log(op.add(size, floats(0.01)))
        made["form"] = op.sub(logs, mean(logs, 2, keep=True))
    if count >= FEWEST_PEERS:
        ordered, _ = op.top_k(size, ints(count), axis=1)
        middle = mean(take(ordered, range(count // 4, count - count // 4)), 1, keep=True)
        made["relative"] = op.div(every, op.add(middle, floats(0.01)))
    ends = np.cumsum([sensor.elements for sensor in sensors])
    return [
        [
            (
                family,
                [
                    op.reshape(
                        take(view, range(end - sensor.elements, end)), ints(-1, sensor.elements * width)
                    )
                ],
            )
            for family, view in made.items()
        ]
        for sensor, end in zip(sensors, ends, strict=True)
    ]
