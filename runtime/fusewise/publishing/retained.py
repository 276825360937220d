"""A device's retained topics: what they should hold, and what the broker was found to hold."""

from contextlib import suppress

import msgspec
from msgspec.json import decode, encode

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.messages import Health, Info, Message
from fusewise.publishing.discovery import discovery, discovery_topic


class Retained:
    """Only a topic's latest payload is ever sent, so a backlog cannot overwrite the present."""

    def __init__(self, name: str, mqtt: Mqtt) -> None:
        self._name, self._mqtt, self._base = name, mqtt, f"fusewise/{name}/"
        self.payloads: dict[str, bytes] = {}  # discovery is first in, so it goes before state
        self.unsent: set[str] = set()  # the topics that this connection has yet to carry
        self.barred: set[str] = set()  # those that the broker refuses, and the device can do without
        self._info: Info | None = None
        self._sensors: set[str] = set()  # all that Home Assistant may have been told of
        self._predecessor: Health | None = None
        self._connections = 0

    def put(self, topic: str, payload: bytes) -> None:
        self.payloads[topic] = payload
        self.unsent.add(topic)

    def update(self, message: Message) -> None:
        if isinstance(message, Info):
            self._info = message
            self._introduce()
        self.put(self._base + message.topic, encode(message))

    def resend(self) -> None:
        self.unsent.update(self.payloads.keys() - self.barred)

    def connected(self) -> None:
        """The broker may have forgotten everything."""
        self._connections += 1
        self.put(self._base + "availability", b"online")
        self.resend()

    def found(self, topic: str, payload: bytes) -> None:
        """Take what the broker held when this connection began. UserError if the name is in use."""
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            if topic == self._base + Info.topic:
                self._sensors.update(decode(payload, type=Info).sensors)
                self._introduce()
            elif topic == self._base + Health.topic:
                self._check_alone(decode(payload, type=Health))

    def _check_alone(self, health: Health) -> None:
        """Two devices of one name push each other off the broker. The one that came second gives way:
        it alone finds that the run which it took over from has spoken again."""
        if self._connections == 1:
            self._predecessor = health
        elif (first := self._predecessor) and health.boot == first.boot and health.time > first.time:
            raise UserError(
                f"another device called {self._name} is running on {self._mqtt.url}. "
                "Stop that one first, or give this one another name"
            )

    def _introduce(self) -> None:
        if self._info and self._mqtt.home_assistant:
            topic = discovery_topic(self._mqtt.discovery_prefix, self._name)
            payload = encode(discovery(self._name, self._info, self._sensors.difference(self._info.sensors)))
            if payload != self.payloads.get(topic):
                self.put(topic, payload)
