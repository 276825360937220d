"""What is known about every device, from its messages."""

import threading
from collections import deque
from typing import Any

import msgspec
from msgspec.json import Decoder

from fusewise import messages
from fusewise.messages import (
    UNKNOWN,
    Decision,
    Event,
    Health,
    Info,
    Message,
    Mounting,
    SensorFault,
    SensorRecovered,
    State,
)
from fusewise.publishing.subscription import Heard
from fusewise.tools.monitor.sequence import Sequence

DECISIONS, EVENTS = 240, 60  # kept for each device
MOST_DEVICES, MOST_BYTES = 10_000, 65_536


class Availability(Message):
    topic = "availability"
    availability: str


DECODERS: dict[str, Decoder[Any]] = {kind.topic: Decoder(kind) for kind in (Decision, State, Info, Health)}
DECODERS["event"] = Decoder(messages.AnyEvent)


class Device:
    def __init__(self, name: str) -> None:
        self.name = name
        self.online = True  # a message has just come from it
        self.state: State | None = None
        self.info: Info | None = None
        self.health: Health | None = None
        self.architecture = ""
        self.sequence = Sequence()
        # Each with the sensor faults at its time.
        self.decisions: deque[tuple[Decision, dict[str, str]]] = deque(maxlen=DECISIONS)
        self.events: list[Event] = []
        self._faults: dict[str, str] = {}  # replaced, never changed: past decisions share it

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
    def confidence(self) -> float | None:
        """The last decision's confidence, if its label is the current state."""
        if not (self.online and self.decisions):
            return None
        last = self.decisions[-1][0]
        return last.confidence if not self.state or self.state.state == last.label != UNKNOWN else None

    @property
    def status(self) -> str:
        if not self.online:
            return "offline"
        faulty = any(condition != "ok" for condition in self.sensors.values())
        no_data = self.state and self.state.reason == "no_data"
        warned = self.health and self.health.warnings
        return "degraded" if faulty or no_data or warned or self.drifting else "ok"

    def take(self, message: Message) -> None:
        match message:
            case Decision():
                if self.sequence.is_new(message.boot, message.seq):
                    self.decisions.append((message, self._faults))
                    self.architecture = message.architecture
            case Event() if message not in self.events:
                self._remember(message)
                if isinstance(message, SensorFault):
                    self._faults = self._faults | {message.sensor: message.condition}
                elif isinstance(message, SensorRecovered):
                    self._faults = {name: how for name, how in self._faults.items() if name != message.sensor}
            case Health():
                self.health, self.architecture = message, message.architecture
                if not message.backlog:  # else it is newer than the decisions now arriving
                    self._faults = {name: how for name, how in message.sensors.items() if how != "ok"}
            case State():
                self.state = message
            case Info():
                self.info = message
            case Availability():
                self.online = message.availability == "online"

    def _remember(self, event: Event) -> None:
        """Changes of state are common, and may not crowd out the swaps and faults."""
        self.events.append(event)
        changes = [each for each in self.events if isinstance(each, messages.StateChanged)]
        if len(changes) > EVENTS // 3:
            self.events.remove(changes[0])
        del self.events[:-EVENTS]


class Fleet:
    """Hold `lock` while reading it from any thread but the subscription's."""

    def __init__(self) -> None:
        self.devices: dict[str, Device] = {}
        self.lock = threading.Lock()

    def hear(self, heard: Heard) -> Message | None:
        """Take in a message and give it back parsed. Anyone may publish, so the malformed are ignored."""
        message = _parse(heard)
        with self.lock:
            if heard.topic == "availability" and not heard.payload:  # cleared: the device has been retired
                self.devices.pop(heard.device, None)
            if message is None or (heard.device not in self.devices and len(self.devices) >= MOST_DEVICES):
                return None
            if heard.device not in self.devices:
                self.devices[heard.device] = Device(heard.device)
            self.devices[heard.device].take(message)
        return message

    def by_urgency(self) -> list[Device]:
        order = {"degraded": 0, "offline": 1, "ok": 2}
        return sorted(self.devices.values(), key=lambda device: (order[device.status], device.name))

    def totals(self) -> dict[str, int]:
        statuses = [device.status for device in self.devices.values()]
        return {
            **{status: statuses.count(status) for status in ("ok", "degraded", "offline")},
            "repeats": sum(device.sequence.duplicates for device in self.devices.values()),
            "holes": sum(device.sequence.missing for device in self.devices.values()),
        }


def _parse(heard: Heard) -> Message | None:
    if heard.topic == "availability" and heard.payload in (b"online", b"offline"):
        return Availability(heard.payload.decode())
    if heard.topic not in DECODERS or len(heard.payload) > MOST_BYTES:
        return None
    try:
        message: Message = DECODERS[heard.topic].decode(heard.payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return (
        message
        if 0 <= getattr(message, "time", 0) < 1e11 and 0 <= getattr(message, "seq", 0) < 2**53
        else None
    )
