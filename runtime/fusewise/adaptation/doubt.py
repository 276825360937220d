"""Whether a window's answer may reach `state`: telling a new activity from new conditions."""

import math

from fusewise.adaptation.drift import DRIFT, DriftMonitor
from fusewise.adaptation.settings import ADAPTATION
from fusewise.model.model import Typicality

NOVEL = "novel"


class Doubt:
    """A novel window is taken for a new activity, and withheld, unless the members agree on it and

    - it is a passing thing, such as a change of posture; or
    - the device has seldom looked like training, as on another wearer or mount; or
    - its class was already going on, as when a running machine's sensor is nudged.
    """

    def __init__(self, hop_fraction: float, array: bool = False) -> None:
        """An `array` can drift so far that it seems to smell one strange thing for ever."""
        self._array = array
        self.drift, self._share = DriftMonitor(hop_fraction), hop_fraction
        self._kept = math.exp(-hop_fraction / ADAPTATION.familiar_memory)
        self._familiar = self._unfamiliar = 0.0  # windows, fading
        self._run, self._run_label = 0.0, -1  # the latest run of novel windows with one label
        self._steady, self._steady_label = 0.0, -1  # familiar windows since the label last changed
        self._lately = 0.0  # the share of the last few windows that were novel

    def step(self, label: int, novel: bool, seen: Typicality) -> str | None:
        """Returns why the answer is withheld, or None."""
        lasting = seen.strange or self._run >= ADAPTATION.longest_unfamiliar_run
        reason = None
        if self._array or not (novel and lasting):  # a new activity is no drift
            reason = self.drift.step(seen.distance, seen.agreement, seen.usual_agreement)
        if label != self._steady_label and not novel:
            self._steady, self._steady_label = 0.0, label
        self._steady += self._share * (not novel)
        self._lately += self._share * (novel - self._lately) / ADAPTATION.passing_memory
        if novel and reason != DRIFT and (seen.strange or not self._excused(label, seen)):
            reason = NOVEL
        self._count(label, novel, seen.strange)
        return reason

    def _excused(self, label: int, seen: Typicality) -> bool:
        if self._array and self.drift.drifting:  # nearly every window is novel, so the drift monitor decides
            return True
        if seen.agreement < ADAPTATION.vouching_agreement * seen.usual_agreement:
            return False
        return (
            self._lately < ADAPTATION.passing_share
            or self._unfamiliar >= ADAPTATION.unfamiliar_ratio * self._familiar
            or (label == self._steady_label and self._steady >= ADAPTATION.steady_windows)
        )

    def _count(self, label: int, novel: bool, strange: bool) -> None:
        """One lasting activity counts for little, or it would pass itself off as new conditions."""
        self._run = self._run + self._share if novel and label == self._run_label else 0.0
        self._run_label = label if novel else -1
        if self._run < ADAPTATION.longest_unfamiliar_run and not (novel and strange):
            self._familiar = self._kept * self._familiar + self._share * (not novel)
            self._unfamiliar = self._kept * self._unfamiliar + self._share * novel
