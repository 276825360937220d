"""A summary of a board's window that can be rotated without the window.

It is a matrix with a row for each axis of the accelerometer and of the gyroscope, if there is one. Its
columns are the mean, the skew, and the correlations. After it come numbers that no rotation changes.
"""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.linalg import block_diag
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.export.graphs import floats, ints, mean, take, width_of
from fusewise_training.features.paper import END
from fusewise_training.features.statistics import centred

STILL = 0.05  # in a channel's usual standard deviations; smaller movements have no direction
FLOOR = 1e-4  # added to a sensor's power
LAG = 0.02  # of the window, for the correlations that show which way a movement turns


def summary(values: Var, length: int) -> Var:
    """From `[N, 3 or 6, T]`, in each sensor's usual standard deviations. `length` is the usual T."""
    rows, lag = width_of(values), max(1, round(LAG * length))
    same_sensor = floats(np.kron(np.eye(rows // 3), np.ones((3, 3))))

    def squared(vectors: Var) -> Var:
        """Each sensor's squared magnitude, on all three of its rows."""
        return op.matmul(same_sensor, op.mul(vectors, vectors))

    level, ac = mean(values, 2, keep=True), centred(values)
    power = op.add(mean(squared(ac), 2, keep=True), floats(STILL**2))
    z = op.div(ac, op.sqrt(power))
    skew = mean(op.mul(z, squared(z)), 2, keep=True)
    delayed = _delayed(z, lag)
    lagged = _correlation(z, delayed)
    correlation = op.add(_correlation(z, z), op.sub(lagged, op.transpose(lagged, perm=[0, 2, 1])))
    vectors = [
        op.div(level, op.sqrt(op.add(squared(level), power))),
        op.div(skew, op.sqrt(op.add(squared(skew), floats(1)))),
    ]
    matrix = op.reshape(op.concat([*vectors, correlation], axis=2), ints(-1, rows * (rows + 2)))
    changes = [op.sub(ac, _delayed(ac, each)) for each in (1, 2 * lag)]
    return op.concat([matrix, _invariants(level, ac, changes)], axis=1)


def _invariants(level: Var, ac: Var, changes: list[Var]) -> Var:
    """Log RMS: of each sensor's movement, of its `changes` relative to that, and of gravity."""
    signals = [ac, *changes, take(level, range(3))]
    power = op.concat([mean(op.mul(each, each), 2) for each in signals], axis=1)
    over_axes = np.kron(np.eye(width_of(power) // 3), np.ones((3, 1)))
    logs = op.log(op.gemm(power, floats(over_axes), floats([FLOOR])))
    relative = np.kron([[0.5, -1, -1], [0, 1, 0], [0, 0, 1]], np.eye(width_of(ac) // 3))
    return op.matmul(logs, floats(block_diag(relative, 2) / 2))


def turned(summaries: Var, turns: Var, rows: int) -> Var:
    """The summary that the window would have had, turned by `turns[N, 3, 3]`. Either N may be 1."""
    cells = rows * (rows + 2)
    blocks = op.flatten(turns)
    if rows == 6:  # a mirror reverses an angular rate once more
        blocks = op.concat([blocks, op.mul(blocks, op.unsqueeze(op.det(turns), ints(1)))], axis=1)
    diagonal = np.eye(rows**2)[np.kron(np.eye(rows // 3), np.ones((3, 3))).ravel() > 0]
    turn = op.reshape(op.matmul(blocks, floats(diagonal)), ints(-1, rows, rows))  # a block for each sensor
    matrix = op.reshape(op.slice(summaries, ints(0), ints(cells), ints(1)), ints(-1, rows, rows + 2))
    vectors, correlation = op.split(op.matmul(turn, matrix), ints(2, rows), axis=2)
    correlation = op.matmul(correlation, op.transpose(turn, perm=[0, 2, 1]))
    flat = op.reshape(op.concat([vectors, correlation], axis=2), ints(-1, cells))
    rest = op.slice(summaries, ints(cells), ints(END), ints(1))
    return op.concat([flat, op.expand(rest, op.concat([op.shape(flat, end=1), ints(1)], axis=0))], axis=1)


# In the summary of a board with a gyroscope: the columns that do not depend on that, and its size.
WITHOUT_GYROSCOPE = [row * 8 + column for row in range(3) for column in range(5)] + [48, 50, 52, 54]
GYROSCOPE_SIZE = 49


def gyroscope_is_flat(summaries: Var) -> Var:
    """[N, 1]."""
    return op.less(take(summaries, [GYROSCOPE_SIZE]), floats(np.log(1.01 * FLOOR) / 4))


def movement(summaries: Array, rows: int) -> Array:
    """[N]: the RMS of the accelerometer's movement, in its usual standard deviations."""
    half_log = summaries[:, rows * (rows + 2)]
    result: Array = np.exp(2 * half_log)
    return result


def _delayed(values: Var, lag: int) -> Var:
    return op.pad(values, ints(lag, -lag), axes=ints(2))


def _correlation(one: Var, other: Var) -> Var:
    count = op.cast(op.shape(one, start=2), to=np.float32)
    return op.div(op.matmul(one, op.transpose(other, perm=[0, 2, 1])), count)
