"""Noticing, with no labels, that a board has been remounted, and turning its signal back."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fusewise.adaptation.flatline import dead_axes, ranges
from fusewise.adaptation.hypothesis import Hypothesis
from fusewise.adaptation.orientation import IDENTITY, Search, alike, describe, mirrored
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
    still: bool = False  # and those windows showed no more than where gravity is
    doubtful: bool = False  # so a posture that training lacked is likelier, as the board sat right before
    changed: bool = False  # it has just settled
    directional: bool = True  # the window's class has a movement with a direction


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
        self.settled = Hypothesis(turn, self._search.best)
        self._announced = turn
        self._candidate: Hypothesis | None = None
        self._lead = self._gained = 0.0  # of the candidate: its CUSUM, and the plain sum
        self._confirmed = 0.0  # windows that the settled turn has explained since the start
        self._wait, self._failures = 0.0, 0  # windows until the next search; searches that found nothing

    def confirm(self) -> None:
        """Something else has shown that the board sits as the settled turn says, during one window."""
        self._candidate, self._confirmed, self._failures = None, self._confirmed + self._share, 0

    def follow(self, summaries: Array, alive: list[bool]) -> list[Placement]:
        """A window says nothing about the mounting unless its accelerometer is `alive`."""
        placements: list[Placement] = []
        turn, misfits = None, np.empty((0, 0))
        for index, summary in enumerate(summaries):
            if self.settled.guess is not turn:
                turn, first = self.settled.guess, index
                misfits = self._misfit(summaries[index:], turn[None])
                least, labels = misfits.min(1).tolist(), misfits.argmin(1).tolist()
            self._wait -= self._share
            if not alive[index]:
                self._candidate = None
                placements.append(Placement(turn))
            elif least[index - first] < self._board.allowance and not self._candidate and turn is IDENTITY:
                self._confirmed, self._failures = self._confirmed + self._share, 0
                placements.append(Placement(turn, directional=self._board.directional[labels[index - first]]))
            else:
                placements.append(self._step(summary, misfits[index - first]))
        return placements

    def _step(self, summary: Array, misfits: Array) -> Placement:
        """`own` is the window's misfit under the settled turn, and `theirs` those under the candidate."""
        own, board = float(misfits.min()), self._board
        theirs = self._misfit(summary[None], self._candidate.guess[None])[0] if self._candidate else misfits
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
            if own < board.limit and self.settled.guess is not IDENTITY:
                self.settled.learn(summary, int(misfits.argmin()), self._share)
            return self._as_settled()._replace(directional=board.directional[misfits.argmin()])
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
            tolerable or self._search.promising(summary, self.settled.guess) > own - needed / 3
        ):
            return theirs
        # A candidate's windows break ties, and are outweighed if the board has been moved again.
        past = self._candidate.windows()[:4] if self._candidate else []
        turn = self._search.best([summary] * (len(past) + 1) + past, (self._candidate or self.settled).guess)
        found: Array = self._misfit(summary[None], turn[None])[0]
        if found.min() > min(self._board.limit, own - needed, theirs.min() - ADAPTATION.mounting_allowance):
            return theirs
        if self._candidate:
            self._candidate.guess = turn
        else:
            self._candidate, self._lead, self._gained = Hypothesis(turn, self._search.best), 0.0, 0.0
        self._failures = 0
        return found

    def _weigh(self, candidate: Hypothesis) -> Placement:
        """Settle the candidate if it has earned that. A turn `back` to training's axes needs no pinning."""
        seen = [label for label, count in candidate.classes.items() if count >= ADAPTATION.kept_per_class]
        directional = any(self._board.directional[label] for label in candidate.classes)
        # One class does not prove a mirror image: it may be another class, the other way round.
        pinned_down = len(seen) > 1 or (
            any(self._board.directional[label] for label in seen) and not mirrored(candidate.guess)
        )
        back = candidate.guess is IDENTITY
        enough = (
            self._gained >= ADAPTATION.settling_gain and self._gained >= ADAPTATION.min_gain * candidate.age
        )
        if not (enough and (back or (pinned_down and candidate.age >= ADAPTATION.settling_windows))):
            still = not (back or directional or pinned_down)
            if not still and candidate.age <= 1 and mirrored(candidate.guess @ self.settled.guess.T):
                return Placement(self.settled.guess)  # one window may be a gesture made the other way round
            if still and self._confirmed >= ADAPTATION.well_confirmed:
                return Placement(self.settled.guess, True, doubtful=True, directional=False)
            return Placement(
                candidate.guess, not back, still, still and self._confirmed >= 1, directional=not still
            )
        self.settled, self._candidate = candidate, None
        return self._as_settled()

    def _as_settled(self) -> Placement:
        """Small refinements are not announced."""
        turn = self.settled.guess
        changed = turn is not self._announced and (
            turn is IDENTITY or not alike(turn, self._announced, ADAPTATION.same_mounting_degrees)
        )
        self._announced = turn if changed else self._announced
        return Placement(turn, changed=changed)


