"""The default features of a time series: moments and filter banks."""

from collections.abc import Sequence

import numpy as np
import spox.opset.ai.onnx.v21 as op
from spox import Var

from fusewise.config.inputs import Sensor
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.graphs import width_of
from fusewise_training.features import convolutions, spectra, statistics
from fusewise_training.features.upright import upright

# What a feature is measured in: the sensor's axes; a magnitude; along and across gravity; the upright frame.
AXES, MAGNITUDE, VERTICAL, UPRIGHT = "axes", "magnitude", "vertical", "upright"

# Blocks of feature columns, after the "family" or "family frame" of each column of a block (or one for all).
Part = tuple[Sequence[str], list[Var]]


def gravity_references(sensors: Sequence[Sensor], boards: Sequence[int]) -> list[int]:
    """For each sensor, the one whose mean gives the vertical: for a gyroscope, its board's accelerometer."""
    accelerometers = {boards[index]: index for index, each in enumerate(sensors) if each.traits.gravity}
    return [
        accelerometers.get(boards[index], index) if sensor.traits.angular else index
        for index, sensor in enumerate(sensors)
    ]


def of_signal(
    values: Var, gravity: Var | None, length: int, sensors: int, rng: np.random.Generator
) -> list[Part]:
    """`gravity` is, for a three-axis sensor, the values of its gravity reference."""
    settings = SETTINGS.features
    width = width_of(values)
    count = int(np.clip(settings.total_kernels // sensors, 3, settings.kernels))
    parts: list[Part] = [(["diagnostics"], statistics.diagnostics(values))]
    sets = [(AXES, values, max(count, min(width, settings.kernels)))]
    if gravity is not None:
        parts.append((["moments"], statistics.posture(values)))
        sets.append((MAGNITUDE, statistics.size(values), max(1, count // 6)))
        sets.append((VERTICAL, statistics.along_and_across(values, gravity), max(2, count // 4)))
        sets.append((UPRIGHT, upright(values, gravity), max(3, 2 * count // 3)))
    every = op.concat([signals for _, signals, _ in sets], axis=1)
    frames = [frame for frame, signals, _ in sets for _ in range(width_of(signals))]
    parts.append(([f"moments {frame}" for frame in frames], statistics.moments(every)))
    if length >= settings.min_filtered_samples:
        plan = [
            (width_of(signals), kernels, settings.mixing * (gravity is not None))
            for _, signals, kernels in sets
        ]
        scales = len(convolutions.dilations(length))
        families = [f"filter_bank {frame}" for frame, _, kernels in sets for _ in range(kernels * scales)]
        parts.append((families, convolutions.filter_bank(every, plan, length, rng)))
        parts.append(([f"course {frame}" for frame in frames], statistics.course(every)))
        spectrum = spectra.log_spectrum(values, spectra.segment_length(length, sensors))
        parts.append(([f"spectrum {AXES if gravity is None else MAGNITUDE}"], [spectrum]))
    return parts
