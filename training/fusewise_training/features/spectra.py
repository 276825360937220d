"""Welch's estimate of the power spectrum, which shows a machine's speed and harmonics."""

import numpy as np
import spox.opset.ai.onnx.v21 as op
from scipy.signal.windows import hann
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import floats, ints, mean, total, width_of
from fusewise_training.features.statistics import centred


def segment_length(length: int, sensors: int) -> int:
    """A power of two, such that several segments fit in a window."""
    settings = SETTINGS.features
    longest = min(length // 3, settings.max_segment, settings.total_segment // sensors)
    return int(2 ** np.floor(np.log2(max(longest, 8))))


def fourier_kernels(segment: int, bins: Array) -> Var:
    """For a convolution that gives the real parts of these bins of a tapered segment, then the imaginary."""
    taper = hann(segment, sym=False)
    waves = np.fft.rfft(np.diag(taper / np.linalg.norm(taper))).T[bins]
    return floats(np.vstack([waves.real, waves.imag])[:, None])


def log_spectrum(values: Var, segment: int) -> Var:
    """[N, segment / 2 + 1]: the log amplitude of all channels together, so a rotation does not change it."""
    bins = segment // 2 + 1
    kernels = fourier_kernels(segment, np.arange(bins))
    rows = op.reshape(centred(values), ints(-1, 1, 0))
    # Padded, since a triggered window can be shorter than a segment.
    parts = op.conv(rows, kernels, strides=[segment // 2], pads=[segment // 2] * 2)
    power = total(op.reshape(mean(op.mul(parts, parts), 2), ints(-1, 2 * width_of(values), bins)), 1)
    return op.mul(op.log(op.add(power, floats(SETTINGS.features.noise_floor**2))), floats(0.5))
