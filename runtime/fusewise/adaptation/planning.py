"""For each window: turn it back, judge each sensor, repair what can be, and choose how to answer."""

from typing import NamedTuple

import numpy as np

from fusewise.adaptation.health import HealthMonitor, HealthState
from fusewise.adaptation.mounting import AS_BEFORE, MountingMonitor, Mountings
from fusewise.adaptation.repair import Repairer
from fusewise.adaptation.swapping import Swapper
from fusewise.adaptation.taught import TaughtModel, turned
from fusewise.base.samples import Windows
from fusewise.config.signal import Signal
from fusewise.model.choices import DEAD, SOUND, UPRIGHT, Choice
from fusewise.model.model import Model, Readings


class Plan(NamedTuple):
    health: HealthState
    mounting: Mountings
    choice: Choice | None  # None when nothing can work
    repaired: tuple[int, ...]  # sensors
    as_taught: bool  # a lesson explains whatever is odd about it


class Planner:
    """Its turns, repairs and choices refer to one training. What `monitor` knows outlasts that."""

    def __init__(self, model: Model, signal: Signal, monitor: HealthMonitor, hop_fraction: float) -> None:
        self._model, self._signal, self._monitor = model, signal, monitor
        self._health = monitor.healthy  # of the latest window
        self.just_taught = False  # and no window like a lesson has come since
        self.mounting = MountingMonitor(signal, model.manifest.boards, model.graphs, hop_fraction)
        self._repairer, self._swapper = Repairer(model, signal, hop_fraction), Swapper(model)

    def plan(
        self, windows: Windows, pinned: str | None, taught: TaughtModel | None
    ) -> tuple[Readings, list[Plan]]:
        """With a `taught` model there must be only one window."""
        model = self._model
        windows, readings, mountings, as_taught = self._read(windows, taught)
        if as_taught and self.just_taught:  # what looked like a fault until now has been explained
            self._monitor.clear(np.flatnonzero(readings.fault_probabilities[0, :, 0] > 0.5).tolist())
            self.just_taught = False
        states = list(self._monitor.follow(windows, readings.fault_probabilities, mountings))
        self._health = states[-1]
        if pinned:
            pairs = zip(states, mountings, strict=True)
            return readings, [Plan(*each, model.pinnable[pinned], (), as_taught) for each in pairs]
        windows, repairs = self._repairer.follow(windows, states)
        if rows := [row for row, sensors in enumerate(repairs) if sensors]:
            for part, again in zip(readings, model.read(windows.rows(np.array(rows))), strict=True):
                part[rows] = again
        plans = []
        for row, (health, mounting, repaired) in enumerate(zip(states, mountings, repairs, strict=True)):
            choice = self._swapper.step(readings, row, health.with_repairs(repaired))
            if mounting.still and choice == model.default:  # a turn can make any posture of a still board
                choice = model.pinnable.get(UPRIGHT, choice)
            if choice and repaired:
                who = "+".join(model.sensors[sensor] for sensor in repaired)
                choice = choice._replace(name=f"{choice.name}-with-repaired-{who}")
            plans.append(Plan(health, mounting, choice, repaired, as_taught))
        return readings, plans

    def choose_afresh(self) -> None:
        self._swapper = Swapper(self._model)

    def _read(
        self, windows: Windows, taught: TaughtModel | None
    ) -> tuple[Windows, Readings, list[Mountings], bool]:
        """A window like those that were taught is no sign of a remounting, however odd training finds it."""
        if taught:
            settled = turned(self._model, self._signal, windows, self.mounting.turns)
            readings, conditions = self._model.read(settled), self._health.conditions
            alive, sound = tuple(c not in DEAD for c in conditions), tuple(c in SOUND for c in conditions)
            for trusted in dict.fromkeys([alive, sound]):
                if taught.excuse(settled, readings, trusted):
                    for monitor in self.mounting.monitors:
                        monitor.confirm()
                    return settled, readings, [AS_BEFORE], trusted == alive
        windows, mountings = self.mounting.follow(windows)
        if not (taught and np.array_equal(windows.values, settled.values)):
            readings = self._model.read(windows)
        return windows, readings, mountings, False
