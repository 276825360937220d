"""The modes of normal operation, such as a fan's speeds: finding them, and a Gaussian for each."""

import math
from typing import NamedTuple, Self

import numpy as np

from fusewise.base.samples import Array
from fusewise.model.manifest import NormalRecord

MAX_MODES = 16  # from one fit
MIN_WINDOWS = 5  # lengths, in a mode
GAP = 6.0  # between two halves' centres, in their standard deviations, for them to be two modes
FEW_SPECTRA = 50  # lengths; under so many the gap must be twice that, as it is sought among far more features
BREADTH = 2.0  # or the RMS deviation of all features, in units of their noise; many modes blur any one gap
WANDERS_ABOVE, MAX_SLACK = 3.0, 5.0  # see `Fitter._slack`
REPEATS_BELOW = 0.25  # the deviation of the means of a level's quarters, over its own, if it only cycles
STRENGTHS = ("spread", "noise", "impacts", "vibration")
STRENGTH_SLACK = 30.0  # times the variance of a strength that has wandered, as it does on a loose mount


def absolute(record: NormalRecord, x: Array) -> Array:
    """The features, with each band no longer relative to its channel's vibration."""
    overall = {each.channel: at for at, each in enumerate(record.features) if each.kind == "vibration"}
    bands = [(at, overall[each.channel]) for at, each in enumerate(record.features) if each.kind == "band"]
    result, (own, theirs) = x.copy(), np.array(bands, int).reshape(-1, 2).T
    result[..., own] += x[..., theirs]
    return result


class Modes(NamedTuple):
    """Each is [modes, features]."""

    means: Array
    spreads: Array  # the standard deviation of one window
    smoothed: Array  # and of their moving average

    @classmethod
    def of(cls, record: NormalRecord) -> Self:
        return cls(*record.modes.array())

    def nearest(self, features: Array, used: Array) -> int:
        """By the likelihood of a heavy-tailed distribution, so that one odd feature does not decide."""
        z = (features[used] - self.means[:, used]) / self.spreads[:, used]
        return int((2.5 * np.log1p(z * z / 4) + np.log(self.spreads[:, used])).sum(1).argmin())


class TaughtModes(NamedTuple):
    """The bundle's modes, and those of its lessons."""

    modes: Modes
    classes: list[str]


class Fitter:
    """Fits windows that are in order of time, and of which `overlap` cover each sample."""

    def __init__(self, record: NormalRecord, window_samples: int, window_s: float, overlap: int) -> None:
        self._record, self._overlap, self._samples = record, overlap, window_samples
        self._few = FEW_SPECTRA * overlap * any(each.kind == "band" for each in record.features)
        self._floors = np.array([each.floor for each in record.features])
        self._span = max(1.0, 2 * record.smoothing_s / window_s)  # window lengths that the chart averages
        self._of_strength = np.isin([each.kind for each in record.features], STRENGTHS)
        noises = {each.channel: at for at, each in enumerate(record.features) if each.kind == "noise"}
        levels = [
            (at, noises[each.channel])
            for at, each in enumerate(record.features)
            if each.kind == "level" and each.channel in noises
        ]
        self._levels, self._noises = np.array(levels, int).reshape(-1, 2).T

    def find(self, x: Array) -> list[Array]:
        """Each mode's rows: a set is split along its first principal component while that shows two."""
        x = absolute(self._record, x)
        noise, slack, waiting, found = self._noise(x), self._slack(x), [np.arange(len(x))], list[Array]()
        while waiting:
            rows = waiting.pop(0)
            # A machine that is mostly off is far noisier in its other modes than as a whole.
            z = x[rows] / (np.maximum(noise, self._noise(x[rows])) * slack**2)
            upper = self._split(z) if len(waiting) + len(found) + 1 < MAX_MODES else None
            if upper is None:
                found.append(rows)
            else:
                waiting += [rows[upper], rows[~upper]]
        return sorted(found, key=len, reverse=True)

    def fit(self, parts: list[Array]) -> Modes:
        """A mode for each."""
        return Modes(*map(np.array, zip(*map(self._mode, parts), strict=True)))

    def _mode(self, x: Array) -> tuple[Array, Array, Array]:
        """Windows may vary together for a while, so the variance of their average is measured too."""
        mean, variance, count = x.mean(0), x.var(0), min(len(x), round(self._span * self._overlap))
        sums = np.cumsum(np.vstack([0 * mean, x - mean]), axis=0)
        averaged = np.maximum(
            np.square((sums[count:] - sums[:-count]) / count).mean(0), variance / self._span
        )
        slow = np.minimum(averaged / (variance + self._floors**2), 1)  # the share that averaging leaves
        averaged *= 1 + STRENGTH_SLACK * self._of_strength * slow**2
        unsure = self._floors**2 + variance * self._overlap / len(x)  # the mean is only an estimate
        slack = self._slack(x)
        spread, averaged_spread = np.sqrt(variance + unsure), np.sqrt(averaged + unsure)
        return mean, slack * spread, slack * averaged_spread

    def _noise(self, x: Array) -> Array:
        """The usual step from one window to the next. Large ones count a little, where most are zero."""
        later, earlier = x[self._overlap :], x[: -self._overlap]
        steps = abs(later - earlier)
        usual, large = np.quantile(steps, [0.5, 0.95], axis=0) if len(steps) else (0, 0)
        step = np.maximum(usual, large / 30)
        noise = np.hypot(step, self._floors)
        return np.asarray(noise)

    def _slack(self, x: Array) -> Array:
        """A level that has wandered more than its noise explains, like a temperature, will go further.

        One that goes over the same range again and again, like a fridge's, has shown all of it.
        """
        slack, lag = np.ones(x.shape[1]), max(1, len(x) // 4)
        if len(x) >= 4:
            levels = x[:, self._levels]
            later, earlier = levels[lag:], levels[:-lag]
            moved = np.median(abs(later - earlier), axis=0)
            explained = 0.6745 * np.exp(x[:, self._noises]).mean(0) / math.sqrt(self._samples)
            quarters = np.std([each.mean(0) for each in np.array_split(x[:, self._levels], 4)], axis=0)
            moved *= quarters > REPEATS_BELOW * x[:, self._levels].std(0)
            slack[self._levels] = np.square(moved / explained / WANDERS_ABOVE).clip(1, MAX_SLACK)
        return slack

    def _split(self, z: Array) -> Array | None:
        """The rows on one side of the best cut, by Otsu's method; None if they are all one mode."""
        least, z = MIN_WINDOWS * self._overlap, z - z.mean(0)
        if len(z) < 2 * least:
            return None
        direction = z[np.square(z).sum(1).argmax()] + z.std(0)
        for _ in range(20):  # power iteration
            direction = z.T @ (z @ direction)
            direction /= np.linalg.norm(direction) + 1e-30
        along = z @ direction
        ordered, below = np.sort(along), np.arange(least, len(z) - least + 1)
        sums = ordered.cumsum()[below - 1]
        cut = below[(sums**2 / (below * (len(z) - below))).argmax()]
        low, high = ordered[:cut], ordered[cut:]
        gap = 2 * GAP if len(z) < self._few else GAP
        apart = high.mean() - low.mean() > gap * max(1, math.sqrt((low.var() + high.var()) / 2))
        if not (apart or z.std() > BREADTH) or low[-1] == high[0]:
            return None
        return np.asarray(along >= high[0])
