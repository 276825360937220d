"""A model with what it has been taught. The bundle is unchanged, and this is a layer over its answers."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from fusewise.adaptation.correction import FAMILIAR, Correction
from fusewise.adaptation.framing import Framing
from fusewise.adaptation.mounting import turn_back
from fusewise.adaptation.orientation import IDENTITY
from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array, Windows
from fusewise.config.signal import Signal
from fusewise.model.choices import Choice
from fusewise.model.model import Model, Readings

USUAL_FAULT = 0.2  # a condition that had this probability in a taught window is normal for its class
KEPT_FITS = 2  # sets of trusted sensors


class Example(NamedTuple):
    lesson: int
    label: str
    window: Windows  # one, as the sensors gave it
    turns: list[Array]  # how each board was thought to sit; empty if that was not known
    copy: bool = False  # made from another, by tilting it


class Fit(NamedTuple):
    """For one set of trusted sensors."""

    rows: Array  # of the examples that have them all
    correction: Correction
    weights: dict[tuple[str, tuple[float, ...]], Array]  # for each architecture and mask that has been used


class TaughtModel:
    def __init__(
        self, model: Model, signal: Signal, examples: Sequence[Example], turns: Sequence[Array]
    ) -> None:
        """`turns` says how each board is thought to sit now."""
        self.model, self.examples, self._signal = model, examples, signal
        self.classes = list(dict.fromkeys([*model.classes, *(each.label for each in examples)]))
        self.labels = np.array([self.classes.index(each.label) for each in examples])
        self.complete = set(self.labels.tolist()) >= set(range(len(model.classes)))  # every class is taught
        self.alive = np.concatenate([each.window.present for each in examples]) >= ADAPTATION.min_present
        self._framings = [self._framing(index) for index in range(len(model.manifest.boards))]
        self.turns = np.full(1, np.nan)  # [boards, examples, 3, 3], once they have been read
        self.reframe(turns)

    def detached(self) -> Self:
        """The same for another thread, since answering changes the fits that are kept."""
        other = copy(self)
        other._fits = {}
        return other

    def reframe(self, current: Sequence[Array]) -> None:
        """Turn the examples back to training's axes, given how the boards now sit, and read them."""
        model, boards = self.model, self.model.manifest.boards
        turns = np.array([each.turns(turn) for each, turn in zip(self._framings, current, strict=True)])
        if np.array_equal(turns, self.turns):
            return
        self.turns, self._fits = turns, dict[tuple[bool, ...], Fit | None]()
        windows = [
            turned(model, self._signal, each.window, [own[row] for own in turns])
            for row, each in enumerate(self.examples)
        ]
        self.readings = Readings(*map(np.concatenate, zip(*map(model.read, windows), strict=True)))
        own = self.labels == np.arange(len(self.classes))[:, None]
        misfits = np.array([self._misfits(each) for each in windows]).reshape(len(windows), len(boards))
        self._misfit_limits = [
            misfits[rows].max(0, initial=0) + [b.allowance for b in boards] for rows in own
        ]
        faults = self.readings.fault_probabilities * self.alive[..., None]
        self._usual_faults = [faults[rows].max(0, initial=0) > USUAL_FAULT for rows in own]
        self._fit((True,) * len(model.sensors))

    def excuse(self, window: Windows, readings: Readings, trusted: tuple[bool, ...]) -> bool:
        """Whether this one window is like some that were taught, on a board that sits as it did then.

        If so, whatever looked like a fault in those too is taken out of the `readings`.
        """
        if not (fit := self._fit(trusted)):
            return False
        remoteness = fit.correction.place(self._embedded(readings.features, trusted)).remoteness[0]
        label = fit.correction.labels[remoteness.argmin()]
        if remoteness.min() > FAMILIAR or any(self._misfits(window) > self._misfit_limits[label]):
            return False
        faults = readings.fault_probabilities[0]
        excused = faults * (self._usual_faults[label] & np.array(trusted)[:, None])
        faults -= excused
        faults[:, 0] += excused.sum(1)
        return True

    def correct(
        self, choice: Choice, features: Array, trusted: tuple[bool, ...], probabilities: Array
    ) -> tuple[Array, Array]:
        """The probabilities of all `classes`, and how far each window is from those taught of its label.

        Up to 1, it is like them.
        """
        if not (fit := self._fit(trusted)):
            return self.padded(probabilities), np.full(len(features), np.inf)
        if (key := (choice.architecture.name, choice.weights)) not in fit.weights:
            theirs = self.model.fuse(choice, Readings(*(part[fit.rows] for part in self.readings)))[1]
            fit.weights[key] = fit.correction.weights(self.padded(theirs))
        placed = fit.correction.place(self._embedded(features, trusted))
        corrected = fit.correction.corrected(placed, self.padded(probabilities), fit.weights[key])
        same = fit.correction.labels == corrected.argmax(1)[:, None]
        return corrected, np.where(same, placed.remoteness / FAMILIAR, np.inf).min(1)

    def padded(self, probabilities: Array) -> Array:
        """With zeros for the new classes."""
        result = np.zeros((len(probabilities), len(self.classes)), np.float32)
        result[:, : probabilities.shape[1]] = probabilities
        return result

    def _fit(self, trusted: tuple[bool, ...]) -> Fit | None:
        fit = self._fits.pop(trusted) if trusted in self._fits else self._new_fit(trusted)
        self._fits = dict([*self._fits.items(), (trusted, fit)][-KEPT_FITS:])
        return fit

    def _new_fit(self, trusted: tuple[bool, ...]) -> Fit | None:
        rows, manifest = np.flatnonzero(self.alive[:, trusted].all(1)), self.model.manifest
        if not (len(rows) and any(trusted) and manifest.prototypes):
            return None
        taught, prototypes = (
            self._embedded(each, trusted)
            for each in (self.readings.features[rows], manifest.prototypes.array())
        )
        owners, classes = np.array(manifest.prototype_classes), len(self.classes)
        correction = Correction(taught, self.labels[rows], prototypes, owners, classes, self._signal.is_array)
        return Fit(rows, correction, {})

    def _embedded(self, features: Array, trusted: tuple[bool, ...]) -> Array:
        return self.model.graphs["embedding"](features, np.array([trusted], np.float32))

    def _misfits(self, window: Windows) -> Array:
        """Each board's, to its nearest class."""
        graphs, boards = self.model.graphs, self.model.manifest.boards
        return np.array(
            [graphs[b.misfit](graphs[b.summary](window.values), IDENTITY[None]).min() for b in boards]
        )

    def _framing(self, index: int) -> Framing:
        graphs, boards = self.model.graphs, self.model.manifest.boards
        board = boards[index]
        summaries = np.concatenate([graphs[board.summary](each.window.values) for each in self.examples])
        telling = (self.labels < len(self.model.classes)) & self.alive[:, board.sensors].all(1)
        settled = [
            each.turns[index] if len(each.turns) == len(boards) else IDENTITY for each in self.examples
        ]
        return Framing(board, graphs[board.misfit], summaries, np.where(telling, self.labels, -1), settled)


def turned(model: Model, signal: Signal, windows: Windows, turns: Sequence[Array] | Array) -> Windows:
    """With each board turned back by its own of the `turns`."""
    for board, turn in zip(model.manifest.boards, turns, strict=True):
        if turn is not IDENTITY:
            windows = windows._replace(values=turn_back(windows.values, signal, board.sensors, turn[None]))
    return windows
