"""Debouncing: the holds that a config sets on changes of `state`."""

from collections.abc import Collection

from fusewise.adaptation.settings import ADAPTATION
from fusewise.config.decisions import StateSettings
from fusewise.messages import UNKNOWN, class_name

Answer = tuple[str, str | None]  # a state, and the reason where it is unknown

STARTING: Answer = (UNKNOWN, "starting")


class Debouncer:
    """Each candidate state has an up-down counter, in seconds, and takes over when that reaches its hold.

    Where the config gives no hold there is none. A state that has held for `usual_s` clears the counters.
    """

    def __init__(self, settings: StateSettings, usual_s: float) -> None:
        self._holds = {class_name(label): seconds for label, seconds in settings.class_hold_s.items()}
        self._hold = settings.hold_s
        self._usual = usual_s
        self.answer = STARTING
        self._credit: dict[str, float] = {}
        self._agreed = self._away = 0.0

    def rules(self, state: str) -> bool:
        """Whether the config says how long this answer must last."""
        return self._hold is not None or state in self._holds

    def step(self, answer: Answer, seconds: float) -> Answer:
        seen = answer[0]
        if seen == self.answer[0] and not self._credit and answer == self.answer:
            return answer
        self._credit = {
            state: credit if state == seen else credit - seconds
            for state, credit in self._credit.items()
            if state == seen or credit > seconds
        }
        if seen == self.answer[0]:
            self._agreed += seconds
            self._away = 0.0
            if self._agreed >= self._usual - 1e-6:  # the state has held again: clear every counter
                self.force(answer)
            return self.answer
        self._agreed = 0.0
        self._away += seconds
        self._credit[seen] = self._credit.get(seen, 0.0) + seconds
        if self._credit[seen] >= self._holds.get(seen, self._hold or 0) - 1e-6:
            self.force(answer)
        elif (
            self._away > ADAPTATION.stale_holds * max(self._hold or 0, self._usual)
            and max(self._credit.values()) < self._usual
        ):
            self.force((UNKNOWN, "unsure"))
        return self.answer

    def keep_to(self, classes: Collection[str]) -> None:
        """Forget every other class."""
        known = {*classes, UNKNOWN}
        self._credit = {state: credit for state, credit in self._credit.items() if state in known}
        if self.answer[0] not in known:
            self.force((UNKNOWN, "unsure"))

    def force(self, answer: Answer) -> None:
        self.answer, self._credit, self._agreed, self._away = answer, {}, 0.0, 0.0
