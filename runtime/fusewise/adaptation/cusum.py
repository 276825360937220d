"""Change detection for one sensor: a CUSUM over the fault classifier's outputs."""

import math
from collections.abc import Mapping, Sequence

from fusewise.adaptation.settings import ADAPTATION
from fusewise.model.choices import AMBIGUOUS, DEAD, OK, UNLIKE
from fusewise.model.manifest import CusumSettings


class Cusum:
    """A one-sided CUSUM of the log odds of "not healthy". The sensor is suspect from the alarm threshold
    until the statistic is back at zero.

    `condition` changes at the alarm, so that the architecture can change at once. `faulty`, which is
    published, follows after the condition's `min_duration`. `cusum_settings` has every condition but "ok",
    in the order of the probabilities. `hop_fraction` is the share of a window that is new; it scales each
    increment, so that overlapping windows do not count twice.
    """

    def __init__(self, cusum_settings: Mapping[str, CusumSettings], hop_fraction: float) -> None:
        self._settings, self._hop_fraction = cusum_settings, hop_fraction
        self.condition = OK
        self.faulty = False
        self.age = 0.0  # time since the alarm, in window lengths
        self._score = 0.0
        self._diagnosis: dict[str, float] = {}
        self._wait = 0.0

    @property
    def lasting(self) -> bool:
        """Whether it is most of the way to telling of a fault that a new activity or mounting resembles."""
        return self.condition in AMBIGUOUS and self.age >= 0.75 * self._settings[self.condition].min_duration

    def reconfigure(self, cusum_settings: Mapping[str, CusumSettings]) -> None:
        self._settings = cusum_settings
        if self.condition not in (OK, *DEAD, *cusum_settings):  # the new bundle lacks this fault
            self.condition = UNLIKE

    def clear(self) -> None:
        """Drop a suspicion that has been explained. A dead sensor stays dead."""
        if self.condition not in DEAD:
            self.condition, self.faulty, self._score = OK, False, 0.0

    def step(self, probabilities: Sequence[float], dead: str | None = None) -> None:
        """Take one window's probability of each condition, or a `dead` condition that a rule found."""
        if dead:
            self.condition, self.faulty, self._score, self._wait = dead, True, 0.0, ADAPTATION.dead_hold
            return
        if probabilities[0] >= 0.5 and not self._score and self.condition == OK:
            return
        keep = ADAPTATION.diagnosis_decay**self._hop_fraction if self._score else 0.0
        shares = zip(self._settings, probabilities[1:], strict=True)
        self._diagnosis = {name: self._diagnosis.get(name, 0.0) * keep + share for name, share in shares}
        likeliest = max(self._diagnosis, key=self._diagnosis.__getitem__)
        suspect = self.condition in self._settings
        ok = min(max(probabilities[0], ADAPTATION.probability_clip), 1 - ADAPTATION.probability_clip)
        allowance = ADAPTATION.recovery_allowance if suspect else self._settings[likeliest].allowance
        evidence = math.log((1 - ok) / ok) - allowance
        self._score = min(max(self._score + evidence * self._hop_fraction, 0.0), ADAPTATION.cusum_limit)
        self._wait -= self._hop_fraction
        if self._wait > 0:  # keeps an intermittent sensor out
            return
        self.age = self.age * suspect + self._hop_fraction
        if self._score >= ADAPTATION.alarm_threshold:
            present = self._diagnosis.get(self.condition, 0.0)
            if self._diagnosis[likeliest] > ADAPTATION.rediagnosis_ratio * present:
                self.condition = likeliest
            self.faulty |= evidence > 0 and self.age >= self._settings[self.condition].min_duration
        elif not self._score or self.condition in DEAD:
            self.condition, self.faulty = OK, False
