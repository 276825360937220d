"""Noticing, with no labels, that a board has been remounted, and turning its signal back."""

from collections import Counter, deque
from typing import NamedTuple

import numpy as np

from fusewise.adaptation.orientation import IDENTITY, Search, alike, describe
from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array, Windows
from fusewise.config.signal import Signal
from fusewise.messages import Mounting
from fusewise.model.graph import Graph
from fusewise.model.manifest import BoardRecord


class Placement(NamedTuple):
    """How a board sits during one window."""

    turn: Array
    provisional: bool = False  # the turn explains recent windows, but is not settled
    doubtful: bool = False  # and a posture that training lacked would explain them as well
    changed: bool = False  # it has just settled


class Hypothesis:
    """A turn, and a few windows of each class that it is refitted to at growing intervals."""

    def __init__(self, turn: Array, search: Search) -> None:
        self.turn, self._search = turn, search
        self.age = 0.0  # in window lengths
        self.classes: Counter[int] = Counter()  # windows that it explained
        self._kept: dict[int, deque[Array]] = {}
        self._due = 1.0

    def learn(self, summary: Array, label: int, share: float) -> None:
        before, self.age = self.age, self.age + share
        if int(self.age) == int(before) and before:  # windows that overlap add little
            return
        self.classes[label] += 1
        kept = self._kept.setdefault(label, deque(maxlen=ADAPTATION.kept_per_class))
        kept.append(summary)
        if self.age >= self._due or self.classes[label] == ADAPTATION.kept_per_class:
            self._due = self.age + min(self.age, ADAPTATION.longest_refit_gap)
            self.turn = self._search.best(self.summaries(), self.turn)

    def summaries(self) -> list[Array]:
        """The newest of each class first."""
        ranked = [(age, each) for kept in self._kept.values() for age, each in enumerate(reversed(kept))]
        return [each for _, each in sorted(ranked, key=lambda pair: pair[0])[: ADAPTATION.most_kept]]


class BoardMonitor:
    """Windows that the settled turn does not explain start a search. A turn that explains them far better is
    used at once, provisionally, for as long as a CUSUM of its lead stays above zero.

    It settles once windows have pinned it down: two classes, or one whose movement has a direction.
    """

    def __init__(self, board: BoardRecord, misfit: Graph, hop_fraction: float) -> None:
        self._board, self._misfit, self._share = board, misfit, hop_fraction
        self._search = Search(misfit, board.limit)
        self.restore(IDENTITY)

    def restore(self, turn: Array) -> None:
        self.settled = Hypothesis(turn, self._search)
        self._candidate: Hypothesis | None = None
        self._lead = self._gained = 0.0  # of the candidate: its CUSUM, and the plain sum
        self._confirmed = 0.0  # windows that the settled turn has explained since the start
        self._wait, self._failures = 0.0, 0  # windows until the next search; searches that found nothing

    def follow(self, summaries: Array) -> list[Placement]:
        placements: list[Placement] = []
        turn, misfits = None, np.empty(0)
        for index, summary in enumerate(summaries):
            if self.settled.turn is not turn:
                turn, first = self.settled.turn, index
                misfits = self._misfit(summaries[index:], turn[None])
                least, usual = misfits.min(1).tolist(), Placement(turn)
            self._wait -= self._share
            if least[index - first] < self._board.allowance and not self._candidate and turn is IDENTITY:
                self._confirmed, self._failures = self._confirmed + self._share, 0
                placements.append(usual)
            else:
                placements.append(self._step(summary, misfits[index - first]))
        return placements

    def _step(self, summary: Array, misfits: Array) -> Placement:
        """`own` is the window's misfit under the settled turn, and `theirs` those under the candidate."""
        own, board = float(misfits.min()), self._board
        theirs = self._misfit(summary[None], self._candidate.turn[None])[0] if self._candidate else misfits
        if min(own, theirs.min()) > board.allowance and self._wait <= 0:
            theirs = self._look(summary, own, theirs)
        gain, explained = own - float(theirs.min()), theirs.min() < board.limit
        if self._candidate:
            evidence = (gain * explained - ADAPTATION.mounting_allowance) * self._share
            self._lead = min(self._lead + evidence, ADAPTATION.mounting_cusum_limit)
            if self._lead <= 0:
                self._candidate = None
        if not self._candidate or (gain < 0 and own < board.limit):
            if own < board.allowance:
                self._confirmed, self._failures = self._confirmed + self._share, 0
            if own < board.limit and self.settled.turn is not IDENTITY:
                self.settled.learn(summary, int(misfits.argmin()), self._share)
            return Placement(self.settled.turn)
        if explained:
            self._gained += gain * self._share
            self._candidate.learn(summary, int(theirs.argmin()), self._share)
        return self._weigh(self._candidate)

    def _look(self, summary: Array, own: float, theirs: Array) -> Array:
        """Search, less often the more searches fail. Gives the misfits under the best turn so far."""
        self._wait = min(2.0**self._failures / 4, ADAPTATION.longest_search_gap)
        self._failures = min(self._failures + 1, 8)
        confirmed = self._confirmed >= 1  # the board has been seen to sit as the settled turn says
        needed = ADAPTATION.min_gain * (ADAPTATION.confirmed_factor if confirmed else 1)
        tolerable = own < (self._board.limit if confirmed else needed / 2)
        if not self._candidate and (
            tolerable or self._search.promising(summary, self.settled.turn) > own - needed / 3
        ):
            return theirs
        # A candidate's windows break ties, and are outweighed if the board has been moved again.
        past = self._candidate.summaries()[:4] if self._candidate else []
        turn = self._search.best([summary] * (len(past) + 1) + past, (self._candidate or self.settled).turn)
        found: Array = self._misfit(summary[None], turn[None])[0]
        if found.min() > min(self._board.limit, own - needed, theirs.min() - ADAPTATION.mounting_allowance):
            return theirs
        if self._candidate:
            self._candidate.turn = turn
        else:
            self._candidate, self._lead, self._gained = Hypothesis(turn, self._search), 0.0, 0.0
        self._failures = 0
        return found

    def _weigh(self, candidate: Hypothesis) -> Placement:
        """Settle the candidate if it has earned that. A turn `back` to training's axes needs no pinning."""
        seen = [label for label, count in candidate.classes.items() if count >= ADAPTATION.kept_per_class]
        directional = any(self._board.directional[label] for label in candidate.classes)
        pinned_down = len(seen) > 1 or any(self._board.directional[label] for label in seen)
        back = candidate.turn is IDENTITY
        enough = (
            self._gained >= ADAPTATION.settling_gain and self._gained >= ADAPTATION.min_gain * candidate.age
        )
        if not (enough and (back or (pinned_down and candidate.age >= ADAPTATION.settling_windows))):
            doubtful = self._confirmed >= 1 and not (back or directional or pinned_down)
            return Placement(candidate.turn, not back, doubtful)
        changed = back or not alike(candidate.turn, self.settled.turn, ADAPTATION.same_mounting_degrees)
        self.settled, self._candidate = candidate, None
        return Placement(candidate.turn, changed=changed)


