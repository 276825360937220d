"""One sensor's condition, from evidence gathered over windows."""

import math
from collections.abc import Sequence

from fusewise.model.choices import DEAD, OK

SURE = 0.015  # no single window counts as surer than this, either way
SUSPECT = 3.0  # evidence, in log odds, at which members are changed
FAULT = 10.0  # and at which people are told
CEILING = 12.0  # bounds the time that recovery takes
MEMORY = 0.7  # of the running diagnosis, per window
REDIAGNOSE = 2.0  # how much likelier another condition must be to replace the present one


class Watch:
    """A cumulative sum of evidence for "not healthy", which must fall back to zero for recovery.

    `pace` is the share of a window that is new, so that overlapping windows do not count twice.
    """

    def __init__(self, conditions: Sequence[str], allowance: float, pace: float) -> None:
        self.conditions, self.allowance, self.pace = conditions, allowance, pace
        self.condition = OK
        self.faulty = False
        self._score = 0.0
        self._diagnosis = dict.fromkeys(conditions[1:], 0.0)
        self._wait = 0.0

    def step(self, odds: Sequence[float], dead: str | None = None) -> None:
        if dead:
            self.condition, self.faulty, self._score, self._wait = dead, True, 0.0, 1.5
            return
        ok = min(max(odds[0], SURE), 1 - SURE)
        evidence = math.log((1 - ok) / ok) - self.allowance
        if evidence <= 0 and not self._score and self.condition == OK:
            return
        keep = MEMORY**self.pace if self._score else 0.0
        for name, share in zip(self.conditions[1:], odds[1:], strict=True):
            self._diagnosis[name] = self._diagnosis[name] * keep + share
        self._score = min(max(self._score + evidence * self.pace, 0.0), CEILING)
        self._wait -= self.pace
        if self._wait > 0:  # a sensor that comes and goes stays out
            return
        if self._score >= SUSPECT:
            likeliest = max(self._diagnosis, key=self._diagnosis.__getitem__)
            if self._diagnosis[likeliest] > REDIAGNOSE * self._diagnosis.get(self.condition, 0.0):
                self.condition = likeliest
            self.faulty |= self._score >= FAULT
        elif not self._score or self.condition in DEAD:
            self.condition, self.faulty = OK, False
