"""From the anomaly score to an alarm that does not flicker."""

from fusewise.config import Config

ENDS_BELOW = 0.85  # in the score
RAISE_S, END_S = 3.0, 5.0  # that the score must stay past its limit, and two windows at least


class Alarm:
    def __init__(self, config: Config, smoothing_s: float, on: bool) -> None:
        """Where scores are not smoothed, each window stands alone and counts at once."""
        self.on, self._step_s, self._smoothing_s = on, config.new_s, smoothing_s
        self._holds = [max(each, 2 * config.new_s) * bool(smoothing_s) for each in (RAISE_S, END_S)]
        self._watched_s = self._past_s = 0.0

    @property
    def settled(self) -> bool:
        """Whether the smoothed score, which starts at zero, has had time to rise."""
        return self._watched_s >= self._smoothing_s / 2

    def step(self, score: float) -> None:
        past = score < ENDS_BELOW and self.settled if self.on else score > 1
        self._watched_s += self._step_s * (self.settled or self.on or not past)
        self._past_s = self._past_s + self._step_s if past else 0.0
        if past and self._past_s >= self._holds[self.on] - 1e-6:
            self.on, self._past_s, self._watched_s = not self.on, 0.0, self._smoothing_s

    def clear(self) -> None:
        self.on, self._past_s = False, 0.0
