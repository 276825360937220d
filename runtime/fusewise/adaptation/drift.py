"""The drift monitor: whether conditions have moved so far from training that answers suffer, with no labels.

Distance from the training data says that something has changed, which is often harmless. Members that stop
agreeing say that answers are wrong, which a hard class does too. Drift is both, for a long time.
"""

import math

from fusewise.adaptation.settings import ADAPTATION

DRIFT, UNSURE = "drift", "unsure"


class DriftMonitor:
    """Exponential moving averages of the distance and of the loss of agreement, each in units of its alarm
    level. `score` is the smaller: 0 when like training, and 1 where `drifting` begins.

    `hop_fraction` is the share of a window that is new, so that overlapping windows do not count twice.
    """

    def __init__(self, hop_fraction: float) -> None:
        self._smoothing = 1 - math.exp(-hop_fraction / ADAPTATION.drift_memory)
        self.score, self.drifting = 0.0, False
        self._distance = self._loss = 0.0

    def step(self, distance: float, agreement: float, usual: float) -> str | None:
        """Take one window. Returns why its answer should be withheld, or None if it may be given.

        `distance` is the standardised log Mahalanobis distance from the winning class. `usual` is the mean
        `agreement` of the same members on held-out windows, and is positive.
        """
        clipped = min(ADAPTATION.drift_distance_clip, max(-ADAPTATION.drift_distance_clip, distance))
        self._distance += self._smoothing * (clipped - self._distance)
        self._loss += self._smoothing * (1 - agreement / usual - self._loss)
        self.score = max(
            0.0, min(self._distance / ADAPTATION.drift_distance, self._loss / ADAPTATION.drift_loss)
        )
        self.drifting = self.score >= (ADAPTATION.drift_ends_below if self.drifting else 1)
        enough = (1 - ADAPTATION.drift_loss) * usual
        if self.drifting:
            return DRIFT if agreement < enough else None
        return UNSURE if agreement < min(enough, ADAPTATION.majority) else None
