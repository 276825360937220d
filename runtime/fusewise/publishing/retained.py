"""A device's retained topics: what they should hold, and what the broker was found to hold."""

from contextlib import suppress

import msgspec
from msgspec.json import decode, encode

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.messages import Health, Info, Message
from fusewise.publishing.discovery import discovery, discovery_topic

PROOFS = 3  # so many that a rival which knows itself to be the newcomer has left by then
STRIKES = 2  # connections in a row that end at discovery, after which the next goes without


class Retained:
    """Only a topic's latest payload is ever sent, so a backlog cannot overwrite the present."""

    def __init__(self, name: str, mqtt: Mqtt) -> None:
        self._name, self._mqtt, self._base = name, mqtt, f"fusewise/{name}/"
        self.payloads: dict[str, bytes] = {}  # discovery is first in, so it goes before state
        self.unsent: set[str] = set()  # the topics that this connection has yet to carry
        self.barred: set[str] = set()  # those that the broker refuses, and the device can do without
        self._info: Info | None = None
        self._sensors: set[str] = set()  # all that Home Assistant may have been told of
        self._health: Health | None = None
        self._rival: Health | None = None  # the latest from another run
        self._predecessor: str | None = None  # the run that the first connection took over from
        self._connections = self._proofs = self._strikes = 0
        self.discovery = discovery_topic(mqtt.discovery_prefix, name)

    def put(self, topic: str, payload: bytes) -> None:
        self.payloads[topic] = payload
        self.unsent.add(topic)

    def update(self, message: Message) -> None:
        if isinstance(message, Info):
            self._info = message
            self._introduce()
        elif isinstance(message, Health):
            self._health = message
        self.put(self._base + message.topic, encode(message))

    def resend(self) -> None:
        self.unsent.update(self.payloads.keys() - self.barred)

    def connected(self) -> None:
        """The broker may have forgotten everything."""
        self._connections += 1
        self.put(self._base + "availability", b"online")
        self.resend()
        if self._strikes >= STRIKES:
            self.unsent.discard(self.discovery)

    def ended(self, unanswered: list[str]) -> bool:
        """A connection has ended. True if discovery keeps ending them, and so holds up all else."""
        self._strikes = self._strikes + 1 if unanswered == [self.discovery] else 0
        return self._strikes >= STRIKES

    def found(self, topic: str, payload: bytes) -> None:
        """Take what the broker held when this connection began. UserError if the name is in use."""
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            if topic == self._base + Info.topic:
                self._sensors.update(decode(payload, type=Info).sensors)
                self._introduce()
            elif topic == self._base + Health.topic:
                self._check_alone(decode(payload, type=Health))

    def _check_alone(self, health: Health) -> None:
        """Two devices of one name push each other off the broker, and each finds that the other has spoken
        again. The one that took over at its first connection gives way at once. After an outage neither may
        have, and then it is the one that started later."""
        if not (own := self._health) or health.boot == own.boot:
            return
        before, self._rival = self._rival, health
        if self._connections == 1:
            self._predecessor = health.boot
        if not before or before.boot != health.boot:
            self._proofs = 0
        elif health.time > before.time:
            self._proofs += 1
        younger = (own.started, own.boot) > (health.started, health.boot)
        if (self._proofs and health.boot == self._predecessor) or (self._proofs >= PROOFS and younger):
            raise UserError(
                f"another device called {self._name} is running on {self._mqtt.url}. "
                "Stop that one first, or give this one another name"
            )

    def _introduce(self) -> None:
        if self._info and self._mqtt.home_assistant:
            payload = encode(discovery(self._name, self._info, self._sensors.difference(self._info.sensors)))
            if payload != self.payloads.get(self.discovery):
                self.put(self.discovery, payload)
