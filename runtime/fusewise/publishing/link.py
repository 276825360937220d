"""One connection to the broker, from its CONNECT to its end."""

import math
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.reasoncodes import ReasonCode

WINDOW = 100  # messages sent and not yet acknowledged
ANSWER_S = 10.0  # how long the broker may leave the oldest of them unanswered
RETRY_S = 3.0  # after it has refused a message
NO_ECHO = "it passes nothing on"
TEMPORARY = ("Server unavailable", "Server busy", "Quota exceeded", "Connection rate exceeded")
MISSING_FEATURES = ("Retain not supported", "QoS not supported")


def dropped(base: str, reason: str) -> str:
    remedy = f"Its access rules must let this login read and write {base}#"
    return f"drops this device's messages ({reason}). {remedy}"


class Link:
    """Driven by its owner's `select`. It is never reconnected, so paho never resends anything stale.

    An MQTT 5 broker reports a message that it drops. A 3.1.1 broker acknowledges it all the same, so outbox
    entries are held until a message has been echoed back on a topic given to `listen`.
    """

    def __init__(self, client: Client, on_message: Callable[[MQTTMessage], object]) -> None:
        """Blocks until the socket is open; raises OSError."""
        self.client, self._on_message = client, on_message
        self.accepted = self.stalled = False
        self.mqtt5 = self.trusted = client.protocol == MQTTv5
        self.connect_s = ANSWER_S  # how long the CONNECT may go unanswered
        self.refusal: ReasonCode | None = None  # of the connection
        self.refused: dict[str, str] = {}  # topics that the broker has dropped, and why; the owner clears it
        self.sent = 0  # the id of the last entry sent
        self.in_flight: dict[int, tuple[str, int | None]] = {}  # by packet id, oldest first: topic and entry
        self._paused_until: float | None = None
        self._window = WINDOW
        # One message at a time, until an entry is accepted: some brokers hang up as they refuse one,
        # and their reason would be lost among the writes that fail.
        self._probing = True
        self._echoes: list[str] = []
        self._echo_by = math.inf
        self._listening: int | None = None  # the packet that subscribed to them
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribed
        client.on_publish, client.on_message = self._on_acknowledged, self._on_heard
        client.reconnect()
        self._opened = self._waiting_since = time.monotonic()

    @property
    def room(self) -> int:
        return max(0, (1 if self._probing else self._window) - len(self.in_flight)) if self.accepted else 0

    @property
    def acknowledged(self) -> int:
        """The id up to which every entry has been acknowledged."""
        return next((entry - 1 for _, entry in self.in_flight.values() if entry), self.sent)

    @property
    def due(self) -> float:
        """The next deadline at which `step` must be called, even with nothing to read."""
        return min(self._answer_by, self._echo_by, self._paused_until or math.inf)

    @property
    def _answer_by(self) -> float:
        if not self.accepted:
            return self._waiting_since + self.connect_s
        return self._waiting_since + ANSWER_S if self.in_flight else math.inf

    @property
    def brief(self) -> bool:
        return time.monotonic() - self._opened < 5

    @property
    def rejected(self) -> bool:
        """The connection was refused, for a reason that is not temporary."""
        return bool(self.refusal) and str(self.refusal) not in TEMPORARY

    @property
    def ending(self) -> str:
        """Completes the sentence "the broker ...", once the connection has ended."""
        if str(self.refusal) in MISSING_FEATURES:
            return f"refused the connection: {self.refusal}; it must allow retained messages and QoS 1"
        if self.rejected:
            return f"refused the connection: {self.refusal}; check the username and password"
        if self.refusal:
            return f"takes no connection for now: {self.refusal}"
        if not self.accepted:
            return f"{'does not answer' if self.stalled else 'hung up'}; check its port, TLS and certificates"
        if self.stalled:
            return "has stopped acknowledging messages; they are kept, and will be sent again more slowly"
        return "was lost" + "; if this keeps happening, check its access rules" * self.brief

    def room_for_entries(self, now: float) -> int:
        if self._paused_until and now >= self._paused_until:
            self._paused_until = None
        return self.room if self.trusted and not self._paused_until else 0

    def pause(self, until: float) -> None:
        """Send no entry before then."""
        self._paused_until = until

    def listen(self, topics: list[str]) -> None:
        """Subscribe to topics that are about to be published to."""
        self._echoes, self._listening = topics, self.client.subscribe([(topic, 0) for topic in topics])[1]
        self._echo_by = math.inf if self.trusted else time.monotonic() + ANSWER_S / 2

    def send(self, topic: str, payload: bytes, *, retain: bool = False, entry: int | None = None) -> None:
        if not self.in_flight:
            self._waiting_since = time.monotonic()
        self.in_flight[self.client.publish(topic, payload, qos=1, retain=retain).mid] = topic, entry
        self.sent = entry or self.sent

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
        if (now := time.monotonic()) >= self._echo_by:
            self.refused, self._echo_by = dict.fromkeys(self._echoes, NO_ECHO), now + ANSWER_S
        if now >= self._answer_by:
            self.stalled = True
            self.close()
        return client.socket() is not None and not self.stalled

    def close(self) -> None:
        """Drop the socket. Unless DISCONNECT was sent, the broker then publishes the will."""
        if sock := self.client.socket():
            sock.close()

    def _on_connect(
        self, _client: Client, _data: None, _flags: Any, reason: ReasonCode, properties: Any
    ) -> None:
        self.accepted, self.refusal = not reason.is_failure, reason if reason.is_failure else None
        self._window = min(WINDOW, getattr(properties, "ReceiveMaximum", WINDOW))

    def _on_subscribed(
        self, _client: Client, _data: None, packet: int, reasons: Any, _properties: Any
    ) -> None:
        if packet == self._listening and all(reason.is_failure for reason in reasons):
            self._trust()  # a login that may only write has nothing but acknowledgements to go by

    def _on_heard(self, _client: Client, _data: None, message: MQTTMessage) -> None:
        if not message.retain and message.topic in self._echoes:
            self._trust()
        self._on_message(message)

    def _trust(self) -> None:
        self.trusted, self._echo_by = True, math.inf

    def _on_acknowledged(
        self, _client: Client, _data: None, packet: int, reason: ReasonCode, _properties: Any
    ) -> None:
        if packet == next(iter(self.in_flight)):
            self._waiting_since = time.monotonic()
        topic, entry = self.in_flight.pop(packet)
        if reason.is_failure:
            self.refused[topic] = str(reason)
        if entry and reason.is_failure:  # go back to it: what was sent after it will be sent again too
            self.sent = min(self.acknowledged, entry - 1)
            self.pause(time.monotonic() + RETRY_S)
            self.in_flight = {packet: (topic, None) for packet, (topic, _) in self.in_flight.items()}
        if entry:
            self._probing = reason.is_failure