def turn_back(values: Array, signal: Signal, sensors: tuple[int, ...], turns: Array) -> Array:
    """`turns[N, 3, 3]` applied to these sensors. A mirror reverses an angular rate once more."""
    values = values.copy()
    for sensor in sensors:
        own = turns * np.linalg.det(turns)[:, None, None] if signal.sensors[sensor].traits.angular else turns
        values[:, signal.slices[sensor]] = own @ values[:, signal.slices[sensor]]
    return values


class Mountings(NamedTuple):
    """What holds for the whole device during one window."""

    provisional: tuple[int, ...] = ()  # the sensors that seem to have been remounted
    still: bool = False
    doubtful: bool = False
    settled: tuple[tuple[int, Mounting], ...] = ()  # each board whose turn has just changed
    resting: tuple[int, ...] = ()  # the sensors of boards that show no more than where gravity is


AS_BEFORE = Mountings()


class MountingMonitor:
    """All boards that have an accelerometer."""

    def __init__(
        self,
        signal: Signal,
        boards: tuple[BoardRecord, ...],
        graphs: Mapping[str, Graph],
        hop_fraction: float,
    ) -> None:
        self._signal, self.boards = signal, boards
        self._summarise = [graphs[board.summary] for board in boards]
        self.monitors = [BoardMonitor(board, graphs[board.misfit], hop_fraction) for board in boards]

    @property
    def turns(self) -> list[Array]:
        """Each board's settled turn."""
        return [monitor.settled.guess for monitor in self.monitors]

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
        if not self.boards:
            return windows, found
        moved = ranges(values)
        suspect = not moved.all()  # no axis that has moved is dead
        for index, (board, monitor) in enumerate(zip(self.boards, self.monitors, strict=True)):
            dead = [
                (row, sensor, axis)
                for sensor in board.sensors * suspect
                for row, axis in dead_axes(windows.values[:, self._signal.slices[sensor]]).items()
            ]
            placements = monitor.follow(*self._evidence(index, windows, moved, dead))
            if any(each.turn is not IDENTITY for each in placements):
                values = turn_back(
                    values, self._signal, board.sensors, np.array([each.turn for each in placements])
                )
                for row, sensor, axis in dead:
                    # Turning mixes the axes, so the nearest one is flattened for the fault classifier to see.
                    nearest = values[row, self._signal.slices[sensor]][
                        np.abs(placements[row].turn[:, axis]).argmax()
                    ]
                    nearest[:] = nearest[0]
            for row, each in enumerate(placements):
                if each.provisional or each.changed or not each.directional:
                    provisional, still, doubtful, settled, resting = found[row]
                    found[row] = Mountings(
                        provisional + board.sensors * (each.provisional and not each.doubtful),
                        still or each.still,
                        doubtful or each.doubtful,
                        (*settled, (index, describe(each.turn))) if each.changed else settled,
                        resting + board.sensors * (not each.directional),
                    )
        return windows if values is windows.values else windows._replace(values=values), found

    def _evidence(
        self, board: int, windows: Windows, moved: Array, dead: list[tuple[int, int, int]]
    ) -> tuple[Array, list[bool]]:
        """The board's summaries, and whether its accelerometer is alive in each.

        A sensor with a `dead` axis, given as (row, sensor, axis), would suggest a false turn: it is left out.
        """
        sensors = self.boards[board].sensors
        accelerometer = next(each for each in sensors if self._signal.sensors[each].traits.gravity)
        alive = moved[:, self._signal.slices[accelerometer]].any(1)
        alive &= windows.present[:, accelerometer] >= ADAPTATION.min_present
        values = windows.values.copy() if dead else windows.values
        for row, sensor, _ in dead:
            values[row, self._signal.slices[sensor]] = 0
            alive[row] &= sensor != accelerometer
        return self._summarise[board](values), alive.tolist()
