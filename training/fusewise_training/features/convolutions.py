"""Random convolutional kernels: a bank of dilated FIR filters at each time scale, with nothing fitted."""

from collections.abc import Sequence

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import floats, mean, take, width_of
from fusewise_training.features.statistics import centred

AT_ONCE = 7500  # filters times samples that are summarised together: what stays in the processor's cache


def dilations(length: int) -> list[int]:
    """From neighbouring samples up to a kernel that spans most of the window."""
    widest = max(1, (length - 1) // (SETTINGS.features.taps - 1))
    doublings = int(np.log2(widest))
    scales = min(doublings + 1, SETTINGS.features.max_scales)
    return sorted({round(d) for d in np.geomspace(1, 2**doublings, scales)})


def kernels(count: int, channels: int, mixing: float, rng: np.random.Generator) -> Array:
    """Each has zero mean, so rejects DC, and unit norm. Half are smoothed, to favour low frequencies."""
    taps = rng.normal(size=(count, channels, SETTINGS.features.taps))
    taps = 0.7 * taps + np.cumsum(taps, 2) * (rng.random((count, 1, 1)) < 0.5)
    used = rng.random((count, channels, 1)) < mixing
    used[np.arange(count), np.arange(count) % channels] = True
    taps = (taps - taps.mean(2, keepdims=True)) * used
    result: Array = taps / np.sqrt((taps**2).sum((1, 2), keepdims=True))
    return result


def filter_bank(
    values: Var, plan: Sequence[tuple[int, int, float]], length: int, rng: np.random.Generator
) -> list[Var]:
    """For each filter's output: its log RMS, and the mean and RMS of its positive part over that RMS.

    Those measure band energy, burstiness and asymmetry. `plan` splits the channels into sets, and gives
    each set's number of channels, number of filters, and mixing.
    """
    sets = np.split(np.arange(width_of(values)), np.cumsum([channels for channels, *_ in plan])[:-1])
    ac = centred(values)
    groups: list[list[Var]] = []
    for own, (channels, count, mixing) in zip(sets, plan, strict=True):
        signal = take(ac, own)
        for dilation in dilations(length):
            bank = floats(kernels(count, channels, mixing, rng))
            pad = dilation * (SETTINGS.features.taps // 2)
            if not groups or (sum(map(width_of, groups[-1])) + count) * length > AT_ONCE:
                groups.append([])
            groups[-1].append(op.conv(signal, bank, dilations=[dilation], pads=[pad, pad]))
    means = zip(*(_means(op.concat(group, axis=1)) for group in groups), strict=True)
    power, above, power_above = (op.concat(each, axis=1) for each in means)
    level = op.add(op.sqrt(power), floats(SETTINGS.features.noise_floor))
    return [op.log(level), op.div(above, level), op.div(op.sqrt(power_above), level)]


def _means(output: Var) -> list[Var]:
    """Of its square, its positive part, and the square of that."""
    above = op.relu(output)
    return [mean(each, 2) for each in (op.mul(output, output), above, op.mul(above, above))]
