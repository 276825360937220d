"""Flat-line detection: telling a frozen sensor from one that is at rest."""

from collections.abc import Sequence

import numpy as np

from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array
from fusewise.base.statistics import median
from fusewise.config.signal import Signal
from fusewise.model.choices import FROZEN
from fusewise.model.manifest import BaselineStatistics

RESTING = "resting"


def ranges(values: Array) -> Array:
    """[N, C]: each channel's peak-to-peak range.

    Only the newer half of a long window counts, so that a freeze is seen before it fills the window.
    """
    recent = values[..., -max(values.shape[2] // 2, ADAPTATION.min_flat_samples) :]
    result: Array = recent.max(2) - recent.min(2)
    return result


def spans(values: Array, slices: Sequence[slice], previous: Array | None) -> Array:
    """[N, S]: each sensor's largest range. For one-row windows, the change from the last row."""
    if values.shape[2] > 1:
        moved = ranges(values)
    else:
        before = np.inf if previous is None else previous[None]
        moved = np.abs(np.diff(values, axis=0, prepend=before))[..., 0]
    result: Array = np.maximum.reduceat(moved, [part.start for part in slices], axis=1)
    return result


def rms(values: Array) -> Array:
    """The root mean square over the last two axes."""
    result: Array = np.sqrt(np.square(values, dtype=np.float64).mean((-2, -1)))
    return result


def rounding(values: Array) -> float:
    """An estimate of the quantisation step: the smallest difference between two readings of a channel."""
    steps = np.diff(np.sort(values))
    return float(steps[steps > 0].min()) if steps.any() else 0.0


def dead_axes(values: Array) -> dict[int, int]:
    """The axis that is flat in a window of `values[N, 3, T]` while both others clearly move, by row."""
    moved = np.ptp(values, axis=2)
    return {
        row: int(moved[row].argmin())
        for row in np.flatnonzero((moved == 0).sum(1) == 1).tolist()
        if median(moved[row]) > ADAPTATION.near_flat_steps * rounding(values[row])
    }


class FlatlineDetector:
    def __init__(self, signal: Signal, baselines: Sequence[BaselineStatistics], hop_s: float) -> None:
        self.baselines, self._hop_s, self._slices = baselines, hop_s, signal.slices
        self._kinds = [sensor.traits for sensor in signal.sensors]
        self._previous: Array | None = None
        self._flat_s = [0.0] * len(baselines)
        self._coarse = [baseline.rests for baseline in baselines]
        self._verdicts: list[str | None] = [None] * len(baselines)

    def classify(self, values: Array) -> list[list[str | None]]:
        """For each window and sensor: None if it moves, else RESTING, or FROZEN until it moves again."""
        moved = spans(values, self._slices, self._previous)
        if moved.all() and not any(self._flat_s):
            self._previous = values[-1]
            return [self._verdicts] * len(values)
        verdicts = []
        for window, row in zip(values, moved.tolist(), strict=True):
            for sensor, span in enumerate(row):
                if span:
                    self._flat_s[sensor], self._verdicts[sensor] = 0.0, None
                    continue
                if not self._flat_s[sensor] and self._previous is not None:
                    step = rounding(self._previous[self._slices[sensor]])
                    baseline = self.baselines[sensor]
                    could_round_flat = ADAPTATION.near_flat_steps * step >= baseline.quiet
                    self._coarse[sensor] = baseline.rests or could_round_flat
                self._flat_s[sensor] += self._hop_s
                resting = self._verdicts[sensor] != FROZEN and self._can_be_resting(sensor, row, window)
                self._verdicts[sensor] = RESTING if resting else FROZEN
            self._previous = window
            verdicts.append(self._verdicts.copy())
        return verdicts

    def _can_be_resting(self, sensor: int, moved: list[float], window: Array) -> bool:
        """Whether the flat line's level and duration, and the other sensors' motion, fit a sensor at rest."""
        baseline, kind = self.baselines[sensor], self._kinds[sensor]
        least, most = baseline.size
        if not least / 3 * (not kind.angular) <= rms(window[self._slices[sensor]]) <= most * 3:
            return False
        if not kind.motion:
            return baseline.flat_s is None or self._flat_s[sensor] <= baseline.flat_s
        if self._coarse[sensor]:
            return all(moved[other] <= limit for other, limit in baseline.peer_limits.items())
        # It was never flat in training. Accept that only if its peers are alive, and far stiller than then.
        return bool(baseline.peer_limits) and all(
            0 < moved[o] < self.baselines[o].quiet / 3 for o in baseline.peer_limits
        )
