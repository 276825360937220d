"""Drift-tolerant features for an array of like sensors.

An ageing gas sensor, or a higher concentration, mostly multiplies readings. Logarithms turn that gain into
an offset ("log"). Dividing by the array's interquartile mean removes the gain common to all sensors
("relative"), and the sensors' order survives any monotonic change that they share ("rank"). A sensor's own
gain is removed by centring its logarithms ("centred_log"), which stresses its small features, or by dividing
by their root mean square ("shape"), which stresses its large ones.

Inputs have a row for each sensor of each window, divided by the typical reading.
"""

import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import floats, ints, largest, mean, smallest, take, width_of
from fusewise_training.features import paper, statistics
from fusewise_training.features.signals import Part


def of_features(rows: Var, sensors: int) -> list[Part]:
    return _views(op.div(rows, floats(SETTINGS.features.tabular_knee)), sensors, 1, width_of(rows))


def of_gas(values: Var, baseline: Var, sensors: int) -> list[Part]:
    """Absolute levels, and the published features, which are relative to the baseline."""
    channels, ac = width_of(values), statistics.centred(values)
    slope = mean(paper.steps(ac), 2)
    levels = [mean(values, 2), largest(values, 2), smallest(values, 2), statistics.rms(ac, 0), slope]
    published = op.reshape(paper.gas(values, baseline), ints(-1, channels, 8))
    features = op.concat([*(op.unsqueeze(level, ints(2)) for level in levels), published], axis=2)
    knees = SETTINGS.features.gas_knees
    views = _views(op.div(features, floats(knees)), sensors, channels, len(knees))
    return [(["diagnostics"], statistics.diagnostics(values)), *views]


def _views(features: Var, sensors: int, each: int, width: int) -> list[Part]:
    """Every sensor has `each` elements, and every element `width` features."""
    count = sensors * each
    every = op.reshape(features, ints(-1, count, width))
    size = op.abs(every)
    made = {"log": op.mul(op.sign(every), op.log(op.add(size, floats(1))))}
    if width > 1:
        logs = op.log(op.add(size, floats(0.01)))
        made["centred_log"] = op.sub(logs, mean(logs, 2, keep=True))
        made["shape"] = op.div(every, op.unsqueeze(statistics.rms(every, 0.01), ints(2)))
    if count >= SETTINGS.features.min_array_size:
        ordered, _ = op.top_k(size, ints(count), axis=1)
        middle = mean(take(ordered, range(count // 4, count - count // 4)), 1, keep=True)
        made["relative"] = op.div(every, op.add(middle, floats(0.01)))
        made["rank"] = _ranks(size)
    return [([family], [op.reshape(view, ints(-1, each * width))]) for family, view in made.items()]


def _ranks(values: Var) -> Var:
    """Along the second axis, from -1 to 1. Values that differ only by rounding get all but equal ranks."""
    ones, others = op.unsqueeze(values, ints(2)), op.unsqueeze(values, ints(1))
    resolution = op.mul(op.add(op.add(ones, others), floats(1)), floats(SETTINGS.features.rank_resolution))
    return mean(op.tanh(op.div(op.sub(ones, others), resolution)), 2)
