"""Finding how a board sat while lessons were taught. Their labels make that easier than it is live."""

from collections.abc import Sequence

import numpy as np

from fusewise.adaptation.orientation import IDENTITY, Search, alike, mirrored
from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise.model.manifest import BoardRecord


class Framing:
    """Of one board. Windows that were taught under one settled turn are taken to share a mounting."""

    def __init__(
        self, board: BoardRecord, misfit: Graph, summaries: Array, labels: Array, settled: Sequence[Array]
    ) -> None:
        """A label of -1 marks a window that says nothing of the mounting, such as one of a new class."""
        self._board, self._misfit, self._summaries, self._labels = board, misfit, summaries, labels
        self._sittings: list[tuple[Array, list[int]]] = []  # a turn, and its windows; the latest last
        for row, turn in enumerate(settled):
            same = (at for at, (own, _) in enumerate(self._sittings) if _same(own, turn))
            at = next(same, None)
            own, rows = (turn, []) if at is None else self._sittings.pop(at)
            self._sittings.append((own, [*rows, row]))
        self._sittings = [(self._searched(rows, turn), rows) for turn, rows in self._sittings]

    def turns(self, current: Array) -> list[Array]:
        """For each window. The `current` turn is preferred: the board may have sat so all along."""
        found = [current] * len(self._labels)
        for turn, rows in self._sittings:
            if not _same(turn, current) and not self._as_good(rows, current, turn):
                for row in rows:
                    found[row] = turn
        return found

    def _as_good(self, rows: list[int], turn: Array, other: Array) -> bool:
        known = [row for row in rows if self._labels[row] >= 0]
        return (
            bool(known) and self._cost(known, turn) < self._cost(known, other) + ADAPTATION.mounting_allowance
        )

    def _searched(self, rows: list[int], turn: Array) -> Array:
        """A better turn than this one, if there clearly is one."""
        known = [row for row in rows if self._labels[row] >= 0]
        classes, margin = set(self._labels[known].tolist()), ADAPTATION.mounting_allowance
        if not known or self._cost(known, turn, labelled=False) < margin:
            return turn
        some = known[:: 1 + len(known) // ADAPTATION.most_kept]
        tagged = np.column_stack([self._summaries[some], self._labels[some]]).astype(np.float32)
        found = Search(self._labelled_misfit, self._board.limit).best(list(tagged), turn)
        pinned_down = len(classes) > 1 or (self._board.directional[min(classes)] and not mirrored(found))
        # A wrong label can be fitted by turning the board, but such a window is not odd as it is.
        gains = (self._cost(known, turn, each) - self._cost(known, found, each) for each in (True, False))
        return found if found is IDENTITY or (pinned_down and min(gains) > margin) else turn

    def _labelled_misfit(self, tagged: Array, turns: Array) -> Array:
        """Of each summary, with its class in the last column, to that class alone."""
        return np.take_along_axis(self._misfit(tagged[:, :-1], turns), tagged[:, -1:].astype(int), axis=1)

    def _cost(self, rows: list[int], turn: Array, labelled: bool = True) -> float:
        """The mean misfit to each window's own class, or to the nearest."""
        misfits = self._misfit(self._summaries[rows], turn[None])
        own = misfits[np.arange(len(rows)), self._labels[rows]] if labelled else misfits.min(1)
        return float(own.clip(max=2 * self._board.limit).mean())


def _same(one: Array, other: Array) -> bool:
    return alike(one, other, ADAPTATION.same_mounting_degrees)
