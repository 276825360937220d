"""The first paper's features, as graphs whose time axis is dynamic."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise_training.export.graphs import floats, ints, largest, mean, ratio, smallest, take, total

SMOOTHING = np.array([0.001, 0.01, 0.1])
END = np.iinfo(np.int64).max


def motion(values: Var) -> Var:
    """[N, 3, T] -> [N, 16].

    Each axis's mean, deviation and maximum; the correlations xy, yz and zx; then the magnitude's mean,
    deviation, area and mean step.
    """
    size = op.sqrt(op.reduce_sum_square(values, ints(1)))
    series = op.concat([values, size], axis=1)
    shifted = op.sub(series, op.slice(series, ints(0), ints(1), ints(2)))  # a frozen axis is exactly zero
    centred = op.sub(shifted, mean(shifted, 2, keep=True))
    means, deviations = mean(series, 2), op.sqrt(mean(op.mul(centred, centred), 2))
    axes, partners = [0, 1, 2], [1, 2, 0]
    covariances = mean(op.mul(take(centred, axes), take(centred, partners)), 2)
    return op.concat(
        [
            take(means, axes),
            take(deviations, axes),
            largest(values, 2),
            ratio(covariances, op.mul(take(deviations, axes), take(deviations, partners))),
            take(means, [3]),
            take(deviations, [3]),
            total(size, 2),
            mean(op.abs(steps(size)), 2),
        ],
        axis=1,
    )


def gas(values: Var, baseline: Var) -> Var:
    """[N, C, T] and [N, C] -> [N, 8 * C], channel by channel, after Vergara et al. (2012).

    The largest change from baseline, with its sign; the largest value over the baseline; then the maxima
    and the minima of three moving averages of the steps.
    """
    base = op.reshape(baseline, ints(-1, 1))
    series = op.flatten(values, axis=2)  # [N * C, T]
    top = largest(series, 1, keep=True)
    rise, fall = op.sub(top, base), op.sub(smallest(series, 1, keep=True), base)
    change = op.where(op.less(op.add(rise, fall), floats(0)), fall, rise)
    divisor = op.where(op.less(op.abs(base), floats(1e-6)), floats(1), base)
    # A linear recurrent layer is y[k] = (1 - a) y[k - 1] + a x[k], for all three a in one kernel.
    averages, _ = op.rnn(
        op.unsqueeze(op.transpose(steps(series)), ints(2)),
        floats(SMOOTHING.reshape(1, 3, 1)),
        floats(np.diag(1 - SMOOTHING)[None]),
        hidden_size=3,
        activations=["Affine"],
        activation_alpha=[1.0],
        activation_beta=[0.0],
    )
    averages = op.squeeze(averages, ints(1))  # [T - 1, N * C, 3]
    eight = op.concat([change, op.div(top, divisor), largest(averages, 0), smallest(averages, 0)], axis=1)
    return op.flatten(op.reshape(eight, op.concat([op.shape(baseline), ints(8)], axis=0)))


def steps(series: Var) -> Var:
    later, earlier = (
        op.slice(series, ints(start), ints(end), ints(-1)) for start, end in [(1, END), (0, -1)]
    )
    return op.sub(later, earlier)
