"""What a device has said of its state, sensors and architecture, and what it says when those change."""

from collections.abc import Callable, Iterator

from fusewise.adaptation.debounce import Debouncer
from fusewise.adaptation.health import HealthState
from fusewise.adaptation.status import SensorStatus
from fusewise.config import Config
from fusewise.messages import (
    UNKNOWN,
    Decision,
    Health,
    Message,
    SensorFault,
    SensorRecovered,
    State,
    StateChanged,
    Swap,
)
from fusewise.model.choices import OK

MAX_ANOMALY = 1000.0


class Reporter:
    def __init__(
        self, config: Config, boot: str, wall: Callable[[float], float], health: Callable[[float], Health]
    ) -> None:
        self._boot, self._wall, self.health = boot, wall, health
        self._sensors = [sensor.name for sensor in config.sensors]
        self.seq, self.anomaly = 0, 0.0  # of the next decision; of the latest
        self.status = SensorStatus(len(self._sensors))
        self.debouncer = Debouncer(config.state, config.hop_s + config.signal.window_s * config.sliding)
        self.architecture = ""
        self.cause: str | None = None  # the reason for the next swap, if not a sensor's condition
        self.latest: tuple[list[str], list[float]] = [], []  # the latest window's classes and probabilities
        self._published = self.debouncer.answer, False  # the answer in the last `State`, and its `degraded`

    def stamp(self, now: float) -> float:
        return round(float(self._wall(now)), 3)  # the JSON encoder refuses numpy's floats

    def head(self, now: float) -> tuple[str, int, float]:
        """The fields that decisions and events begin with."""
        return self._boot, self.seq, self.stamp(now)

    def decision(self, now: float, label: str, confidence: float, anomaly: float, degraded: bool) -> Decision:
        """It is `novel` exactly when its `anomaly` is over 1."""
        head, self.anomaly = self.head(now), round(min(anomaly, MAX_ANOMALY), 3)
        self.seq += 1
        return Decision(*head, label, confidence, self.architecture, self.anomaly > 1, degraded, self.anomaly)

    def state(self, now: float) -> State:
        state, reason = self.debouncer.answer
        confidence = 0.0 if state == UNKNOWN else round(dict(zip(*self.latest, strict=True))[state], 4)
        return State(self.stamp(now), state, reason, confidence, self.status.current.degraded)

    def restate(self, now: float) -> list[Message]:
        """The state, if it differs from the last one published."""
        before, self._published = self._published, (self.debouncer.answer, self.status.current.degraded)
        if self._published == before:
            return []
        state, previous = self.state(now), before[0][0]
        if state.state == previous:
            return [state]
        return [StateChanged(self._boot, self.seq, state.time, previous, state.state, state.reason), state]

    def announce(self, observed: HealthState, architecture: str, now: float, why: str) -> Iterator[Message]:
        """`why` is the reason for a swap that nothing else explains."""
        self.status.start(now)
        before, previous, cause = self.status.observed, self.architecture, self.cause
        self.status.observed, self.architecture, self.cause = observed, architecture, None
        if observed == before and architecture == previous:
            return
        yield from self.sensor_events(now)
        if architecture != previous:
            changes = (
                f"{sensor} recovered" if condition == OK else f"{sensor}: {condition}"
                for sensor, was, condition in zip(self._sensors, before[0], observed[0], strict=True)
                if condition != was
            )
            yield Swap(*self.head(now), previous, architecture, cause or ", ".join(changes) or why)
        yield self.health(now)

    def sensor_events(self, now: float) -> Iterator[Message]:
        """For each sensor, faults and recoveries strictly alternate."""
        for index, faulty in self.status.update(now):
            head, condition = (*self.head(now), self._sensors[index]), self.status.current.conditions[index]
            yield SensorFault(*head, condition) if faulty else SensorRecovered(*head)
