"""From the anomaly score to an alarm that does not flicker."""

import math

from fusewise.config import Config
from fusewise.model.manifest import NormalRecord
from fusewise.normal.impossible import vibrating

ENDS_BELOW = 0.85  # in the score
RAISE_S, END_S = 3.0, 5.0  # that the score must stay past its limit, and two windows at least
KNOCK = 3.0  # window lengths, for which one knock or change of speed can keep a vibration's score up
RELAPSE_S, HOVERING_ENDS_BELOW = 120.0, 0.7  # a vibration hovers if its alarm is back within so long


class Alarm:
    def __init__(self, config: Config, record: NormalRecord, on: bool) -> None:
        """Where scores are not smoothed, each window stands alone and counts at once."""
        self.on, self._step_s, self._smoothing_s = on, config.new_s, record.smoothing_s
        vibrates = bool(vibrating(record))
        self._raise_s = max(RAISE_S, KNOCK * config.signal.window_s * vibrates)
        self._relapse_s = RELAPSE_S * vibrates
        self._ends_below = ENDS_BELOW
        self._watched_s = self._past_s = 0.0
        self._quiet_s = math.inf  # since an alarm ended by itself

    @property
    def settled(self) -> bool:
        """Whether the smoothed score, which starts at zero, has had time to rise."""
        return self._watched_s >= self._smoothing_s / 2

    def step(self, score: float) -> None:
        past = score < self._ends_below and self.settled if self.on else score > 1
        self._watched_s += self._step_s * (self.settled or self.on or not past)
        self._past_s = self._past_s + self._step_s if past else 0.0
        self._quiet_s += self._step_s
        hold = max(END_S if self.on else self._raise_s, 2 * self._step_s) * bool(self._smoothing_s)
        if past and self._past_s >= hold - 1e-6:
            self._ends_below = HOVERING_ENDS_BELOW if self._quiet_s < self._relapse_s else ENDS_BELOW
            self._quiet_s = 0.0 if self.on else math.inf
            self.on, self._past_s, self._watched_s = not self.on, 0.0, self._smoothing_s

    def clear(self) -> None:
        self.on, self._past_s = False, 0.0
