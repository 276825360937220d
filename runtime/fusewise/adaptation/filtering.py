"""The forward filter of a hidden Markov model: which class is going on now, given every window so far."""

import math
from collections.abc import Sequence

from fusewise.adaptation.debounce import Answer
from fusewise.adaptation.settings import ADAPTATION
from fusewise.messages import UNKNOWN


class StateFilter:
    """The hidden states are the classes and "none of them". Each lasts `dwell_s`, and any may follow.

    Overlapping windows make the same mistakes, so the posterior is overconfident. It only picks the class;
    whether that is named depends on the classifier's own mean probability for it.
    """

    def __init__(
        self,
        classes: Sequence[str],
        dwell_s: float | None,
        hop_s: float,
        window_s: float,
        least: float,
    ) -> None:
        """`dwell_s` is a mean, or None if unknown. A mean probability under `least` is `unsure`."""
        assumed_s = max(ADAPTATION.assumed_dwell_s, ADAPTATION.least_assumed_dwell * window_s)
        dwell_s = min(dwell_s or assumed_s, ADAPTATION.longest_dwell * window_s)
        self._classes, self._least = classes, least
        self._stay = math.exp(-hop_s / dwell_s)
        evidence_s = min(ADAPTATION.evidence_windows * window_s + hop_s, ADAPTATION.evidence_dwells * dwell_s)
        self._weight = min(1, hop_s / evidence_s)  # tempers the likelihood
        self._kept = math.exp(-hop_s / min(ADAPTATION.mean_windows * window_s, dwell_s / 4))
        self.reset()

    def reset(self, state: str = UNKNOWN) -> None:
        """Start from this state; from "none of them" if it is no class."""
        named = state != UNKNOWN and state in self._classes
        self._leader, self._mean = self._classes.index(state) if named else len(self._classes), self._least
        self._belief = [float(index == self._leader) for index in range(len(self._classes) + 1)]
        self._total = 1.0  # of the belief, which is not normalised
        self._reason = "unsure"  # for "none of them"

    def step(self, probabilities: list[float], reason: str | None, present: bool = False) -> Answer:
        """With a `reason` why the window's probabilities mean nothing, it supports no class.

        Probabilities about the `present` have weighed the window's past already, so they count for more.
        """
        evidence = [0.0] * len(probabilities) + [1.0] if reason else [*probabilities, 0.0]
        stay, entry = self._stay / self._total, (1 - self._stay) / len(evidence)
        floor, weight = (
            ADAPTATION.evidence_floor,
            self._weight * (ADAPTATION.present_weight if present else 1),
        )
        belief = [
            (stay * b + entry) * (e + floor) ** weight for b, e in zip(self._belief, evidence, strict=True)
        ]
        self._belief, self._total, leader = belief, sum(belief), belief.index(max(belief))
        self._reason = reason or self._reason
        if leader == len(probabilities):
            self._leader = leader
            return UNKNOWN, self._reason
        kept = self._kept if leader == self._leader else 0
        self._leader, self._mean = leader, kept * self._mean + (1 - kept) * probabilities[leader]
        self._reason = reason or "unsure"
        if self._mean < self._least or belief[leader] < min(self._least, 0.5) * self._total:
            return UNKNOWN, "unsure"
        label = self._classes[leader]
        return label, "background" if label == UNKNOWN else None
