"""Bytes in, messages out. `run`, `replay`, the demo and the training report all drive this."""

from collections.abc import Callable

from fusewise.adaptation.health import HealthMonitor
from fusewise.adaptation.taught import TaughtModel
from fusewise.base.samples import Array, Block, Outage, Windows
from fusewise.config import Config
from fusewise.deciding.classifying import Classifier
from fusewise.deciding.reporter import Reporter
from fusewise.deciding.watching import Watcher
from fusewise.ingest.frontend import FrontEnd
from fusewise.messages import NORMAL, UNKNOWN, AnomalyEnded, Health, Info, Message, NoData, State
from fusewise.model.model import Model
from fusewise.normal.modes import TaughtModes
from fusewise.teaching.learning import Layer
from fusewise.windows.history import History
from fusewise.windows.triggers import make_windower
from fusewise.windows.windower import Cuts


class Pipeline:
    """`wall` turns the times that are passed in into the times that messages carry. At most `batch`
    windows are worked on at once. A `history` is given the raw signal.

    Time is counted in hops, so that no clock can change a decision.
    """

    def __init__(
        self,
        config: Config,
        model: Model,
        boot: str = "replay",
        wall: Callable[[float], float] = float,
        batch: int = 256,
        history: History | None = None,
    ) -> None:
        self.config, self.model, self.boot, self._batch = config, model, boot, batch
        self.front_end = FrontEnd(config, make_windower(config, history))
        self.taught: Layer | None = None
        self._pinned: str | None = None
        self.learning = False
        self._reporter = Reporter(config, boot, wall, self.health)
        self._reporter.architecture = model.default.name
        self._monitor = HealthMonitor(config.signal, model.manifest, config.hop_s, config.hop_fraction)
        self._decider = self._new_decider(drifting=False)

    @property
    def seq(self) -> int:
        """Of the next decision."""
        return self._reporter.seq

    @property
    def classes(self) -> list[str]:
        return (self.taught or self.model).classes

    @property
    def turns(self) -> list[Array]:
        """How each board is being turned back."""
        return self._decider.turns

    def replace(self, model: Model, taught: Layer | None = None, now: float = 0.0) -> list[Message]:
        """Use another model from the next window on. What is known about the sensors still holds."""
        self._reporter.cause, new = "reload", model.digest != self.model.digest
        before = self.health(now) if self.seq else None
        if new:
            self.model, self.taught = model, None
            self._decider = self._new_decider(bool(before and before.drifting))
            self.set_learning(self.learning)
        self._monitor.reconfigure(model.manifest)
        self.teach(taught, fresh=new and not model.manifest.normal)
        if self._pinned not in model.pinnable:
            self._pinned = None
        ended = before and before.changes and not model.manifest.normal
        return [AnomalyEnded(*self._reporter.head(now))] if ended else []

    def teach(self, taught: Layer | None, fresh: bool = False, now: float = 0.0) -> list[Message]:
        """Answer with these lessons from the next window on, or with none.

        `fresh` says that the latest of them shows how things are now.
        """
        self.taught = taught
        self._reporter.debouncer.keep_to(self.classes)
        if isinstance(self._decider, Watcher):
            assert not isinstance(taught, TaughtModel)
            return self._decider.teach(taught, fresh, now)
        assert not isinstance(taught, TaughtModes)
        return self._decider.teach(taught, fresh, now)

    def set_learning(self, learning: bool) -> None:
        """While a bundle of normal operation is learning, it raises no alarm."""
        self.learning = learning
        if isinstance(self._decider, Watcher):
            self._decider.learning = learning

    def pin(self, name: str | None) -> None:
        """Fix the architecture, whatever the sensors do; None lets it adapt again."""
        if name is not None:
            self.model.named(name)
        if name != self._pinned:
            self._pinned, self._reporter.cause = name, "pinned" if name else "unpinned"

    def restore(self, turns: Array) -> None:
        """Start from the `turns` of an earlier run. ValueError if they are no such thing."""
        self._decider.restore(turns)

    def feed(self, source: int, chunk: bytes, now: float) -> list[Message]:
        return self._handle(self.front_end.feed(source, chunk, now))

    def push(self, block: Block) -> list[Message]:
        return self._handle(self.front_end.push(block))

    def tick(self, now: float) -> list[Message]:
        self._reporter.status.start(now)
        return self._handle(self.front_end.tick(now)) + self.restate(now)

    def close(self, source: int, now: float) -> list[Message]:
        """A source's port has gone, or could not be opened. `front_end.reset` says that it is back."""
        return self._handle(self.front_end.close(source, now))

    def decide(self, windows: Windows) -> list[Message]:
        """One decision for each window, in order, each after the events that led to it."""
        return [
            each for part in windows.split(self._batch) for each in self._decider.decide(part, self._pinned)
        ]

    def info(self) -> Info:
        model, mqtt, taught = self.model, self.config.mqtt, self.taught
        labels = [each.label for each in taught.examples] if isinstance(taught, TaughtModel) else [NORMAL]
        return Info(
            self.boot,
            model.digest,
            self.classes,
            list(model.pinnable),
            model.sensors,
            taught=list(dict.fromkeys(labels)) if taught else [],
            requests=list(mqtt.requests if mqtt else ()),
            normal=bool(model.manifest.normal),
        )

    def health(self, now: float) -> Health:
        sensors, reporter, status = self.model.sensors, self._reporter, self._reporter.status
        status.start(now)
        health = Health(
            time=reporter.stamp(now),
            architecture=self._pinned or reporter.architecture,
            pinned=self._pinned is not None,
            sensors=dict(zip(sensors, status.current.conditions, strict=True)),
            rate_hz=self.front_end.rates(),
            bad_lines=self.front_end.bad_lines,
            warnings=self.front_end.warnings() + self._monitor.warnings(),
            boot=self.boot,
            since=dict(zip(sensors, map(reporter.stamp, status.since), strict=True)),
            anomaly=reporter.anomaly,
        )
        self._decider.annotate(health)
        return health

    def state(self, now: float) -> State:
        return self._reporter.state(now)

    def restate(self, now: float) -> list[Message]:
        """The state, if it differs from the last one published."""
        return self._reporter.restate(now)

    def _handle(self, cuts: Cuts) -> list[Message]:
        messages: list[Message] = []
        config, reporter = self.config, self._reporter
        for cut in cuts:
            if isinstance(cut, Windows):
                messages += self.decide(cut)
            elif isinstance(cut, Outage):
                reporter.status.outage = [cut.conditions[config.source_of(each)] for each in config.sensors]
                messages += [
                    *reporter.sensor_events(cut.time),
                    self.health(cut.time),
                    *self.restate(cut.time),
                ]
            else:
                if cut.reason == "no_data":
                    messages.append(NoData(*reporter.head(cut.time)))
                self._decider.pause((UNKNOWN, cut.reason))
                messages += self.restate(cut.time)
        return messages

    def _new_decider(self, drifting: bool) -> Classifier | Watcher:
        parts = self.config, self.model, self._monitor, self._reporter
        return Watcher(*parts) if self.model.manifest.normal else Classifier(*parts, drifting)
