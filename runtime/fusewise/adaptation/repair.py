"""Undoing a wrong gain, or a gyroscope's offset, so that the board looks like training again.

The sensor stays faulty in `health`. Only the answers use the repaired signal.
"""

from collections.abc import Sequence

import numpy as np

from fusewise.adaptation.health import HealthState
from fusewise.adaptation.hypothesis import Hypothesis
from fusewise.adaptation.orientation import IDENTITY
from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array, Windows
from fusewise.config.signal import Signal
from fusewise.model.choices import SOUND
from fusewise.model.manifest import BoardRecord
from fusewise.model.model import Model

OFFSET, WRONG_SCALE = REPAIRABLE = ("offset", "wrong_scale")


class Repair:
    """Of one fault of one sensor. Its guess is an offset for each axis, or the logarithm of a gain."""

    def __init__(self, model: Model, signal: Signal, board: BoardRecord, sensor: int, condition: str) -> None:
        self.condition, self._board, self._channels = condition, board, signal.slices[sensor]
        self._summary, self._misfit = model.graphs[board.summary], model.graphs[board.misfit]
        self._hypothesis = Hypothesis(np.zeros(3 if condition == OFFSET else 1, np.float32), self._fit)
        self._failing = 0.0  # windows in a row that it has not explained

    def step(self, window: Array, share: float) -> Array | None:
        """The repaired window, or None while the repair does not explain the data."""
        hypothesis, limit = self._hypothesis, self._board.limit
        misfits, as_it_is = self._misfits(window, np.array([hypothesis.guess, 0 * hypothesis.guess]))
        if hypothesis.age and as_it_is.min() < min(misfits.min(), self._board.allowance):
            return window  # the fault has passed, which the CUSUM will take some windows to believe
        urgent = not hypothesis.age or (misfits.min() > limit and self._failing < ADAPTATION.repair_patience)
        hypothesis.learn(window.copy(), int(misfits.argmin()), share, urgent)
        explained = self._misfits(window, hypothesis.guess[None]).min() < limit
        self._failing = 0.0 if explained else self._failing + share
        if self._failing >= min(hypothesis.age, ADAPTATION.repair_patience):
            return None
        result: Array = self._undone(window, hypothesis.guess[None])[0]
        return result

    def _undone(self, window: Array, guesses: Array) -> Array:
        values, guesses = np.repeat(window[None], len(guesses), axis=0), guesses[..., None]
        own = values[:, self._channels]
        values[:, self._channels] = own - guesses if self.condition == OFFSET else own * np.exp(guesses)
        return values

    def _misfits(self, window: Array, guesses: Array) -> Array:
        return self._misfit(self._summary(self._undone(window, guesses)), IDENTITY[None])

    def _fit(self, windows: Sequence[Array], guess: Array) -> Array:
        """A gyroscope's offset is its mean over time. A gain is searched for, on two grids."""
        some = windows[: ADAPTATION.repair_windows]
        if self.condition == OFFSET:
            return np.asarray(np.median([each[self._channels].mean(1) for each in some], axis=0))
        for grid in (np.linspace(-2.4, 2.4, 25)[:, None] - guess, np.linspace(-0.1, 0.1, 9)[:, None]):
            costs = sum(self._misfits(each, guess + grid).min(1) for each in some)
            guess = guess + grid[np.argmin(costs)]
        return guess


class Repairer:
    """Repairs a sensor while the rest of its board is sound."""

    def __init__(self, model: Model, signal: Signal, hop_fraction: float) -> None:
        self._model, self._signal, self._share = model, signal, hop_fraction
        self._repairs: dict[int, Repair] = {}

    def follow(
        self, windows: Windows, states: Sequence[HealthState]
    ) -> tuple[Windows, list[tuple[int, ...]]]:
        """The windows repaired, and which sensors were in each."""
        values, repaired = windows.values, [tuple[int, ...]()] * len(states)
        if values[0].size > ADAPTATION.max_repaired_values:
            return windows, repaired
        for row, state in enumerate(states):
            if not self._repairs and not any(each in REPAIRABLE for each in state.conditions):
                continue
            self._repairs = dict(self._needed(state.conditions))
            for sensor, repair in self._repairs.items():
                if (window := repair.step(values[row], self._share)) is not None:
                    values = values.copy() if values is windows.values else values
                    values[row], repaired[row] = window, (*repaired[row], sensor)
        return windows._replace(values=values), repaired

    def _needed(self, conditions: Sequence[str]) -> list[tuple[int, Repair]]:
        needed = []
        for board in self._model.manifest.boards:
            suspects = [sensor for sensor in board.sensors if conditions[sensor] not in SOUND]
            if len(suspects) != 1 or (condition := conditions[sensor := suspects[0]]) not in REPAIRABLE:
                continue
            traits, repair = self._signal.sensors[sensor].traits, self._repairs.get(sensor)
            # An accelerometer's offset is too like a change of posture, and is left to its specialist.
            if traits.angular or (traits.gravity and condition == WRONG_SCALE):
                if not repair or repair.condition != condition:
                    repair = Repair(self._model, self._signal, board, sensor, condition)
                needed.append((sensor, repair))
        return needed