def turn_back(values: Array, signal: Signal, sensors: tuple[int, ...], turns: Array) -> Array:
    """`turns[N, 3, 3]` applied to these sensors. A mirror reverses an angular rate once more."""
    values = values.copy()
    for sensor in sensors:
        own = turns * np.linalg.det(turns)[:, None, None] if signal.sensors[sensor].traits.angular else turns
        values[:, signal.slices[sensor]] = own @ values[:, signal.slices[sensor]]
    return values


class Mountings(NamedTuple):
    """What holds for the whole device during one window."""

    provisional: tuple[int, ...] = ()  # sensors
    doubtful: bool = False
    settled: tuple[tuple[int, Mounting], ...] = ()  # each board whose turn has just changed


AS_BEFORE = Mountings()


class MountingMonitor:
    """All boards that have an accelerometer."""

    def __init__(
        self, signal: Signal, boards: tuple[BoardRecord, ...], graphs: dict[str, Graph], hop_fraction: float
    ) -> None:
        self._signal, self.boards = signal, boards
        self._summarise = [graphs[board.summary] for board in boards]
        self.monitors = [BoardMonitor(board, graphs[board.misfit], hop_fraction) for board in boards]

    @property
    def turns(self) -> list[Array]:
        """Each board's settled turn."""
        return [monitor.settled.turn for monitor in self.monitors]

    def restore(self, turns: Array) -> None:
        """ValueError unless there is an orthogonal matrix for each board."""
        if turns.shape != (len(self.boards), 3, 3) or not np.allclose(
            turns @ turns.transpose(0, 2, 1), IDENTITY, atol=0.01
        ):
            raise ValueError("these are not the boards' turns")
        for monitor, turn in zip(self.monitors, turns, strict=True):
            monitor.restore(IDENTITY if alike(turn, IDENTITY, 1) else turn)

    def follow(self, windows: Windows) -> tuple[Windows, list[Mountings]]:
        """The windows turned back, and what holds for each."""
        values, found = windows.values, [AS_BEFORE] * len(windows.times)
        for index, (board, monitor) in enumerate(zip(self.boards, self.monitors, strict=True)):
            placements = monitor.follow(self._summarise[index](windows.values))
            if any(each.turn is not IDENTITY for each in placements):
                values = turn_back(
                    values, self._signal, board.sensors, np.array([each.turn for each in placements])
                )
            for row, each in enumerate(placements):
                if each.provisional or each.changed:
                    provisional, doubtful, settled = found[row]
                    found[row] = Mountings(
                        provisional + board.sensors * each.provisional,
                        doubtful or each.doubtful,
                        settled + ((index, describe(each.turn)),) * each.changed,
                    )
        return windows._replace(values=values), found
