"""Undoing a wrong gain, or a gyroscope's offset, so that the board looks like training again.

The sensor stays faulty in `health`. Only the answers use the repaired signal.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from fusewise.adaptation.health import HealthState
from fusewise.adaptation.orientation import IDENTITY
from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array, Windows
from fusewise.base.statistics import median
from fusewise.config.signal import Signal
from fusewise.model.choices import SOUND
from fusewise.model.manifest import BoardRecord
from fusewise.model.model import Model

OFFSET, WRONG_SCALE = REPAIRABLE = ("offset", "wrong_scale")
GAINS = 2 ** np.linspace(-3.5, 3.5, 71)[:, None]  # 7% apart; a wrong range setting is a power of two


class Repair:
    """Of one fault of one sensor. Its guess is an offset for each axis, or a gain, and follows a change."""

    def __init__(self, model: Model, signal: Signal, board: BoardRecord, sensor: int, condition: str) -> None:
        self.condition, self._board, self._channels = condition, board, signal.slices[sensor]
        self._summary, self._misfit = model.graphs[board.summary], model.graphs[board.misfit]
        self._guess: Array = np.zeros(3) if condition == OFFSET else np.ones(1)
        self._means: deque[Array] = deque(maxlen=ADAPTATION.offset_fits)
        self._costs = np.zeros(len(GAINS))
        self._age = self._due = 0.0  # in window lengths
        self._failing = 0.0  # windows in a row that it has not explained

    def step(self, window: Array, share: float) -> Array | None:
        """The repaired window, or None while the repair does not explain the data."""
        if self._age >= self._due:  # windows that overlap much add little
            self._due = self._age + ADAPTATION.repair_gap
            self._guess = self._fit(window, max(share, ADAPTATION.repair_gap))
        self._age += share
        repaired: Array = self._undone(window, self._guess[None])[0]
        misfit, as_it_is = self._misfits(np.array([repaired, window]))
        if as_it_is < min(misfit, self._board.allowance):
            return window  # the fault has passed, which the CUSUM will take some windows to believe
        self._failing = 0.0 if misfit < self._board.limit else self._failing + share
        return None if self._failing >= min(self._age, ADAPTATION.repair_patience) else repaired

    def _undone(self, window: Array, guesses: Array) -> Array:
        values, guesses = np.repeat(window[None], len(guesses), axis=0), guesses[..., None]
        own = values[:, self._channels]
        values[:, self._channels] = own - guesses if self.condition == OFFSET else own * guesses
        return values

    def _misfits(self, values: Array) -> Array:
        """Of each window, under its best class."""
        return np.asarray(self._misfit(self._summary(values), IDENTITY[None]).min(1))

    def _fit(self, window: Array, share: float) -> Array:
        """A gyroscope's offset is the median of its recent means. A gain is the one with the least misfit
        so far, where changing from one gain to another has a cost (Viterbi's recursion)."""
        if self.condition == OFFSET:
            self._means.append(window[self._channels].mean(1))
            return median(self._means)
        self._costs = np.minimum(self._costs - self._costs.min(), ADAPTATION.gain_change_cost)
        # A beam search: the gains that are still in the running and their neighbours, unless none fits.
        beam = np.convolve(~(self._costs >= ADAPTATION.gain_change_cost), [True] * 3, "same")
        misfits = np.full(len(GAINS), np.inf)
        misfits[beam] = self._misfits(self._undone(window, GAINS[beam]))
        if misfits.min() > self._board.allowance and not beam.all():
            misfits[~beam] = self._misfits(self._undone(window, GAINS[~beam]))
        self._costs += share * misfits
        return np.asarray(GAINS[self._costs.argmin()])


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
        return windows if values is windows.values else windows._replace(values=values), repaired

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
