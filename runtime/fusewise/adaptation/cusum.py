"""One sensor's condition, from evidence gathered over windows."""

import math
from collections.abc import Mapping, Sequence

from fusewise.model.choices import DEAD, OK, UNLIKE
from fusewise.model.manifest import CusumSettings

SURE = 0.015  # no single window counts as surer than this, either way
SUSPECT = 3.0  # evidence, in log odds, at which a sensor is suspected
CEILING = 9.0  # bounds the time that recovery takes
LINGER = 0.5  # the allowance of a suspect: it takes evidence to be cleared, as it did to be suspected
MEMORY = 0.7  # of the running diagnosis, per window
REDIAGNOSE = 2.0  # how much likelier another condition must be to replace the present one


class Cusum:
    """A cumulative sum of evidence for "not healthy", which must fall back to zero for recovery.

    Members change as soon as a sensor is suspect. People are told, by `faulty`, once that has lasted.
    `tolerances` has every condition but "ok", in the order of the odds. `pace` is the share of a window
    that is new, so that overlapping windows do not count twice.
    """

    def __init__(self, cusum_settings: Mapping[str, CusumSettings], hop_fraction: float) -> None:
        self._settings, self._hop_fraction = cusum_settings, hop_fraction
        self.condition = OK
        self.faulty = False
        self.age = 0.0  # of the suspicion, in whole windows
        self._score = 0.0
        self._diagnosis: dict[str, float] = {}
        self._wait = 0.0

    def reconfigure(self, cusum_settings: Mapping[str, CusumSettings]) -> None:
        self._settings = cusum_settings
        if self.condition not in (OK, *DEAD, *cusum_settings):  # a fault that the new bundle was not taught
            self.condition = UNLIKE

    def step(self, probabilities: Sequence[float], dead: str | None = None) -> None:
        if dead:
            self.condition, self.faulty, self._score, self._wait = dead, True, 0.0, 1.5
            return
        if probabilities[0] >= 0.5 and not self._score and self.condition == OK:
            return
        keep = MEMORY**self._hop_fraction if self._score else 0.0
        shares = zip(self._settings, probabilities[1:], strict=True)
        self._diagnosis = {name: self._diagnosis.get(name, 0.0) * keep + share for name, share in shares}
        likeliest = max(self._diagnosis, key=self._diagnosis.__getitem__)
        suspect = self.condition in self._settings
        ok = min(max(probabilities[0], SURE), 1 - SURE)
        evidence = math.log((1 - ok) / ok) - (LINGER if suspect else self._settings[likeliest].allowance)
        self._score = min(max(self._score + evidence * self._hop_fraction, 0.0), CEILING)
        self._wait -= self._hop_fraction
        if self._wait > 0:  # a sensor that comes and goes stays out
            return
        self.age = self.age * suspect + self._hop_fraction
        if self._score >= SUSPECT:
            if self._diagnosis[likeliest] > REDIAGNOSE * self._diagnosis.get(self.condition, 0.0):
                self.condition = likeliest
            self.faulty |= evidence > 0 and self.age >= self._settings[self.condition].min_duration
        elif not self._score or self.condition in DEAD:
            self.condition, self.faulty = OK, False
