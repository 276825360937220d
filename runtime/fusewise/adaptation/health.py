"""Every sensor's condition, window by window, with no labels."""

from collections.abc import Iterator
from typing import NamedTuple

from fusewise.adaptation.flatness import RESTING, Flatness, sizes
from fusewise.adaptation.watch import Watch
from fusewise.base.samples import Array, Windows
from fusewise.config import units
from fusewise.config.signal import Signal
from fusewise.model.choices import AMBIGUOUS, DEAD, MISSING, OK, SILENT, UNLIKE, WRONG_UNIT
from fusewise.model.manifest import Manifest

ENOUGH = 0.8  # of a window's samples; with fewer, a sensor is missing
START_UP = 50  # windows in which a sensor of the wrong size is taken to be in the wrong unit


class Standing(NamedTuple):
    conditions: tuple[str, ...]
    faulty: tuple[bool, ...]  # sure enough to tell people

    @property
    def degraded(self) -> bool:
        return self.conditions.count(OK) < len(self.conditions)

    @property
    def puzzled(self) -> bool:
        """It is not yet clear whether a sensor has changed, or what it is sensing."""
        return any(each in AMBIGUOUS and not sure for each, sure in zip(*self, strict=True))


class Vigil:
    def __init__(self, signal: Signal, manifest: Manifest, hop_s: float, pace: float) -> None:
        self._pace = pace
        self._watches = [Watch(habit.tolerances, pace) for habit in manifest.habits]
        self._flatness = Flatness(signal, manifest.habits, hop_s)
        self._slices = signal.slices
        self._seen = 0.0
        self._units: dict[int, str] = {}
        self.healthy = Standing((OK,) * len(self._watches), (False,) * len(self._watches))
        self.retune(manifest)

    def retune(self, manifest: Manifest) -> None:
        """Judge by another bundle from now on. The sensors are the same, so the evidence so far stands."""
        self._manifest, self._flatness.habits = manifest, manifest.habits
        self._well = [float(condition == OK) for condition in manifest.conditions]
        for watch, habit in zip(self._watches, manifest.habits, strict=True):
            watch.retune(habit.tolerances)

    def follow(self, windows: Windows, odds: Array) -> Iterator[Standing]:
        rows = zip(odds.tolist(), windows.present.tolist(), self._flatness.judge(windows.values), strict=True)
        for index, (all_odds, present, flat) in enumerate(rows):
            self._seen += self._pace
            well = True
            for watch, its_odds, share, verdict in zip(self._watches, all_odds, present, flat, strict=True):
                if share < ENOUGH:
                    verdict = MISSING if share else SILENT
                elif verdict == RESTING:  # which training may never have shown the health graph
                    its_odds, verdict = self._well, None
                watch.step(its_odds, verdict)
                well = well and watch.condition == OK
            yield self.healthy if well and not self._units else self._standing(windows.values[index])

    def warnings(self) -> list[str]:
        sensors = self._manifest.sensors
        return [
            f"{sensors[index].name} seems to send {unit}, but the config and the bundle say "
            f"{sensors[index].unit}; make the board send that, or change the unit and train again"
            for index, unit in self._units.items()
        ]

    def _standing(self, window: Array) -> Standing:
        for index, watch in enumerate(self._watches):
            if watch.condition == OK or watch.condition in DEAD:
                self._units.pop(index, None)
            elif self._seen <= START_UP and (unit := self._other_unit(index, window[self._slices[index]])):
                self._units[index] = unit
        watches = list(enumerate(self._watches))
        if sum(watch.condition == UNLIKE for watch in self._watches) > max(1, len(watches) / 2):
            for watch in self._watches:  # most sensors do not break at once: this is something new
                watch.age = 0
        return Standing(
            tuple(WRONG_UNIT if index in self._units else watch.condition for index, watch in watches),
            tuple(watch.faulty or index in self._units for index, watch in watches),
        )

    def _other_unit(self, index: int, values: Array) -> str | None:
        """The unit, if any, in which a window of an impossible size would be of an ordinary one."""
        sensor, (least, most) = self._manifest.sensors[index], self._manifest.habits[index].size
        size, known = float(sizes(values)), sensor.traits.units
        if least / 3 <= size <= most * 3 or units.canonical(sensor.unit) not in known:
            return None
        factors = {
            unit: units.factor(unit, sensor.unit) for unit in known if units.same_quantity(unit, sensor.unit)
        }
        fitting = [unit for unit, factor in factors.items() if least * 0.9 <= size * factor <= most * 1.1]
        return max(fitting, key=factors.__getitem__, default=None)
