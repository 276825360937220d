"""Choosing the architecture: the recommender's predicted gains, with hysteresis."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array
from fusewise.model.choices import DEAD, OK, REMOUNTED, SOUND, UPRIGHT, Choice, choose
from fusewise.model.model import Model, Readings


def member_evidence(distances: Array, outputs: Array) -> Array:
    """For each window: how atypical each sensor is; each member's confidence, and its support for the
    members' consensus; and that consensus, which says what is going on."""
    consensus = outputs.mean(1)
    support = outputs[np.arange(len(outputs)), :, consensus.argmax(1)]
    return np.hstack([distances.min(2), outputs.max(2), support, consensus])


def signature_rows(probabilities: Array, evidence: Array, conditions: Sequence[str]) -> Array:
    """The rows that a signature summarises, one for each window of `probabilities[W, S, K]`.

    A row has each sensor's status (0 healthy, 1 suspect, 2 dead, -1 remounted), each sensor's probability of
    "ok", the mean probability of each condition over the suspect sensors, and then the `member_evidence`.
    """
    status = np.array([2 if each in DEAD else {OK: 0, REMOUNTED: -1}.get(each, 1) for each in conditions])
    suspect = status == 1
    parts = [
        np.broadcast_to(status, probabilities.shape[:2]),
        probabilities[..., 0] * (status < 2),
        probabilities[:, suspect].sum(1) / max(suspect.sum(), 1),
        evidence,
    ]
    return np.hstack(parts, dtype=np.float32, casting="unsafe")


class Swapper:
    """A change in a sensor's condition is acted on at once, in the same window. Otherwise a challenger
    must lead by the bundle's margin on two signatures that share no window."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.choice: Choice | None = model.default  # None when nothing can work
        self._conditions = (OK,) * len(model.sensors)
        self._eligible = self._list_eligible()
        self._recent: deque[tuple[Readings, int]] = deque(maxlen=ADAPTATION.signature_windows)
        self._age, self._due = 0, ADAPTATION.signature_period
        self._challenger: Choice | None = None

    def step(self, readings: Readings, row: int, conditions: tuple[str, ...]) -> Choice | None:
        self._age += 1
        if conditions != self._conditions:
            self._conditions, self._challenger = conditions, None
            self._due = self._age + ADAPTATION.signature_windows - 1
            self._eligible = self._list_eligible()
            self._recent.clear()
            self._recent.append((readings, row))
            if set(conditions) == {OK}:
                self.choice = self.model.default
            else:
                gains = self._gains()
                if set(conditions) <= set(SOUND):  # only remounted: the default, or what ignores mounting
                    names = self.model.default.name, UPRIGHT
                    gains = {
                        index: gain for index, gain in gains.items() if self._eligible[index].name in names
                    }
                self.choice = self._eligible[max(gains, key=gains.__getitem__)] if gains else None
            return self.choice
        self._recent.append((readings, row))
        if self.choice and self.model.recommender and self._age >= self._due:
            self._reconsider(self.choice)
            settled = self.choice == self.model.default and not self._challenger
            self._due = self._age + (ADAPTATION.signature_period if settled else ADAPTATION.signature_windows)
        return self.choice

    def _reconsider(self, present: Choice) -> None:
        gains = self._gains()
        best = max(gains, key=gains.__getitem__)
        now = max(gain for index, gain in gains.items() if self._eligible[index].name == present.name)
        healthy = set(self._conditions) <= set(SOUND)
        margin = self.model.manifest.swap_margin * (ADAPTATION.healthy_margin_factor if healthy else 1)
        challenger = self._eligible[best] if gains[best] > now + margin else None
        if healthy and self._eligible[best] == self.model.default:
            self.choice, challenger = self.model.default, None  # returning needs no margin
        elif challenger and challenger == self._challenger:
            self.choice, challenger = challenger, None
        self._challenger = challenger

    def _gains(self) -> dict[int, float]:
        if not self.model.recommender:
            return dict.fromkeys(self._eligible, 0.0)
        parts = (
            (each.fault_probabilities[row], each.distances[row], each.outputs[row])
            for each, row in self._recent
        )
        probabilities, distances, outputs = map(np.array, zip(*parts, strict=True))
        rows = signature_rows(probabilities, member_evidence(distances, outputs), self._conditions)
        # A recommender reads as many leading columns as it was fitted on.
        gains = self.model.recommender(rows[None, :, : self.model.recommender.input_width])[0].tolist()
        return {index: gains[index] for index in self._eligible}

    def _list_eligible(self) -> dict[int, Choice]:
        model = self.model
        choices = (
            choose(
                model.architectures[option.architecture], option.treatment, self._conditions, model.sensors
            )
            for option in model.manifest.options
        )
        return {index: choice for index, choice in enumerate(choices) if choice}
