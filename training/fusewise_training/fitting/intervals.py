"""How sure a share of correct answers is, given that neighbouring windows are right or wrong together."""

import numpy as np
from scipy import special, stats

from fusewise.base.samples import Array

FEW_GROUPS = 3  # fewer than this cannot show how scores vary between groups
STRETCHES = 5  # into which a group's windows of a class are then cut
Z = 1.96  # for 95%

Interval = tuple[float, float]


def units_of(true: Array, groups: Array) -> Array:
    """For each window, what counts as one piece of evidence: its group, or a stretch of it.

    A class's windows are cut into stretches, in the order given, if it comes from few groups.
    """
    units = groups * (STRETCHES + 1)
    for label in np.unique(true):
        if len(own := np.unique(groups[true == label])) < FEW_GROUPS:
            for rows in (np.flatnonzero((true == label) & (groups == group)) for group in own):
                units[rows] += 1 + np.arange(len(rows)) * STRETCHES // len(rows)
    return units


def interval(correct: Array, true: Array, units: Array, separate: float, balanced: bool = False) -> Interval:
    """A 95% interval for the mean of `correct` or, if `balanced`, for its mean over the `true` classes.

    The spread between `units` says how many independent windows these are worth, and Wilson's interval is
    taken for that many. They are never worth more than `separate`, the number that do not overlap.
    """
    true, units = (np.unique(each, return_inverse=True)[1] for each in (true, units))
    weights = 1 / np.bincount(true)[true] if balanced else np.ones(len(true))
    weights /= weights.sum()
    share, count = float(np.clip(weights @ correct, 0, 1)), units.max() + 1
    residuals = np.bincount(units, weights * (correct - share))
    variance = np.square(residuals).sum() * count / max(1, count - 1)
    variance *= (special.stdtrit(max(1, count - 1), 0.975) / Z) ** 2  # few units show their spread poorly
    # Perfect answers have no spread, so half a miss of one class in one unit is always allowed for.
    cells = _worth(np.bincount(true * count + units, weights))
    variance += 0.5 / (cells + 1) ** 2
    smoothed = (share * cells + 0.5) / (cells + 1)
    worth = max(smoothed * (1 - smoothed) / variance, _worth(np.bincount(units, weights)))
    return _wilson(share, min(worth, _worth(weights) * max(1, separate) / len(true)))


def paired(leads: Array, units: Array) -> float:
    """The p-value of one model's `leads` over another. Each unit counts once, however many windows it has."""
    sums = np.bincount(np.unique(units, return_inverse=True)[1], leads)
    if not np.ptp(sums):  # no spread to test against: a sign test instead
        return min(1, 2 * 0.5 ** np.count_nonzero(sums))
    return float(stats.ttest_1samp(sums, 0).pvalue)


def _worth(weights: Array) -> float:
    """The number of equal weights that are as informative as these, which add up to one."""
    return float(1 / np.square(weights).sum())


def _wilson(share: float, count: float) -> Interval:
    pull = Z**2 / count
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (middle - half) / (1 + pull), (middle + half) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))
