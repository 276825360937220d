"""The shape of a device's signal: which channel is whose, and how time maps to rows."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from fusewise.config.inputs import Sensor, Window


class Signal:
    def __init__(self, sensors: Sequence[Sensor], rate_hz: float | None, window: Window | None) -> None:
        self.sensors = sensors
        self.rate_hz = rate_hz or 1.0  # where rows are windows, each counts as a second
        self.period = 1 / self.rate_hz
        self.window_s = window.length_s if window else 0.0
        widths = [len(sensor.channels) for sensor in sensors]
        # For each sensor, the slice of its channels.
        self.slices = [slice(end - width, end) for width, end in zip(widths, accumulate(widths), strict=True)]
        # For each channel, the index of its sensor, and that sensor.
        self.owners = np.repeat(np.arange(len(sensors)), widths)
        self.channel_sensors = [sensors[owner] for owner in self.owners.tolist()]
        self.is_array = all(sensor.traits.multiplicative for sensor in sensors)  # such as gas, which drifts
        # The channels that have a baseline.
        self.baselined = np.flatnonzero([sensor.traits.baseline for sensor in self.channel_sensors])
