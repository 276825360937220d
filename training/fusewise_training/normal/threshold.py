"""The threshold of the score, from stretches of normal that were held out."""

import numpy as np

from fusewise.base.samples import Array
from fusewise.model.manifest import NormalRecord
from fusewise.normal.chart import Chart
from fusewise.normal.modes import Fitter

FOLDS = 4
QUANTILE, MARGIN = 0.95, 2.0  # the threshold is this far past that quantile, since the future varies more
LEAST = 4.0


def held_out_scores(
    record: NormalRecord, fitter: Fitter, x: Array, modes: list[Array], step_s: float
) -> Array:
    """The rows of each of the `modes` are cut into stretches of time, and each is scored by the others."""
    scores, read = np.empty(len(x)), np.ones(x.shape[1], bool)
    flat = np.zeros(len(record.stuck_samples), bool)
    for fold in range(FOLDS):
        parts = [(rows, np.arange(len(rows)) * FOLDS // len(rows) == fold) for rows in modes]
        chart = Chart(record, fitter.fit([x[rows[~held]] for rows, held in parts]), step_s)
        for row in np.sort(np.concatenate([rows[held] for rows, held in parts])):
            scores[row] = chart.step(x[row], read, flat)
    return scores


def threshold(scores: Array) -> float:
    return max(MARGIN * float(np.quantile(scores, QUANTILE)), LEAST)
