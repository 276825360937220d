"""The drift monitor: whether conditions have moved so far from training that answers suffer, with no labels.

Distance from the training data says that something has changed, which is often harmless. Members that stop
agreeing say that answers are wrong, which a hard class does too. Drift is both, for a long time.
"""

import math

from msgspec import Struct

from fusewise.base.samples import Array

DRIFT, UNSURE = "drift", "unsure"


class DriftSettings(Struct, frozen=True):
    memory: float = 100.0  # the time constant of both moving averages, in window lengths
    alarm_loss: float = 0.22  # the share of the usual agreement that is lost at the alarm
    alarm_distance: float = 1.0  # the mean standardised distance at the alarm
    distance_clip: float = 2.0  # so that it takes 69 window lengths at least, however strange they are
    ended_below: float = 0.5  # the score at which drift ends
    majority: float = 0.5  # agreement that is always enough while there is no drift


SETTINGS = DriftSettings()


def agreement(outputs: Array, labels: Array) -> Array:
    """[N]: the share of members whose best class in `outputs[N, M, C]` is the fused label."""
    result: Array = (outputs.argmax(2) == labels[:, None]).mean(1)
    return result


class DriftMonitor:
    """Exponential moving averages of the distance and of the loss of agreement, each in units of its alarm
    level. `score` is the smaller: 0 when like training, and 1 where `drifting` begins.

    `hop_fraction` is the share of a window that is new, so that overlapping windows do not count twice.
    """

    def __init__(self, hop_fraction: float, settings: DriftSettings = SETTINGS) -> None:
        self._settings = settings
        self._smoothing = 1 - math.exp(-hop_fraction / settings.memory)
        self.score, self.drifting = 0.0, False
        self._distance = self._loss = 0.0

    def step(self, distance: float, agreement: float, usual: float) -> str | None:
        """Take one window. Returns why its answer should be withheld, or None if it may be given.

        `distance` is the standardised log Mahalanobis distance from the winning class. `usual` is the mean
        `agreement` of the same members on held-out windows, and is positive.
        """
        settings = self._settings
        clipped = min(settings.distance_clip, max(-settings.distance_clip, distance))
        self._distance += self._smoothing * (clipped - self._distance)
        self._loss += self._smoothing * (1 - agreement / usual - self._loss)
        self.score = max(0.0, min(self._distance / settings.alarm_distance, self._loss / settings.alarm_loss))
        self.drifting = self.score >= (settings.ended_below if self.drifting else 1)
        enough = (1 - settings.alarm_loss) * usual
        if self.drifting:
            return DRIFT if agreement < enough else None
        return UNSURE if agreement < min(enough, settings.majority) else None
