"""What can happen to a device in the field, drawn at random and kept up for a stretch of windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from fusewise.adaptation.mounting import turn_back
from fusewise.base.samples import Array, Windows
from fusewise.config.inputs import Sensor
from fusewise.config.signal import Signal
from fusewise.model.choices import SILENT
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.faults import FAULTS, Fault, faults_of, log_uniform, rotate

HEALTHY, REMOUNTED, DRIFTED, FAULTY = KINDS = ("healthy", "remounted", "drifted", "faulty")


class Trouble(NamedTuple):
    kind: str
    windows: Windows  # a silent sensor has none of its samples `present`


class Troubles:
    """`spread[C]` sizes the faults, `boards` numbers each sensor's board, and `faults` may be injected."""

    def __init__(self, signal: Signal, spread: Array, boards: Sequence[int], faults: Sequence[str]) -> None:
        self._signal, self._spread, self._boards, self._faults = signal, spread, boards, faults

    def draw(self, windows: Windows, rng: Generator) -> Trouble:
        kind = KINDS[rng.choice(len(KINDS), p=SETTINGS.recommender.shares)]
        count, channels, length = windows.values.shape
        # As one long window, so that each severity is drawn once.
        values, present = np.hstack(list(windows.values))[None], windows.present.copy()
        sensors, slices = self._signal.sensors, self._signal.slices
        if kind == REMOUNTED:
            board = rng.choice(self._boards)
            own = tuple(s for s, its in enumerate(self._boards) if its == board and sensors[s].is_vector)
            turn = Rotation.random(1, rng).as_matrix() * rng.choice([-1, 1])
            values = turn_back(values, self._signal, own, turn)
        elif kind == DRIFTED:
            seed = int(rng.integers(2**32))
            for sensor, where, board in zip(sensors, slices, self._boards, strict=True):
                values[:, where] = _drifted(values[:, where], sensor, np.random.default_rng([seed, board]))
        elif kind == FAULTY:
            for index, faults in self._draw_faults(rng).items():
                where, present[:, index] = slices[index], bool(faults)
                for fault in faults:
                    values[:, where] = fault(values[:, where], self._spread[where, None], rng)
        values = np.ascontiguousarray(values.reshape(channels, count, length).transpose(1, 0, 2))
        return Trouble(kind, windows._replace(values=values, present=present))

    def _draw_faults(self, rng: Generator) -> dict[int, list[Fault]]:
        """For each faulty sensor, its faults; none if it is silent. Neighbours tend to fail together."""
        settings, sensors = SETTINGS.recommender, self._signal.sensors
        count = int(rng.integers(1, len(sensors) + 1)) if rng.random() < settings.multiple_share else 1
        first, drawn = int(rng.integers(len(sensors))), {}
        for index in (np.arange(first, first + count) % len(sensors)).tolist():
            known = [name for name in faults_of(sensors[index]) if name in self._faults]
            # Neither the fault classifier nor any member has seen a distortion, or two faults at once.
            name = rng.choice([SILENT, *known, *["distorted"] * 3])
            drawn[index] = [] if name == SILENT else [FAULTS.get(name, _distorted)]
            if name != SILENT and known and rng.random() < settings.composed_share:
                drawn[index].append(FAULTS[rng.choice(known)])
        return drawn


def _coloured(values: Array, strength: float, rng: Generator) -> Array:
    """Each channel through a smooth random filter that keeps its mean. `strength` is in nepers."""
    length = values.shape[2]
    shapes = np.cos(np.arange(4)[:, None] * np.pi * np.sqrt(np.linspace(0, 1, length // 2 + 1)))
    gains = np.exp(rng.normal(0, strength / 2**0.5, (*values.shape[:2], len(shapes))) @ shapes)
    gains[..., 0] = 1
    return np.fft.irfft(np.fft.rfft(values) * gains, length).astype(np.float32)


def _distorted(values: Array, _spread: Array, rng: Generator) -> Array:
    """A random linear system: a strong filter, and channels that leak into each other."""
    width = values.shape[1]
    mixing = np.eye(width) + rng.normal(0, rng.uniform(0, 0.6), (width, width))
    return np.asarray(mixing @ _coloured(values, rng.uniform(0, 1.2), rng))


def _drifted(values: Array, sensor: Sensor, rng: Generator) -> Array:
    """An aged array; or another strap or mount, which tilts the board and passes other frequencies."""
    if sensor.traits.multiplicative:
        return np.asarray(values * log_uniform(1 / 2, 2, values, rng))
    values = _coloured(values, rng.uniform(0.1, 0.5), rng)
    return rotate(values, rng.uniform(0, 35, (1, 1)), rng) if sensor.is_vector else values
