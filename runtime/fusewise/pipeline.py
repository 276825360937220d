"""Bytes in, messages out. `run`, `replay`, the demo and the training report all drive this."""

from collections.abc import Callable, Iterator
from itertools import groupby

import numpy as np

from fusewise.adaptation.answering import judge
from fusewise.adaptation.debounce import Answer, Debouncer
from fusewise.adaptation.doubt import NOVEL, Doubt
from fusewise.adaptation.filtering import StateFilter
from fusewise.adaptation.health import HealthMonitor, HealthState
from fusewise.adaptation.mounting import Mountings
from fusewise.adaptation.orientation import IDENTITY, describe
from fusewise.adaptation.planning import Plan, Planner
from fusewise.adaptation.status import SensorStatus
from fusewise.adaptation.taught import TaughtModel
from fusewise.base.samples import Array, Block, Outage, Windows
from fusewise.config import Config
from fusewise.ingest.frontend import FrontEnd
from fusewise.messages import (
    UNKNOWN,
    Decision,
    Drift,
    DriftEnded,
    Health,
    Info,
    Message,
    Mounting,
    NoData,
    Remounted,
    SensorFault,
    SensorRecovered,
    State,
    StateChanged,
    Swap,
)
from fusewise.model.choices import OK, SOUND, Choice
from fusewise.model.model import Model, Readings
from fusewise.windows.history import History
from fusewise.windows.triggers import make_windower
from fusewise.windows.windower import Cuts


