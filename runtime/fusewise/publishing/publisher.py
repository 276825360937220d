"""Gets messages to the broker, in order and at least once, from a thread of its own."""

import logging
import math
import select
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec.json import encode
from paho.mqtt.client import MQTTMessage

from fusewise.base.wakeup import Wakeup
from fusewise.config.outputs import Mqtt
from fusewise.messages import Decision, Event, Health, Info, Message
from fusewise.publishing.client import KEEPALIVE_S, make_client
from fusewise.publishing.link import RETRY_S, Link, dropped
from fusewise.publishing.outbox import Outbox
from fusewise.publishing.reconnector import Reconnector
from fusewise.publishing.requests import Request, parse_request
from fusewise.publishing.retained import Retained
from fusewise.publishing.throttle import Throttle

log = logging.getLogger(__name__)

CLOSE_TIMEOUT_S = 2.0  # how long closing waits for the broker


class Publisher:
    """Decisions and events queue in the outbox. A retained topic sends only its latest, and first.

    The caller's thread touches nothing but `_inbox`, so neither the network nor the disk can stall it.
    """

    def __init__(
        self,
        name: str,
        mqtt: Mqtt,
        folder: Path,
        report: Callable[[str], None],
        ask: Callable[[Request], None],
    ) -> None:
        make_client(mqtt)  # a missing password or certificate is refused now, not retried for ever
        self._name, self._mqtt, self._report, self._ask = name, mqtt, report, ask
        self._base = f"fusewise/{name}/"
        self._availability, self._birth_topic = self._base + "availability", f"{mqtt.discovery_prefix}/status"
        self._outbox = Outbox(folder / f"{name}.outbox", mqtt.outbox_mb * 1e6, report)
        self._inbox: deque[Message | tuple[str, bytes]] = deque()
        self._received: list[MQTTMessage] = []  # handled outside paho's callback, which hides exceptions
        self._retained, self._throttle, self._wakeup = Retained(name, mqtt), Throttle(), Wakeup()
        self._reconnector = Reconnector(self._connect, self._wakeup, self._report_broker)
        self._link: Link | None = None
        self._resend_at = self._close_by = math.inf
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)

    @property
    def backlog(self) -> int:
        return self._outbox.overdue

    @property
    def dropped(self) -> int:
        return self._outbox.dropped

    def start(self) -> None:
        self._thread.start()

    def publish(self, messages: Sequence[Message]) -> None:
        self._inbox.extend(messages)
        self._wakeup.wake()

    def respond(self, request: Request, data: object = None, error: str | None = None) -> None:
        self._inbox.append((f"response/{request.action}", request.response(data, error)))
        self._wakeup.wake()

    def close(self, hurry: bool = True) -> None:
        """Send what the broker takes (in a `hurry`, at once), say `offline`, and leave the rest on disk."""
        self._close_by = time.monotonic() + CLOSE_TIMEOUT_S
        self._wakeup.wake()
        pending = math.inf
        while self._thread.is_alive():
            self._thread.join(CLOSE_TIMEOUT_S / 2)
            if not hurry and len(self._outbox) < pending:
                pending, self._close_by = len(self._outbox), time.monotonic() + CLOSE_TIMEOUT_S
        try:
            self._drain_inbox(time.monotonic())  # what a thread that failed has left
        finally:
            self._outbox.close()
        if self._outbox:
            log.warning(
                "%d messages were not delivered; the next run sends those in the outbox", len(self._outbox)
            )

    def _run(self) -> None:
        try:
            readable = False
            while self._step(readable):
                readable = self._wait()
            if self._link and self._finished():
                self._link.client.disconnect()
        finally:
            if self._link:
                self._link.close()
                self._link = None

    def _step(self, readable: bool) -> bool:
        """False when it is time to end."""
        closing = self._close_by < math.inf  # read first: by then the inbox holds everything
        now = time.monotonic()
        self._drain_inbox(now)
        self._link = self._link or self._reconnector.poll(now)
        if self._link:
            self._serve(self._link, readable, closing)
        self._outbox.save(now)
        return not (closing and (now >= self._close_by or self._finished()))

    def _finished(self) -> bool:
        if self._link:
            return self._link.accepted and not (self._link.in_flight or self._outbox or self._retained.unsent)
        return not self._reconnector.busy

    def _wait(self) -> bool:
        """Sleep until there is something to do. True if the broker has sent something."""
        link, now = self._link, time.monotonic()
        due = min(link.due, self._resend_at) if link else self._reconnector.due
        until = min(self._outbox.due(), self._close_by, due)
        sock = link and link.client.socket()
        writers = [sock] if link and sock and link.client.want_write() else []
        readers: list[Any] = [self._wakeup, sock] if sock else [self._wakeup]
        ready = select.select(readers, writers, [], min(max(until - now, 0), KEEPALIVE_S / 3))[0]
        if self._wakeup in ready:
            self._wakeup.clear()
        return sock in ready

    def _drain_inbox(self, now: float) -> None:
        for _ in range(len(self._inbox)):
            message = self._inbox.popleft()
            if isinstance(message, Decision | Event):
                self._outbox.add(message.topic, encode(message), now)
            elif not isinstance(message, tuple):
                self._retained.update(message)
            elif self._link and self._link.accepted:  # a response is of no use later
                self._link.send(self._base + message[0], message[1])

    def _serve(self, link: Link, readable: bool, closing: bool) -> None:
        was_accepted, alive = link.accepted, link.step(readable)
        self._outbox.settle(link.acknowledged)
        while self._received:
            self._on_message(self._received.pop(0))
        while link.refused:
            self._note_refusal(*link.refused.popitem())
        if alive:
            if link.accepted and not was_accepted:
                self._on_connected(link)
            self._send_retained(link, closing)
            self._send_entries(link)
        if not alive or link.client.socket() is None:
            self._on_disconnected(link)

    def _on_disconnected(self, link: Link) -> None:
        self._link = None
        self._reconnector.ended(link)
        if link.stalled and link.accepted:
            self._throttle.slow_down(time.monotonic())
        if link.accepted and self._retained.ended([topic for topic, _ in link.in_flight.values()]):
            topic = self._retained.discovery
            self._report_broker(
                f"will not take {topic}; allow that topic and its {len(self._retained.payloads[topic])} "
                "bytes, or set home_assistant = false"
            )

    def _on_connected(self, link: Link) -> None:
        log.info("Connected to %s", self._mqtt.url)
        link.listen([self._availability, self._base + Info.topic, self._base + Health.topic])
        topics = [f"{self._base}request/{action}" for action in self._mqtt.requests]
        for topic in topics + [self._birth_topic] * self._mqtt.home_assistant:
            link.client.subscribe(topic, qos=1)
        self._retained.connected()

    def _send_retained(self, link: Link, closing: bool) -> None:
        retained = self._retained
        if (
            closing
            and link.accepted
            and not self._outbox
            and retained.payloads[self._availability] != b"offline"
        ):
            retained.put(self._availability, b"offline")
        if time.monotonic() >= self._resend_at:
            self._resend_at = math.inf
            retained.unsent.update(topic for topic in retained.payloads if topic.startswith(self._base))
        for topic in [topic for topic in retained.payloads if topic in retained.unsent][: link.room]:
            link.send(topic, retained.payloads[topic], retain=True)
            retained.unsent.remove(topic)

    def _send_entries(self, link: Link) -> None:
        now = time.monotonic()
        if (room := link.room_for_entries(now)) <= 0:
            return
        rate = self._throttle.rate(now)
        entries = self._outbox.read(link.sent, math.ceil(min(room, rate / 10)))
        for entry in entries:
            link.send(self._base + entry.topic, self._outbox.outgoing(entry, now), entry=entry.id)
        if entries and rate < math.inf:
            link.pause(now + len(entries) / rate)

    def _note_refusal(self, topic: str, reason: str) -> None:
        if topic.startswith(self._base):
            self._resend_at = min(self._resend_at, time.monotonic() + RETRY_S)
            self._report_broker(f"{dropped(self._base, reason)}; until then they are kept")
        else:
            self._retained.denied.add(topic)
            self._report_broker(f"drops {topic} ({reason}); allow it, or set home_assistant = false")

    def _report_broker(self, what: str) -> None:
        self._report(f"the broker {self._mqtt.url} {what}")

    def _connect(self, mqtt5: bool) -> Link:
        client = make_client(self._mqtt, f"fusewise-{self._name}", mqtt5)
        client.will_set(self._availability, b"offline", qos=1, retain=True)
        return Link(client, self._received.append)

    def _on_message(self, message: MQTTMessage) -> None:
        action = message.topic.removeprefix(self._base + "request/")
        if message.retain:  # and so no request, which must be live
            self._retained.found(message.topic, bytes(message.payload))
        elif action in self._mqtt.requests:
            self._ask(parse_request(action, bytes(message.payload)))
        elif message.topic == self._birth_topic and message.payload == b"online":
            self._retained.denied.clear()
            self._retained.resend()
