"""The baseline, or resting level, of sensors such as gas sensors."""

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config

RISE = 0.05  # of the resting level: the least change that is an exposure
NOISE = 6  # times the usual step between readings, if that is more
EXPOSED_SLOWDOWN = 10  # how much more slowly the level follows a reading that is not at rest


class Baseline:
    """An exponential moving average from the first reading, which slows down during an exposure."""

    def __init__(self, config: Config, step: int) -> None:
        self.columns = config.signal.baselined
        self.step = step  # rows to an update
        self.level: Array = np.full(len(self.columns), np.nan)
        thresholds = [sensor.threshold or np.nan for sensor in config.signal.channel_sensors]
        self._threshold = np.array(thresholds)[self.columns]
        self._automatic = np.isnan(self._threshold)
        seconds = config.window.baseline_s if config.window else np.inf
        self._smoothing = min(1.0, step / config.signal.rate_hz / seconds)
        self._noise: Array = np.zeros(len(self.columns))
        self._previous = self.level
        self._updates = 0

    def update(self, rows: Array) -> float:
        """Take `step` rows. Returns how far the furthest channel is from rest: over 1 is an exposure."""
        reading = rows[:, self.columns].sum(axis=0) / len(rows)
        self.level = np.where(np.isnan(self.level), reading, self.level)
        change = np.where(np.isnan(reading), 0, reading - self.level)
        usual = np.fmax(RISE * np.abs(self.level), NOISE * self._noise + 1e-12)
        distance = np.abs(change) / np.where(self._automatic, usual, self._threshold)
        self.level = self.level + change * np.where(
            distance > 1, self._smoothing / EXPOSED_SLOWDOWN, self._smoothing
        )
        self._learn_noise(reading, distance)
        return float(distance.max())

    def reset(self) -> None:
        """Take the next reading as the resting level."""
        self.level = np.full(len(self.columns), np.nan)

    def _learn_noise(self, reading: Array, distance: Array) -> None:
        """A running mean of the absolute step between readings at rest."""
        self._updates += 1
        jitter = np.abs(reading - self._previous)
        resting = ~np.isnan(jitter) & ((distance <= 1) | (self._updates <= 5))
        self._noise = np.where(
            resting, self._noise + (jitter - self._noise) / min(self._updates, 50), self._noise
        )
        self._previous = reading
