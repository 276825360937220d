"""Bytes in, messages out. `run`, `replay`, the demo and the training report all drive this."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from fusewise.adaptation.debounce import Answer, Debouncer
from fusewise.adaptation.health import Standing, Vigil
from fusewise.adaptation.swapping import Swapper
from fusewise.config import Config
from fusewise.intake import Intake
from fusewise.messages import (
    UNKNOWN,
    Decision,
    Health,
    Info,
    Message,
    NoData,
    SensorFault,
    SensorRecovered,
    State,
    StateChanged,
    Swap,
)
from fusewise.model.choices import DEAD, OK, Choice
from fusewise.model.model import Model, Readings
from fusewise.samples import Block, Pause, Windows


class Pipeline:
    """`wall` turns the times that are passed in into the times that messages carry. At most `batch`
    windows are worked on at once."""

    def __init__(
        self,
        config: Config,
        model: Model,
        boot: str = "replay",
        wall: Callable[[float], float] = float,
        batch: int = 256,
    ) -> None:
        self.config, self.boot, self._wall, self._batch = config, boot, wall, batch
        self.intake = Intake(config)
        self.seq = 0
        # Time is counted in hops, so that no clock can change a decision. A triggered window stands alone.
        sliding = bool(config.window) and not config.trigger
        self._hop_s = config.hop_samples / (config.rate_hz or 1)
        self._pace = min(1, config.hop_samples / config.window_samples)
        usual_s = self._hop_s / self._pace + self._hop_s if sliding else self._hop_s
        self._debouncer = Debouncer(config.state, usual_s)
        self._pinned: str | None = None
        self.replace(model)
        self._standing, self._architecture = self._vigil.healthy, model.default.name
        self._cause: str | None = None

    def replace(self, model: Model) -> None:
        """Use another model from the next window on."""
        self.model, self._cause = model, "reload"
        self._vigil = Vigil(model.manifest, self._hop_s, self._pace)
        self._swapper = Swapper(model)
        if self._pinned not in model.pinnable:
            self._pinned = None

    def pin(self, name: str | None) -> None:
        """Fix the architecture, whatever the sensors do; None lets it adapt again."""
        if name is not None:
            self.model.named(name)
        if name != self._pinned:
            self._pinned, self._cause = name, "pinned" if name else "unpinned"
            self._swapper = Swapper(self.model)

    def feed(self, source: int, chunk: bytes, now: float) -> list[Message]:
        return self._handle(self.intake.feed(source, chunk, now))

    def push(self, block: Block) -> list[Message]:
        return self._handle(self.intake.push(block))

    def tick(self, now: float) -> list[Message]:
        return self._handle(self.intake.tick(now))

    def decide(self, windows: Windows) -> list[Message]:
        """One decision for each window, in order, each after the events that led to it."""
        messages: list[Message] = []
        for batch in windows.split(self._batch):
            readings = self.model.read(batch)
            at = 0
            for (standing, choice), run in groupby(self._adapt(batch, readings)):
                rows = slice(at, at := at + len(list(run)))
                times = batch.times[rows].tolist()
                messages += self._announce(standing, choice, times[0])
                messages += self._answer(choice, Readings(*(part[rows] for part in readings)), times)
        return messages

    def info(self) -> Info:
        model = self.model
        return Info(self.boot, model.digest, model.classes, list(model.pinnable), model.sensors)

    def health(self, now: float) -> Health:
        return Health(
            time=self._stamp(now),
            architecture=self._architecture,
            pinned=self._pinned is not None,
            sensors=dict(zip(self.model.sensors, self._standing.conditions, strict=True)),
            rate_hz=self.intake.rates(),
            bad_lines=self.intake.bad_lines,
            warnings=self.intake.warnings() + self._vigil.warnings(),
        )

    def state(self, now: float) -> State:
        return State(self._stamp(now), *self._debouncer.answer)

    def _handle(self, cuts: Iterable[Windows | Pause]) -> list[Message]:
        messages: list[Message] = []
        for cut in cuts:
            if isinstance(cut, Windows):
                messages += self.decide(cut)
                continue
            if cut.reason == "no_data":
                messages.append(NoData(self.boot, self.seq, self._stamp(cut.time)))
            before = self._debouncer.answer
            self._debouncer.force((UNKNOWN, cut.reason))
            messages += self._restate(before, cut.time)
        return messages

    def _adapt(self, windows: Windows, readings: Readings) -> list[tuple[Standing, Choice | None]]:
        standings = self._vigil.follow(windows, readings.odds)
        if self._pinned:
            return [(standing, self.model.pinnable[self._pinned]) for standing in standings]
        pairs = zip(standings, readings.odds, strict=True)
        return [(standing, self._swapper.step(odds, standing.conditions)) for standing, odds in pairs]

    def _announce(self, standing: Standing, choice: Choice | None, now: float) -> Iterator[Message]:
        before, previous, cause = self._standing, self._architecture, self._cause
        self._standing, self._architecture, self._cause = standing, (choice or self.model.default).name, None
        if standing == before and self._architecture == previous:
            return
        head = self.boot, self.seq, self._stamp(now)
        changes = []
        for sensor, was, told, condition, faulty in zip(self.model.sensors, *before, *standing, strict=True):
            if condition != was:
                changes.append(f"{sensor} recovered" if condition == OK else f"{sensor}: {condition}")
            if faulty and (not told or (condition != was and condition in DEAD)):
                yield SensorFault(*head, sensor, condition)
            elif told and not faulty:
                yield SensorRecovered(*head, sensor)
        if self._architecture != previous:
            yield Swap(
                *head, previous, self._architecture, cause or ", ".join(changes) or "signature changed"
            )
        yield self.health(now)

    def _answer(self, choice: Choice | None, readings: Readings, times: list[float]) -> Iterator[Message]:
        model, conditions = self.model, self._standing.conditions
        trusted = [condition == OK for condition in conditions]
        degraded = not all(trusted)
        blind = choice is None or all(condition in DEAD for condition in conditions)
        choice = choice or model.default
        probabilities, labels, novel = model.answer(choice, readings, trusted)
        if degraded and self._standing.puzzled:
            novel[:] = True
        confidences = probabilities.max(1).astype(float).round(4).tolist()
        for now, index, confidence, new in zip(
            times, labels.tolist(), confidences, novel.tolist(), strict=True
        ):
            label = model.classes[index]
            answer: Answer = (label, "background" if label == UNKNOWN else None)
            if blind:
                answer, confidence, new = (UNKNOWN, "no_healthy_sensor"), 1 / len(model.classes), True
            elif new:
                answer = (UNKNOWN, "novel")
            elif confidence < self.config.state.min_confidence:
                answer = (UNKNOWN, "unsure")
            yield Decision(
                self.boot, self.seq, self._stamp(now), label, confidence, choice.name, new, degraded
            )
            self.seq += 1
            before = self._debouncer.answer
            if self._debouncer.step(answer, self._hop_s) != before:
                yield from self._restate(before, now)

    def _restate(self, before: Answer, now: float) -> Iterator[Message]:
        state = self.state(now)
        if state.state != before[0]:
            yield StateChanged(self.boot, self.seq, state.time, before[0], state.state, state.reason)
        if self._debouncer.answer != before:
            yield state

    def _stamp(self, now: float) -> float:
        return round(self._wall(now), 3)