class Pipeline:
    """`wall` turns the times that are passed in into the times that messages carry. At most `batch`
    windows are worked on at once. A `history` is given the raw signal."""

    def __init__(
        self,
        config: Config,
        model: Model,
        boot: str = "replay",
        wall: Callable[[float], float] = float,
        batch: int = 256,
        history: History | None = None,
    ) -> None:
        self.config, self.boot, self._wall, self._batch = config, boot, wall, batch
        self.front_end = FrontEnd(config, make_windower(config, history))
        self.seq = 0
        # Time is counted in hops, so that no clock can change a decision. A triggered window stands alone.
        self._sliding = bool(config.window) and not config.trigger
        self._hop_s = config.hop_samples / config.signal.rate_hz
        self._hop_fraction = min(1, config.hop_samples / config.window_samples)
        usual_s = self._hop_s / self._hop_fraction + self._hop_s if self._sliding else self._hop_s
        self._debouncer = Debouncer(config.state, usual_s)
        self._pinned: str | None = None
        self.model, self.classes = model, model.classes
        self.taught: TaughtModel | None = None
        self._filter = self._new_filter()
        self._monitor = HealthMonitor(config.signal, model.manifest, self._hop_s, self._hop_fraction)
        self._start_adapting()
        self._drifting = False  # as published
        self._status = SensorStatus(len(model.sensors))
        self._architecture = model.default.name
        self._cause: str | None = None  # the reason for the next swap, if not a sensor's condition
        self._latest: tuple[list[str], list[float]] = [], []  # the latest window's classes and probabilities
        self._published = self._debouncer.answer, False  # the answer in the last `State`, and its `degraded`

    def replace(self, model: Model, taught: TaughtModel | None = None) -> None:
        """Use another model from the next window on. What is known about the sensors still holds."""
        self._cause, new = "reload", model.digest != self.model.digest
        if new:
            self.model = model
            self._start_adapting()
        self._monitor.reconfigure(model.manifest)
        self.teach(taught, mounted=new)
        if self._pinned not in model.pinnable:
            self._pinned = None

    def teach(self, taught: TaughtModel | None, mounted: bool = False, now: float = 0.0) -> list[Message]:
        """Answer with these lessons from the next window on, or with none.

        `mounted` says that the boards sit as they did in the latest lesson.
        """
        self.taught, self.classes = taught, (taught or self.model).classes
        self._debouncer.keep_to(self.classes)
        self._filter = self._new_filter()
        self._filter.reset(self._debouncer.answer[0])
        if not taught:
            return []
        if taught.complete:  # so whatever had drifted has been learnt
            self._doubt = Doubt(self._hop_fraction, self.config.signal.is_array)
        settled = []
        for board, monitor in enumerate(self.mounting.monitors if mounted else ()):
            if not np.array_equal(turn := taught.turns[board, -1], monitor.settled.guess):
                monitor.restore(IDENTITY if np.array_equal(turn, IDENTITY) else turn)
                settled.append((board, describe(turn)))
        return list(self._remounted(Mountings(settled=tuple(settled)), now))

    def pin(self, name: str | None) -> None:
        """Fix the architecture, whatever the sensors do; None lets it adapt again."""
        if name is not None:
            self.model.named(name)
        if name != self._pinned:
            self._pinned, self._cause = name, "pinned" if name else "unpinned"
            self._planner.choose_afresh()

    def restore(self, turns: Array) -> None:
        """Start from the `mounting.turns` of an earlier run. ValueError if they are no such thing."""
        self.mounting.restore(turns)
        for board, turn in enumerate(self.mounting.turns):
            self._mounted(board, describe(turn))

    def feed(self, source: int, chunk: bytes, now: float) -> list[Message]:
        return self._handle(self.front_end.feed(source, chunk, now))

    def push(self, block: Block) -> list[Message]:
        return self._handle(self.front_end.push(block))

    def tick(self, now: float) -> list[Message]:
        self._status.start(now)
        return self._handle(self.front_end.tick(now)) + self.restate(now)

    def close(self, source: int, now: float) -> list[Message]:
        """A source's port has gone, or could not be opened. `front_end.reset` says that it is back."""
        return self._handle(self.front_end.close(source, now))

    def decide(self, windows: Windows) -> list[Message]:
        """One decision for each window, in order, each after the events that led to it."""
        messages: list[Message] = []
        for batch in windows.split(1 if self.taught else self._batch):
            (readings, plans), at = self._planner.plan(batch, self._pinned, self.taught), 0
            for plan, run in groupby(plans):
                rows = slice(at, at := at + len(list(run)))
                times = batch.times[rows].tolist()
                messages += self._remounted(plan.mounting, times[0])
                messages += self._announce(plan.health, plan.choice, times[0])
                messages += self._answer(plan, Readings(*(part[rows] for part in readings)), times)
        return messages

    def info(self) -> Info:
        model, mqtt = self.model, self.config.mqtt
        taught = list(dict.fromkeys(each.label for each in self.taught.examples)) if self.taught else []
        requests = list[str](mqtt.requests if mqtt else ())
        return Info(
            self.boot, model.digest, self.classes, list(model.pinnable), model.sensors, taught, requests
        )

    def health(self, now: float) -> Health:
        sensors, status = self.model.sensors, self._status
        status.start(now)
        return Health(
            time=self._stamp(now),
            architecture=self._pinned or self._architecture,
            pinned=self._pinned is not None,
            sensors=dict(zip(sensors, status.current.conditions, strict=True)),
            rate_hz=self.front_end.rates(),
            bad_lines=self.front_end.bad_lines,
            warnings=self.front_end.warnings() + self._monitor.warnings(),
            boot=self.boot,
            since=dict(zip(sensors, map(self._stamp, status.since), strict=True)),
            drift=round(self._doubt.drift.score, 2),
            drifting=self._drifting,
            mounting=dict(self._mountings),
        )

    def state(self, now: float) -> State:
        state, reason = self._debouncer.answer
        confidence = 0.0 if state == UNKNOWN else round(dict(zip(*self._latest, strict=True))[state], 4)
        return State(self._stamp(now), state, reason, confidence, self._status.current.degraded)

    def restate(self, now: float) -> list[Message]:
        """The state, if it differs from the last one published."""
        before, self._published = self._published, (self._debouncer.answer, self._status.current.degraded)
        if self._published == before:
            return []
        state, previous = self.state(now), before[0][0]
        if state.state == previous:
            return [state]
        return [StateChanged(self.boot, self.seq, state.time, previous, state.state, state.reason), state]

    def _handle(self, cuts: Cuts) -> list[Message]:
        messages: list[Message] = []
        for cut in cuts:
            if isinstance(cut, Windows):
                messages += self.decide(cut)
            elif isinstance(cut, Outage):
                self._status.outage = [cut.conditions[self.config.source_of(s)] for s in self.config.sensors]
                messages += [*self._sensor_events(cut.time), self.health(cut.time), *self.restate(cut.time)]
            else:
                if cut.reason == "no_data":
                    messages.append(NoData(self.boot, self.seq, self._stamp(cut.time)))
                self._force((UNKNOWN, cut.reason))
                messages += self.restate(cut.time)
        return messages

    def _mounted(self, board: int, found: Mounting) -> None:
        for sensor in (self.model.sensors[index] for index in self.mounting.boards[board].sensors):
            self._mountings.pop(sensor, None)
            if found.angle or found.mirrored:
                self._mountings[sensor] = found

    def _remounted(self, mounting: Mountings, now: float) -> Iterator[Message]:
        if mounting.settled and self.taught:
            self.taught.reframe(self.mounting.turns)
        for board, found in mounting.settled:
            sensors = [self.model.sensors[index] for index in self.mounting.boards[board].sensors]
            self._mounted(board, found)
            yield Remounted(self.boot, self.seq, self._stamp(now), sensors, found.angle, found.mirrored)
            yield self.health(now)

    def _announce(self, observed: HealthState, choice: Choice | None, now: float) -> Iterator[Message]:
        self._status.start(now)
        before, previous, cause = self._status.observed, self._architecture, self._cause
        self._status.observed, self._cause = observed, None
        self._architecture = (choice or self.model.default).name
        if observed == before and self._architecture == previous:
            return
        yield from self._sensor_events(now)
        if self._architecture != previous:
            changes = (
                f"{sensor} recovered" if condition == OK else f"{sensor}: {condition}"
                for sensor, was, condition in zip(self.model.sensors, before[0], observed[0], strict=True)
                if condition != was
            )
            reason = cause or ", ".join(changes) or "signature changed"
            yield Swap(self.boot, self.seq, self._stamp(now), previous, self._architecture, reason)
        yield self.health(now)

    def _sensor_events(self, now: float) -> Iterator[Message]:
        """For each sensor, faults and recoveries strictly alternate."""
        for index, faulty in self._status.update(now):
            head = self.boot, self.seq, self._stamp(now), self.model.sensors[index]
            yield (
                SensorFault(*head, self._status.current.conditions[index])
                if faulty
                else SensorRecovered(*head)
            )

    def _answer(self, plan: Plan, readings: Readings, times: list[float]) -> Iterator[Message]:
        model, health, choice = self.model, self._status.current, plan.choice
        conditions, degraded = health.with_repairs(plan.repaired), health.degraded
        ambiguous = plan.mounting.doubtful or (degraded and health.ambiguous and not plan.as_taught)
        none_healthy = choice is None or not any(condition in SOUND for condition in conditions)
        forced = NOVEL if ambiguous else "no_healthy_sensor" if none_healthy else None
        choice = choice or model.default
        present = model.present(conditions) if self._pinned in (None, model.default.name) else None
        verdicts = judge(model, self.taught, choice, present, readings, conditions)
        for now, (row, at_end, index, new, seen) in zip(times, verdicts, strict=True):
            if none_healthy:
                row = at_end = [1 / len(self.classes)] * len(self.classes)
            withheld = forced or self._doubt.step(index, new, seen)
            if self._doubt.drift.drifting != self._drifting:
                yield from self._drift_changed(now)
            label, confidence = self.classes[index], round(row[index], 4)
            answer: Answer = (label, "background" if label == UNKNOWN else None)
            if withheld or confidence < self.config.state.min_confidence:
                answer = (UNKNOWN, withheld or "unsure")
            new = new or bool(forced)
            yield Decision(
                self.boot, self.seq, self._stamp(now), label, confidence, choice.name, new, degraded
            )
            self.seq += 1
            if none_healthy and all(health.faulty):  # no sensor supports the state: skip the hold
                self._force(answer)
            else:
                filtered = self._filter.step(at_end, withheld, present is not None or none_healthy)
                as_it_is = not self._sliding or self._debouncer.rules(answer[0])
                self._debouncer.step(answer if as_it_is else filtered, self._hop_s)
            self._latest = self.classes, at_end
            yield from self.restate(now)

    def _drift_changed(self, now: float) -> Iterator[Message]:
        self._drifting, head = self._doubt.drift.drifting, (self.boot, self.seq, self._stamp(now))
        yield Drift(*head, round(self._doubt.drift.score, 2)) if self._drifting else DriftEnded(*head)
        yield self.health(now)

    def _start_adapting(self) -> None:
        """Forget all that refers to another training."""
        signal, share = self.config.signal, self._hop_fraction
        self._planner = Planner(self.model, signal, self._monitor, share)
        self._doubt = Doubt(share, signal.is_array)
        self.mounting = self._planner.mounting
        self._mountings: dict[str, Mounting] = {}  # as published

    def _new_filter(self) -> StateFilter:
        window_s, least = self.config.signal.window_s or self._hop_s, self.config.state.min_confidence
        return StateFilter(self.classes, self.model.manifest.dwell_s, self._hop_s, window_s, least)

    def _force(self, answer: Answer) -> None:
        self._debouncer.force(answer)
        self._filter.reset()

    def _stamp(self, now: float) -> float:
        return round(float(self._wall(now)), 3)  # the JSON encoder refuses numpy's floats
