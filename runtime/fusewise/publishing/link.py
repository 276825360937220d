"""One connection to the broker, from its CONNECT to its end."""

import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

WINDOW = 100  # messages sent and not yet acknowledged


class Link:
    """Driven by its owner's `select`. It is never reconnected, so paho never resends anything stale."""

    def __init__(self, client: Client, on_message: Callable[[MQTTMessage], None]) -> None:
        """Blocks until the socket is open; raises OSError."""
        self.client = client
        self.accepted = False
        self._opened = time.monotonic()
        self._refusal: str | None = None
        self.sent = 0  # the id of the last letter sent
        self.flying: dict[int, int | None] = {}  # by packet id, oldest first: the letter's id, if it is one
        client.on_connect = self._on_connect
        client.on_publish = self._on_acknowledged
        client.on_message = lambda _client, _data, message: on_message(message)
        client.reconnect()

    @property
    def room(self) -> int:
        return WINDOW - len(self.flying) if self.accepted else 0

    @property
    def acknowledged(self) -> int:
        """The id up to which every letter has been acknowledged."""
        return next((letter - 1 for letter in self.flying.values() if letter), self.sent)

    @property
    def ending(self) -> str:
        """Completes the sentence "the broker ...", once the connection has ended."""
        if self._refusal:
            return f"refused the connection: {self._refusal}; check the username and password"
        if not self.accepted:
            return "hung up; check its port, TLS and certificates"
        brief = time.monotonic() - self._opened < 5
        return "was lost" + "; if this keeps happening, another device has the same name" * brief

    def send(self, topic: str, payload: bytes, *, retain: bool = False, letter: int | None = None) -> None:
        self.flying[self.client.publish(topic, payload, qos=1, retain=retain).mid] = letter
        self.sent = letter or self.sent

    def step(self, readable: bool) -> bool:
        """Read, write and keep alive. False once the connection has ended."""
        client = self.client
        try:
            while readable:
                client.loop_read()
                readable = getattr(client.socket(), "pending", bool)()  # decrypted, so hidden from `select`
        except Exception:  # paho raises all sorts at a peer that does not speak MQTT
            self.close()
            return False
        if client.want_write():
            client.loop_write()
        client.loop_misc()
        return client.socket() is not None

    def close(self) -> None:
        """Drop the socket. Unless DISCONNECT was sent, the broker then publishes the will."""
        if sock := self.client.socket():
            sock.close()

    def _on_acknowledged(self, _client: Client, _data: None, packet: int, *_: Any) -> None:
        self.flying.pop(packet, None)

    def _on_connect(self, _client: Client, _data: None, _flags: Any, reason: ReasonCode, _props: Any) -> None:
        self.accepted = not reason.is_failure
        self._refusal = str(reason) if reason.is_failure else None
