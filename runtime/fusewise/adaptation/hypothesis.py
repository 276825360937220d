"""A board's turn, refitted as more classes are seen."""

from collections import Counter, deque
from collections.abc import Callable, Sequence

from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array


class Hypothesis:
    """Keeps a few windows of each class, and calls `fit(windows, guess, classes)` at growing intervals."""

    def __init__(self, guess: Array, fit: Callable[[Sequence[Array], Array, int], Array]) -> None:
        self.guess, self._fit = guess, fit
        self.age = 0.0  # in window lengths
        self.classes: Counter[int] = Counter()  # windows seen
        self._kept: dict[int, deque[Array]] = {}
        self._due = 1.0

    def learn(self, window: Array, label: int, share: float) -> None:
        """`share` is how much of the window is new."""
        before, self.age = self.age, self.age + share
        if int(self.age) == int(before) and before:  # windows that overlap add little
            return
        self.classes[label] += 1
        self._kept.setdefault(label, deque(maxlen=ADAPTATION.kept_per_class)).append(window)
        if self.age >= self._due or self.classes[label] == ADAPTATION.kept_per_class:
            self._due = self.age + min(self.age, ADAPTATION.longest_refit_gap)
            if len(windows := self.windows()) > 1:  # one says no more than the search that gave the guess
                self.guess = self._fit(windows, self.guess, len(self._kept))

    def windows(self) -> list[Array]:
        """The newest of each class first."""
        ranked = [(age, each) for kept in self._kept.values() for age, each in enumerate(reversed(kept))]
        return [each for _, each in sorted(ranked, key=lambda pair: pair[0])[: ADAPTATION.most_kept]]
