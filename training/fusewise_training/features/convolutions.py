"""Random convolutional kernels: a bank of dilated FIR filters at each time scale, with nothing fitted."""

from collections.abc import Sequence

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import floats, ints, mean, take, width_of
from fusewise_training.features.statistics import centred, rms

AT_ONCE = 2**20  # filters times samples; with more, each bank's output is summarised before the next is made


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
    outputs = []
    for own, (channels, count, mixing) in zip(sets, plan, strict=True):
        signal = take(ac, own)
        for dilation in dilations(length):
            bank = floats(kernels(count, channels, mixing, rng))
            pad = dilation * (SETTINGS.features.taps // 2)
            outputs.append(op.conv(signal, bank, dilations=[dilation], pads=[pad, pad]))
    if sum(map(width_of, outputs)) * length <= AT_ONCE:
        return _summary(op.concat(outputs, axis=1))
    banks = [op.concat([op.unsqueeze(each, ints(1)) for each in _summary(one)], axis=1) for one in outputs]
    summaries = op.concat(banks, axis=2)  # [N, 3, filters]
    return [take(summaries, index) for index in range(3)]


def _summary(output: Var) -> list[Var]:
    above = op.relu(output)
    level = rms(output)
    return [op.log(level), op.div(mean(above, 2), level), op.div(rms(above, 0), level)]
