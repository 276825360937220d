"""Deciding with a bundle of classes."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from fusewise.adaptation.answering import judge
from fusewise.adaptation.debounce import Answer
from fusewise.adaptation.doubt import NOVEL, Doubt
from fusewise.adaptation.filtering import StateFilter
from fusewise.adaptation.health import HealthMonitor
from fusewise.adaptation.orientation import IDENTITY, describe
from fusewise.adaptation.planning import Plan, Planner
from fusewise.adaptation.taught import TaughtModel
from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.deciding.reporter import Reporter
from fusewise.messages import UNKNOWN, Drift, DriftEnded, Health, Message, Mounting, Remounted
from fusewise.model.choices import SOUND
from fusewise.model.model import Model, Readings

JUST_NOVEL = 1.001  # the least anomaly of a window that cannot be judged


class Classifier:
    """All that it knows refers to one training. `drifting` is what was last published."""

    def __init__(
        self, config: Config, model: Model, monitor: HealthMonitor, reporter: Reporter, drifting: bool
    ) -> None:
        self._config, self._model, self._reporter = config, model, reporter
        self._planner = Planner(model, config.signal, monitor, config.hop_fraction)
        self._doubt, self._drifting = Doubt(config.hop_fraction, config.signal.is_array), drifting
        self._mounting = self._planner.mounting
        self._mountings: dict[str, Mounting] = {}  # as published
        self._pinned: str | None = None
        self._still = False  # whether a still posture chose the architecture of the latest window
        self.teach(None, False, 0.0)

    @property
    def turns(self) -> list[Array]:
        return self._mounting.turns

    def restore(self, turns: Array) -> None:
        self._mounting.restore(turns)
        for board, turn in enumerate(self.turns):
            self._mounted(board, describe(turn))

    def teach(self, taught: TaughtModel | None, fresh: bool, now: float) -> list[Message]:
        """After a `fresh` lesson, the boards are taken to sit as they did in it."""
        config, debouncer = self._config, self._reporter.debouncer
        self._taught, self._classes = taught, (taught or self._model).classes
        window_s, least = config.signal.window_s or config.hop_s, config.state.min_confidence
        self._filter = StateFilter(self._classes, self._model.manifest.dwell_s, config.hop_s, window_s, least)
        self._filter.reset(debouncer.answer[0])
        if not (taught and fresh):
            return []
        self._planner.just_taught = True
        if taught.complete:  # so whatever had drifted has been learnt
            self._doubt = Doubt(config.hop_fraction, config.signal.is_array)
        settled = []
        for board, monitor in enumerate(self._mounting.monitors):
            if not np.array_equal(turn := taught.turns[board, -1], monitor.settled.guess):
                monitor.restore(IDENTITY if np.array_equal(turn, IDENTITY) else turn)
                settled.append((board, describe(turn)))
        return list(self._remounted(tuple(settled), now))

    def decide(self, windows: Windows, pinned: str | None) -> Iterator[Message]:
        if pinned != self._pinned:
            self._pinned = pinned
            self._planner.choose_afresh()
        for batch in windows.split(1) if self._taught else [windows]:
            (readings, plans), at = self._planner.plan(batch, pinned, self._taught), 0
            for plan, run in groupby(plans):
                rows = slice(at, at := at + len(list(run)))
                times, was_still, self._still = batch.times[rows].tolist(), self._still, plan.mounting.still
                why = "signature changed" if self._still == was_still else "posture changed"
                yield from self._remounted(plan.mounting.settled, times[0])
                name = (plan.choice or self._model.default).name
                yield from self._reporter.announce(plan.health, name, times[0], why)
                yield from self._answer(plan, Readings(*(part[rows] for part in readings)), times)

    def pause(self, answer: Answer) -> None:
        """No window supports the state, so no hold applies."""
        self._reporter.debouncer.force(answer)
        self._filter.reset()

    def annotate(self, health: Health) -> None:
        health.drift, health.drifting = round(self._doubt.drift.score, 2), self._drifting
        health.mounting = dict(self._mountings)

    def _mounted(self, board: int, found: Mounting) -> None:
        for sensor in (self._model.sensors[index] for index in self._mounting.boards[board].sensors):
            self._mountings.pop(sensor, None)
            if found.angle or found.mirrored:
                self._mountings[sensor] = found

    def _remounted(self, settled: tuple[tuple[int, Mounting], ...], now: float) -> Iterator[Message]:
        if settled and self._taught:
            self._taught.reframe(self.turns)
        for board, found in settled:
            sensors = [self._model.sensors[index] for index in self._mounting.boards[board].sensors]
            self._mounted(board, found)
            yield Remounted(*self._reporter.head(now), sensors, found.angle, found.mirrored)
            yield self._reporter.health(now)

    def _answer(self, plan: Plan, readings: Readings, times: list[float]) -> Iterator[Message]:
        config, model, reporter, choice = self._config, self._model, self._reporter, plan.choice
        health, debouncer = reporter.status.current, reporter.debouncer
        conditions, degraded = health.with_repairs(plan.repaired), health.degraded
        ambiguous = plan.mounting.doubtful or (degraded and health.ambiguous and not plan.as_taught)
        none_healthy = choice is None or not any(condition in SOUND for condition in conditions)
        forced = NOVEL if ambiguous else "no_healthy_sensor" if none_healthy else None
        present = model.present(conditions) if self._pinned in (None, model.default.name) else None
        verdicts = judge(model, self._taught, choice or model.default, present, readings, conditions)
        for now, (row, at_end, index, anomaly, seen) in zip(times, verdicts, strict=True):
            if none_healthy:
                row = at_end = [1 / len(self._classes)] * len(self._classes)
            anomaly = max(round(anomaly * config.anomaly.sensitivity, 3), JUST_NOVEL if forced else 0.0)
            withheld = forced or self._doubt.step(index, anomaly > 1, seen)
            if self._doubt.drift.drifting != self._drifting:
                yield from self._drift_changed(now)
            label, confidence = self._classes[index], round(row[index], 4)
            answer: Answer = (label, "background" if label == UNKNOWN else None)
            if withheld or confidence < config.state.min_confidence:
                answer = (UNKNOWN, withheld or "unsure")
            yield reporter.decision(now, label, confidence, anomaly, degraded)
            if none_healthy and all(health.faulty):
                self.pause(answer)
            else:
                filtered = self._filter.step(at_end, withheld, present is not None or none_healthy)
                as_it_is = not config.sliding or debouncer.rules(answer[0])
                debouncer.step(answer if as_it_is else filtered, config.hop_s)
            reporter.latest = self._classes, at_end
            yield from reporter.restate(now)

    def _drift_changed(self, now: float) -> Iterator[Message]:
        self._drifting, head = self._doubt.drift.drifting, self._reporter.head(now)
        yield Drift(*head, round(self._doubt.drift.score, 2)) if self._drifting else DriftEnded(*head)
        yield self._reporter.health(now)
