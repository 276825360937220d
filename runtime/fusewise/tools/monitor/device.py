"""What is known about one device."""

import time

from fusewise.messages import (
    ANOMALY,
    UNKNOWN,
    Decision,
    Event,
    Health,
    Info,
    Message,
    Mounting,
    NoData,
    SensorFault,
    SensorRecovered,
    State,
    StateChanged,
)
from fusewise.tools.monitor.history import History
from fusewise.tools.monitor.presence import Availability, Notice, Presence
from fusewise.tools.monitor.sequence import Sequence

EVENTS = 60  # kept for each device


class Device:
    def __init__(self, name: str) -> None:
        self.name = name
        self.state: State | None = None
        self.info: Info | None = None
        self.health: Health | None = None
        self.architecture = ""
        self.presence, self.sequence, self.history = Presence(time.time()), Sequence(), History()
        self.events: list[Event | Notice] = []

    @property
    def sensors(self) -> dict[str, str]:
        return self.health.sensors if self.health else {}

    @property
    def drifting(self) -> bool:
        return bool(self.health and self.health.drifting)

    @property
    def mounting(self) -> dict[str, Mounting]:
        return self.health.mounting if self.health else {}

    @property
    def absence(self) -> str | None:
        """Offline or silent, if it is. All else that is known of it is then out of date."""
        return "silent" if self.presence.silent(time.time()) else None if self.presence.online else "offline"

    @property
    def no_data(self) -> bool:
        return bool(self.state and self.state.reason == "no_data")

    @property
    def watching(self) -> bool:
        """Whether its bundle knows only normal operation."""
        return bool(self.info and self.info.normal)

    @property
    def alarmed(self) -> bool:
        return self.watching and bool(self.state and self.state.state == ANOMALY)

    @property
    def score(self) -> float | None:
        """The latest anomaly score of a watched machine."""
        if self.absence or not self.watching or not (self.alarmed or (self.state and not self.state.reason)):
            return None
        if self.history.entries:
            return self.history.entries[-1].decision.anomaly
        return self.health.anomaly if self.health else None

    @property
    def confidence(self) -> float | None:
        """In the class that the state names. A state is sent only when it changes, so its own figure ages."""
        if self.absence or self.watching or not self.state or self.state.state == UNKNOWN:
            return None
        last = self.history.entries[-1].decision if self.history.entries else None
        if not last or self.state.time >= last.time:
            return self.state.confidence or (
                last.confidence if last and last.label == self.state.state else None
            )
        return last.confidence if last.label == self.state.state else None

    @property
    def status(self) -> str:
        faulty = any(condition != "ok" for condition in self.sensors.values())
        warned = self.health and self.health.warnings
        degraded = faulty or self.no_data or warned or self.drifting
        return self.absence or ("alarm" if self.alarmed else "degraded" if degraded else "ok")

    def take(self, message: Message, retained: bool = False) -> list[Notice]:
        """Apply a message. Gives any notices that follow from it, such as a restart."""
        notices, now = self.check(), time.time()
        if retained:
            if isinstance(message, State | Health) and message not in (self.state, self.health):
                self.presence.recall(message.time, now)
        elif message != Availability("offline") and (back := self.presence.hear(now)):
            notices.append(self.note(back))
        if isinstance(message, Info) and self.info and message.boot != self.info.boot:
            notices.append(self.note(Notice("restarted", now)))
        self._apply(message, retained)
        return notices

    def check(self) -> list[Notice]:
        """Gives a silence that has just been noticed."""
        notice = self.presence.notice_silence(time.time())
        return [self.note(notice)] if notice else []

    def note(self, notice: Notice) -> Notice:
        self.history.unheard |= notice.event_type in ("silent", "offline")
        self._remember(notice)
        return notice

    def _apply(self, message: Message, retained: bool) -> None:
        history = self.history
        match message:
            case Decision():
                if self.sequence.is_new(message.boot, message.seq):
                    history.add(message)
                    self.architecture = message.architecture
            case Event() if message not in self.events:
                self._remember(message)
                history.no_data |= isinstance(message, NoData)
                if isinstance(message, SensorFault):
                    history.faults = history.faults | {message.sensor: message.condition}
                elif isinstance(message, SensorRecovered):
                    history.faults = {
                        name: how for name, how in history.faults.items() if name != message.sensor
                    }
            case Health():
                self.health, self.architecture = message, message.architecture
                if not message.backlog:  # else it is newer than the decisions now arriving
                    history.faults = {name: how for name, how in message.sensors.items() if how != "ok"}
            case State():
                self.state = message
            case Info():
                self.info = message
            case Availability() if self.presence.online != (message.availability == "online"):
                self.presence.online = not self.presence.online
                if not retained:  # else nobody knows when it happened
                    self.note(Notice(message.availability, time.time()))

    def _remember(self, event: Event | Notice) -> None:
        """Changes of state are common, and may not crowd out the swaps and faults."""
        self.events.append(event)
        changes = [each for each in self.events if isinstance(each, StateChanged)]
        if len(changes) > EVENTS // 3:
            self.events.remove(changes[0])
        del self.events[:-EVENTS]
