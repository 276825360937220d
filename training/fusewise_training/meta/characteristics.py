"""The second paper's four characteristics of a dataset, and the fusers that it says they favour."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import entropy

from fusewise.base.samples import Array

BINS = 256

FUSERS = (
    "majority-vote",
    "highest-rank",
    "borda-count",
    "bayes-belief",
    "behavior-knowledge-space",
    "logistic-regression",
    "fuzzy-integral",
)
TRAINED, SCORE_BASED = FUSERS[3:], FUSERS[5:]

# Where "high" starts (about the median of the paper's 15 sets), and the fusers favoured below and from there.
ADVICE = {
    "classes": (4, TRAINED, SCORE_BASED),
    "samples": (460, SCORE_BASED, TRAINED),
    "class entropy": (1.8, tuple(name for name in FUSERS if name != "highest-rank"), SCORE_BASED),
    "attribute entropy": (6.3, ("logistic-regression",), TRAINED),
}


@dataclass(frozen=True)
class Characteristic:
    name: str
    value: float  # entropies are in bits
    high: bool
    favours: tuple[str, ...]


def characteristics(x: Array, y: Array, overlap: int = 1) -> list[Characteristic]:
    """Where `overlap` windows cover each moment, they count as one sample."""
    counts = np.unique(y, return_counts=True)[1]
    spans = np.ptp(x, axis=0).clip(min=np.finfo(np.float32).tiny)
    bins = ((x - x.min(axis=0)) / spans * BINS).astype(int).clip(max=BINS - 1)
    histograms = np.array([np.bincount(column, minlength=BINS) for column in bins.T])
    values = (
        len(counts),
        len(y) // overlap,
        entropy(counts, base=2),
        entropy(histograms, base=2, axis=1).mean(),
    )
    return [
        Characteristic(name, float(value), bool(value >= split), high if value >= split else low)
        for value, (name, (split, low, high)) in zip(values, ADVICE.items(), strict=True)
    ]


def favoured(found: list[Characteristic]) -> list[str]:
    """The fusers that all four favour."""
    return [name for name in FUSERS if all(name in each.favours for each in found)]
