"""A frame of reference that turns with the sensor, so that features in it ignore how it is mounted."""

import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise_training.export.graphs import mean, ratio, take, total
from fusewise_training.features.statistics import centred, unit

SQUARINGS = 3  # of the covariance: power iteration, to the eighth power


def upright(values: Var, gravity: Var) -> Var:
    """[N, 3, T]. z is the mean of `gravity`, and x its main horizontal movement, signed by its skew."""
    z = unit(mean(gravity, 2, keep=True))
    moving = centred(gravity)
    level = op.sub(moving, op.mul(z, total(op.mul(moving, z), 1, keep=True)))
    power = total(op.mul(level, level), 1, keep=True)
    variance = mean(power, 2, keep=True)
    skew = unit(mean(op.mul(level, ratio(power, variance)), 2, keep=True))
    covariance = op.matmul(level, op.transpose(level, perm=[0, 2, 1]))
    covariance = ratio(covariance, total(power, 2, keep=True))
    for _ in range(SQUARINGS):
        covariance = op.matmul(covariance, covariance)
    x = unit(op.matmul(covariance, skew))
    y = op.sub(*(op.mul(take(z, a), take(x, b)) for a, b in (([1, 2, 0], [2, 0, 1]), ([2, 0, 1], [1, 2, 0]))))
    return op.matmul(op.transpose(op.concat([x, y, z], axis=2), perm=[0, 2, 1]), values)
