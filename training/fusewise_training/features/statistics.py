"""Statistics of each channel, and diagnostic features that show a broken sensor."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import (
    floats,
    ints,
    largest,
    mean,
    smallest,
    take,
    total,
    width_of,
)
from fusewise_training.features.paper import steps

SPREAD_COLUMN, LEVEL_COLUMN = (
    2,
    -2,
)  # of `diagnostics`: the logs of the largest deviation and of the mean's size


def centred(values: Var) -> Var:
    """Minus the mean. Subtracting the first sample first makes a frozen channel exactly zero in float32."""
    shifted = op.sub(values, op.slice(values, ints(0), ints(1), ints(2)))
    return op.sub(shifted, mean(shifted, 2, keep=True))


def rms(values: Var, floor: float = SETTINGS.features.noise_floor) -> Var:
    return op.add(op.sqrt(mean(op.mul(values, values), 2)), floats(floor))


def share(condition: Var) -> Var:
    return mean(op.cast(condition, to=np.float32), 2)


def moments(values: Var) -> list[Var]:
    """Each channel's mean, deviation and its logarithm, skew, log kurtosis, and extremes."""
    ac = centred(values)
    spread = rms(ac)
    z = op.div(ac, op.unsqueeze(spread, ints(2)))
    squared = op.mul(z, z)
    kurtosis = op.log(op.add(mean(op.mul(squared, squared), 2), floats(1)))
    skew = mean(op.mul(squared, z), 2)
    return [
        mean(values, 2),
        spread,
        op.log(spread),
        skew,
        kurtosis,
        largest(values, 2),
        smallest(values, 2),
    ]


def course(values: Var) -> list[Var]:
    """Each channel's level and log deviation early, midway and late in the window, and at its very end."""
    ac = centred(values)
    steps = op.cast(op.squeeze(op.shape(values, start=2), ints(0)), to=np.float32)
    time = op.unsqueeze(op.div(op.range(floats(0.5), steps, floats(1)), steps), ints(1))
    offset = op.div(op.sub(time, floats([1 / 6, 1 / 2, 5 / 6, 1])), floats([0.15, 0.15, 0.15, 0.1]))
    # Capped, since smaller weights would be subnormal numbers, which some processors multiply very slowly.
    weights = op.softmax(op.neg(op.min([op.mul(offset, offset), floats(40)])), axis=0)  # [T, 4]
    level = op.matmul(ac, weights)
    variance = op.relu(op.sub(op.matmul(op.mul(ac, ac), weights), op.mul(level, level)))
    spread = op.log(op.add(op.sqrt(variance), floats(SETTINGS.features.noise_floor)))
    return [
        op.reshape(op.transpose(each, perm=[0, 2, 1]), ints(-1, 4 * width_of(values)))
        for each in (level, spread)
    ]


def posture(values: Var) -> list[Var]:
    """Quadratic terms of the three axes' means, so that a linear member can separate orientations."""
    level = mean(values, 2)
    return [op.mul(level, level), op.mul(level, take(level, [1, 2, 0]))]


def size(values: Var) -> Var:
    """[N, 1, T]: the vector's magnitude, which is invariant to rotation."""
    return op.sqrt(total(op.mul(values, values), 1, keep=True))


def unit(vectors: Var) -> Var:
    """[N, 3, 1], scaled to length 1. Zero stays zero."""
    return op.lp_normalization(vectors, axis=1)


def along_and_across(values: Var, gravity: Var) -> Var:
    """[N, 2, T]: the components along and across the mean of `gravity`; both are invariant to rotation."""
    direction = unit(mean(gravity, 2, keep=True))
    along = total(op.mul(values, direction), 1, keep=True)
    return op.concat([along, size(op.sub(values, op.mul(direction, along)))], axis=1)


def diagnostics(values: Var) -> list[Var]:
    """Features that depend much on the sensor's health and little on the class.

    They measure repeated samples, clipping, noise and spikes, as the maximum and minimum over channels.
    """
    floor = SETTINGS.features.noise_floor
    ac = centred(values)
    step = steps(ac)
    second_difference = steps(step)
    spread, step_size, roughness = (op.log(rms(part)) for part in (ac, step, second_difference))
    at_limit = op.or_(op.equal(values, largest(values, 2, True)), op.equal(values, smallest(values, 2, True)))
    # At rest, quantisation also repeats samples, so those two signs count only while the signal moves.
    moving = op.sigmoid(op.mul(op.sub(step_size, floats(np.log(50 * floor))), floats(3)))
    signs = [
        op.mul(share(op.equal(step, floats(0))), moving),
        op.mul(share(at_limit), moving),
        spread,
        roughness,
        op.max([op.sub(step_size, spread), floats(-1.2)]),  # below this, a signal is only slow
        op.sub(roughness, step_size),
        op.sub(op.log(op.add(largest(op.abs(second_difference), 2), floats(floor))), roughness),
    ]
    every = op.reshape(op.concat(signs, axis=1), ints(-1, len(signs), width_of(values)))
    worst, best = largest(every, 2), smallest(every, 2)
    level = op.log(op.add(size(mean(values, 2)), floats(floor)))
    return [worst, best, op.sub(take(worst, [3]), take(best, [3])), level, op.sub(level, take(worst, [2]))]
