"""Whether held-out answers are any better than guessing."""

import numpy as np

from fusewise.base.samples import Array

ERRORS = 2.5  # standard errors by which a model must beat chance
LEAST_LEAD, MOST_LEAD = 0.05, 0.6  # bounds on that, as shares of the way from chance to perfect


def at_chance(correct: Array, y: Array, groups: Array, overlap: int) -> bool:
    """By balanced accuracy, so that always naming the commonest class is chance too."""
    counts = np.bincount(y)
    classes, recall = len(counts), np.bincount(y, correct) / counts
    chance = 1 / classes
    binomial = (chance * (1 - chance) * overlap / counts).sum()
    # The windows of one class in one group tend to be right or wrong together: a clustered variance.
    clustered = 0.0
    for label in range(classes):
        own = y == label
        sums = np.bincount(np.unique(groups[own], return_inverse=True)[1], correct[own] - recall[label])
        clustered += np.square(sums / counts[label]).sum() * len(sums) / max(1, len(sums) - 1)
    needed = ERRORS * np.sqrt(max(binomial, clustered)) / classes / (1 - chance)
    return bool((recall.mean() - chance) / (1 - chance) < np.clip(needed, LEAST_LEAD, MOST_LEAD))
