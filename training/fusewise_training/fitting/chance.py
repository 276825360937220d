"""Whether held-out answers are any better than guessing."""

import numpy as np

from fusewise.base.samples import Array
from fusewise_training.base.settings import SETTINGS


def at_chance(correct: Array, y: Array, groups: Array, overlap: int) -> bool:
    """By balanced accuracy, so that always naming the commonest class is chance too."""
    counts = np.bincount(y)
    classes, recall = len(counts), np.bincount(y, correct) / counts
    chance = 1 / classes
    binomial = (chance * (1 - chance) * overlap / counts).sum()
    # The windows of one class in one group have correlated errors: use a cluster-robust variance.
    clustered = 0.0
    for label in range(classes):
        own = y == label
        sums = np.bincount(np.unique(groups[own], return_inverse=True)[1], correct[own] - recall[label])
        clustered += np.square(sums / counts[label]).sum() * len(sums) / max(1, len(sums) - 1)
    needed = SETTINGS.selection.chance_errors * np.sqrt(max(binomial, clustered)) / classes / (1 - chance)
    return bool((recall.mean() - chance) / (1 - chance) < np.clip(needed, *SETTINGS.selection.chance_lead))
