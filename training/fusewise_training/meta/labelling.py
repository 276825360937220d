"""Which architecture a dataset calls for: Friedman's test, then Holm's against aggregation."""

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

from fusewise.base.samples import Array

ALPHA = 0.05


def friedman(scores: Array) -> float:
    """The p-value of "these columns are equally good"; rows are repeated measurements."""
    if scores.shape[1] < 3 or not np.ptp(scores, axis=1).any():
        return 1.0
    return float(stats.friedmanchisquare(*scores.T).pvalue)


def holm(p_values: Array) -> Array:
    return np.asarray(multipletests(p_values, method="holm")[1])


def label(scores: Array) -> int:
    """The most accurate column of those that rank significantly above the first; else the first."""
    if friedman(scores) >= ALPHA:
        return 0
    blocks, count = scores.shape
    ranks = stats.rankdata(scores, axis=1).mean(axis=0)
    z = (ranks[1:] - ranks[0]) / np.sqrt(count * (count + 1) / (6 * blocks))  # Demšar (2006)
    better = 1 + np.flatnonzero((z > 0) & (holm(2 * stats.norm.sf(np.abs(z))) < ALPHA))
    return int(max(better, key=lambda column: scores[:, column].mean(), default=0))
