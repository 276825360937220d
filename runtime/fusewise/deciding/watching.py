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
from fusewise.normal.alarm import ENDS_BELOW, Alarm
from fusewise.normal.chart import Chart, window_limit
from fusewise.normal.impossible import screen
from fusewise.normal.losses import Losses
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
        # A standing alarm passes to a new bundle, and waits there for the sensors that it names.
        self._changes: list[Change] = reporter.health(0.0).changes if reporter.seq else []
        self._awaited = np.isin(model.sensors, [each.sensor for each in self._changes])
        self._alarm = Alarm(config, self._record, on=bool(self._changes))
        self._losses = Losses(config, self._record)
        self._chart = Chart(
            self._record, Modes.of(self._record), config.new_s, window_limit(config, self._record)
        )

    def restore(self, turns: Array) -> None:
        """There are none."""

    def teach(self, taught: TaughtModes | None, fresh: bool, now: float) -> list[Message]:
        """A `fresh` lesson ends the alarm at once, if it explains the latest windows."""
        self._chart.modes = taught.modes if taught else Modes.of(self._record)
        if fresh:
            self._chart.reconsider()
        if not (fresh and self._alarm.on) or self._score() > 1:
            return []
        self._alarm.clear()
        self._reporter.debouncer.force((NORMAL, None))
        return list(self._alarm_changed(now, 0.0))

    def decide(self, windows: Windows, pinned: str | None) -> Iterator[Message]:
        model, reporter = self._model, self._reporter
        faults, stalling, flat = screen(self._record, self._config.signal, windows.values)
        windows, lossy = self._losses.follow(windows)
        states = self._monitor.follow(windows, faults, [AS_BEFORE] * len(faults))
        features = extract(model.graphs["features"], windows)
        wanted = model.pinnable.get(pinned or "", model.default)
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
            read = sound & ~stalling[row] & ~lossy[row] & (faults[row, :, 0] > 0)
            self._awaited &= ~read & self._alarm.on
            self._chart.step(features[row], read[self._owners], flat[row])
            yield from self._answer(now, self._score(), state, bool(choice))

    def pause(self, answer: Answer) -> None:
        debouncer = self._reporter.debouncer
        if self._alarm.on:
            keep = debouncer.answer[0] == ANOMALY or answer[1] == "idle"  # a hold may still be running
        else:
            keep = debouncer.answer[0] == NORMAL and answer[1] == "idle"
        if not keep:
            debouncer.force(answer)

    def annotate(self, health: Health) -> None:
        health.changes = self._changes

    def _score(self) -> float:
        return round(self._chart.score * self._config.anomaly.sensitivity / self._record.threshold, 3)

    def _answer(self, now: float, score: float, health: HealthState, watched: bool) -> Iterator[Message]:
        reporter, alarm = self._reporter, self._alarm
        odds = min(score, 100.0) ** STEEPNESS
        reporter.latest = [NORMAL, ANOMALY], [1 / (1 + odds), odds / (1 + odds)] if watched else [0.5, 0.5]
        label, confidence = ANOMALY if score > 1 else NORMAL, round(max(reporter.latest[1]), 4)
        yield reporter.decision(now, label, confidence, score, health.degraded)
        was_on = alarm.on
        if self.learning:
            alarm.clear()
        elif watched and not self._awaited.any():
            alarm.step(score)
        if alarm.on and not self._awaited.any() and (score > ENDS_BELOW or not self._changes):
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
