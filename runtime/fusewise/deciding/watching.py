"""Deciding with a bundle of normal operation."""

from collections.abc import Iterator

import numpy as np

from fusewise.adaptation.debounce import STARTING, Answer
from fusewise.adaptation.health import HealthMonitor, HealthState
from fusewise.adaptation.mounting import AS_BEFORE
from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.deciding.reporter import Reporter
from fusewise.messages import ANOMALY, NORMAL, UNKNOWN, Anomaly, AnomalyEnded, Change, Health, Message
from fusewise.model.choices import OK, SILENT, choose
from fusewise.model.manifest import DROP
from fusewise.model.model import Model, extract
from fusewise.normal.alarm import Alarm
from fusewise.normal.chart import Chart
from fusewise.normal.impossible import screen
from fusewise.normal.modes import Modes, TaughtModes
from fusewise.normal.naming import changes

STEEPNESS = 8  # of the confidence, about the threshold


class Watcher:
    """An alarm ends only when the sensors that raised it read normal again: no fault or outage ends one."""

    turns: list[Array] = []  # noqa: RUF012  (it turns no board back)

    def __init__(self, config: Config, model: Model, monitor: HealthMonitor, reporter: Reporter) -> None:
        assert model.manifest.normal
        self._config, self._model, self._monitor, self._reporter = config, model, monitor, reporter
        self._record, self.learning = model.manifest.normal, False
        self._owners = config.signal.owners[[each.channel for each in self._record.features]]
        self._alarm = Alarm(config, self._record.smoothing_s, on=reporter.debouncer.answer[0] == ANOMALY)
        self._chart = Chart(self._record, Modes.of(self._record), config.new_s)
        self._changes: list[Change] = []

    def restore(self, turns: Array) -> None:
        """There are none."""

    def teach(self, taught: TaughtModes | None, fresh: bool, now: float) -> list[Message]:
        """A `fresh` lesson says that the present signal is normal, so the evidence against it goes."""
        self._chart.modes = taught.modes if taught else Modes.of(self._record)
        if not (fresh and self._alarm.on):
            return []
        self._chart.forget(np.ones(len(self._owners), bool))
        self._alarm.clear()
        self._reporter.debouncer.force((NORMAL, None))
        return list(self._alarm_changed(now, 0.0))

    def decide(self, windows: Windows, pinned: str | None) -> Iterator[Message]:
        model, reporter = self._model, self._reporter
        faults, stalling, flat = screen(self._record, self._config.signal, windows.values)
        states = self._monitor.follow(windows, faults, [AS_BEFORE] * len(faults))
        features, wanted = (
            extract(model.graphs["features"], windows),
            model.pinnable.get(pinned or "", model.default),
        )
        for row, (state, now) in enumerate(zip(states, windows.times.tolist(), strict=True)):
            conditions = [
                own if weight else SILENT
                for own, weight in zip(state.conditions, wanted.weights, strict=True)
            ]
            choice = choose(wanted.architecture, DROP, conditions, model.sensors)
            yield from reporter.announce(state, (choice or model.default).name, now, "reload")
            sound = np.equal(conditions, OK)
            if not self._alarm.on:  # what led up to a fault was the sensor's doing
                self._chart.forget(~sound[self._owners])
            read = (sound & ~stalling[row] & (faults[row, :, 0] > 0))[self._owners]
            score = self._chart.step(features[row], read, flat[row]) * self._config.anomaly.sensitivity
            yield from self._answer(now, round(score / self._record.threshold, 3), state, bool(choice))

    def pause(self, answer: Answer) -> None:
        keep = self._alarm.on or (answer[1] == "idle" and self._reporter.debouncer.answer[0] == NORMAL)
        if not keep:
            self._reporter.debouncer.force(answer)

    def annotate(self, health: Health) -> None:
        health.changes = self._changes

    def _answer(self, now: float, score: float, health: HealthState, watched: bool) -> Iterator[Message]:
        reporter, alarm = self._reporter, self._alarm
        odds = min(score, 100.0) ** STEEPNESS
        reporter.latest = [NORMAL, ANOMALY], [1 / (1 + odds), odds / (1 + odds)] if watched else [0.5, 0.5]
        label, confidence = ANOMALY if score > 1 else NORMAL, round(max(reporter.latest[1]), 4)
        yield reporter.decision(now, label, confidence, score, health.degraded)
        was_on = alarm.on
        if self.learning:
            alarm.clear()
        elif watched:
            alarm.step(score)
        if alarm.on:
            self._changes = changes(self._config, self._record, *self._chart.deviations()) or self._changes
        if alarm.on != was_on:
            yield from self._alarm_changed(now, score)
        if self.learning or not (watched or alarm.on):
            reporter.debouncer.force((UNKNOWN, "learning" if self.learning else "no_healthy_sensor"))
        else:
            answer = (ANOMALY, None) if alarm.on else (NORMAL, None) if alarm.settled else STARTING
            reporter.debouncer.step(answer, self._config.hop_s)
        yield from reporter.restate(now)

    def _alarm_changed(self, now: float, score: float) -> Iterator[Message]:
        head, self._changes = self._reporter.head(now), self._changes if self._alarm.on else []
        yield Anomaly(*head, score, self._changes) if self._alarm.on else AnomalyEnded(*head)
        yield self._reporter.health(now)
