"""For each window: turn it back, judge each sensor, repair what can be, and choose how to answer."""

from typing import NamedTuple

import numpy as np

from fusewise.adaptation.health import HealthMonitor, HealthState
from fusewise.adaptation.mounting import MountingMonitor, Mountings
from fusewise.adaptation.repair import Repairer
from fusewise.adaptation.swapping import Swapper
from fusewise.base.samples import Windows
from fusewise.config.signal import Signal
from fusewise.model.choices import UPRIGHT, Choice
from fusewise.model.model import Model, Readings


class Plan(NamedTuple):
    health: HealthState
    mounting: Mountings
    choice: Choice | None  # None when nothing can work
    repaired: tuple[int, ...]  # sensors


class Planner:
    """Its turns, repairs and choices refer to one training. What `monitor` knows outlasts that."""

    def __init__(self, model: Model, signal: Signal, monitor: HealthMonitor, hop_fraction: float) -> None:
        self._model, self._monitor = model, monitor
        self.mounting = MountingMonitor(signal, model.manifest.boards, model.graphs, hop_fraction)
        self._repairer, self._swapper = Repairer(model, signal, hop_fraction), Swapper(model)

    def plan(self, windows: Windows, pinned: str | None) -> tuple[Readings, list[Plan]]:
        model = self._model
        windows, mountings = self.mounting.follow(windows)
        readings = model.read(windows)
        states = list(self._monitor.follow(windows, readings.fault_probabilities, mountings))
        if pinned:
            return readings, [
                Plan(*each, model.pinnable[pinned], ()) for each in zip(states, mountings, strict=True)
            ]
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
            plans.append(Plan(health, mounting, choice, repaired))
        return readings, plans

    def choose_afresh(self) -> None:
        self._swapper = Swapper(self._model)
