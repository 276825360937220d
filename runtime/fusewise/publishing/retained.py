"""A device's retained topics: what they should hold, and what the broker was found to hold."""

from contextlib import suppress

import msgspec
from msgspec.json import decode, encode

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.messages import Health, Info, Message
from fusewise.publishing.discovery import discovery, discovery_topic

MIN_SIGHTINGS = 3  # of another live device of this name; one that knows it came second has exited by then
MAX_DISCOVERY_FAILURES = 2  # connections in a row that end at discovery, after which the next goes without


class Retained:
    """Only a topic's latest payload is ever sent, so a backlog cannot overwrite a newer value."""

    def __init__(self, name: str, mqtt: Mqtt) -> None:
        self._name, self._mqtt, self._base = name, mqtt, f"fusewise/{name}/"
        self.payloads: dict[str, bytes] = {}  # discovery is first in, so it goes before state
        self.unsent: set[str] = set()  # the topics not yet sent on this connection
        self.denied: set[str] = set()  # those that the broker refuses, and the device can do without
        self._info: Info | None = None
        self._earlier: dict[tuple[str, ...], Info] = {}  # all that Home Assistant may have been told of
        self._health: Health | None = None
        self._other: Health | None = None  # the latest from another run
        self._predecessor: str | None = None  # the run that the first connection took over from
        self._connections = self._sightings = self._discovery_failures = 0
        self.discovery = discovery_topic(mqtt.discovery_prefix, name)

    def put(self, topic: str, payload: bytes) -> None:
        self.payloads[topic] = payload
        self.unsent.add(topic)

    def update(self, message: Message) -> None:
        if isinstance(message, Info):
            self._remember(message)
            self._info = message
            self._update_discovery()
        elif isinstance(message, Health):
            self._health = message
        self.put(self._base + message.topic, encode(message))

    def resend(self) -> None:
        self.unsent.update(self.payloads.keys() - self.denied)

    def connected(self) -> None:
        """The broker may have forgotten everything."""
        self._connections += 1
        self.put(self._base + "availability", b"online")
        self.resend()
        if self._discovery_failures >= MAX_DISCOVERY_FAILURES:
            self.unsent.discard(self.discovery)

    def ended(self, unanswered: list[str]) -> bool:
        """A connection has ended. True if discovery keeps ending them, and so holds up all else."""
        self._discovery_failures = self._discovery_failures + 1 if unanswered == [self.discovery] else 0
        return self._discovery_failures >= MAX_DISCOVERY_FAILURES

    def found(self, topic: str, payload: bytes) -> None:
        """Take what the broker held when this connection began. UserError if the name is in use."""
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            if topic == self._base + Info.topic:
                self._remember(decode(payload, type=Info))
                self._update_discovery()
            elif topic == self._base + Health.topic:
                self._check_alone(decode(payload, type=Health))

    def _check_alone(self, health: Health) -> None:
        """Detect another live device of this name: the two disconnect each other, and each then finds a
        newer retained `health` from the other.

        The one that took over at its first connection exits at once. After an outage neither may have, and
        then the one that started later exits.
        """
        if not (own := self._health) or health.boot == own.boot:
            return
        before, self._other = self._other, health
        if self._connections == 1:
            self._predecessor = health.boot
        if not before or before.boot != health.boot:
            self._sightings = 0
        elif health.time > before.time:
            self._sightings += 1
        younger = (own.started, own.boot) > (health.started, health.boot)
        if (self._sightings and health.boot == self._predecessor) or (
            self._sightings >= MIN_SIGHTINGS and younger
        ):
            raise UserError(
                f"another device called {self._name} is running on {self._mqtt.url}. "
                "Stop that one first, or give this one another name"
            )

    def _remember(self, info: Info) -> None:
        self._earlier[*info.sensors, str(info.normal), *info.requests] = info

    def _update_discovery(self) -> None:
        if self._info and self._mqtt.home_assistant:
            payload = encode(discovery(self._name, self._info, self._earlier.values()))
            if payload != self.payloads.get(self.discovery):
                self.put(self.discovery, payload)
