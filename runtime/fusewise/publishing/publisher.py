"""Gets messages to the broker, in order and at least once, from a thread of its own."""

import logging
import math
import select
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from msgspec.json import encode
from paho.mqtt.client import MQTTMessage

from fusewise.background import Bell
from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.messages import Decision, Event, Info, Message
from fusewise.publishing.client import KEEPALIVE_S, make_client
from fusewise.publishing.discovery import discovery, discovery_topic
from fusewise.publishing.link import Link
from fusewise.publishing.outbox import Outbox
from fusewise.publishing.requests import Request, parse_request

log = logging.getLogger(__name__)

RETRY_S = (0.25, 4.0)  # the first and the longest wait between attempts to connect
FAREWELL_S = 2.0  # how long closing waits for the broker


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
        self._birth_topic = f"{mqtt.discovery_prefix}/status"
        self._outbox = Outbox(folder / f"{name}.outbox", mqtt.outbox_mb * 1e6, report)
        self._inbox: deque[Message | tuple[str, bytes]] = deque()
        self._retained: dict[str, bytes] = {}
        self._unsent: set[str] = set()  # retained topics that this connection has yet to carry
        self._bell = Bell()
        self._link: Link | None = None
        self._dialling: Future[Link] | None = None
        self._dial_at, self._retry_s = 0.0, RETRY_S[0]
        self._close_by = math.inf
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
        if self._thread.ident and not self._thread.is_alive():
            raise RuntimeError("the publisher has stopped")
        self._inbox.extend(messages)
        self._bell.ring()

    def respond(self, request: Request, data: object = None, error: str | None = None) -> None:
        self._inbox.append((f"response/{request.action}", request.response(data, error)))
        self._bell.ring()

    def close(self, hurry: bool = True) -> None:
        """Send what the broker takes (in a `hurry`, at once), say `offline`, and leave the rest on disk."""
        self._close_by = time.monotonic() + FAREWELL_S
        self._bell.ring()
        owed = math.inf
        while self._thread.is_alive():
            self._thread.join(FAREWELL_S / 2)
            if not hurry and len(self._outbox) < owed:
                owed, self._close_by = len(self._outbox), time.monotonic() + FAREWELL_S
        self._outbox.close()
        if self._outbox:
            log.warning(
                "%d messages were not delivered; the next run sends those in the outbox", len(self._outbox)
            )

    def _run(self) -> None:
        readable = False
        while True:
            closing = self._close_by < math.inf  # read first: by then the inbox holds everything
            now = time.monotonic()
            self._sort(now)
            if not self._link:
                self._dial(now)
            if self._link:
                self._serve(self._link, readable, closing)
            self._outbox.save(now)
            if closing and (now >= self._close_by or self._finished()):
                break
            readable = self._wait()
        if self._link:
            if self._finished():
                self._link.client.disconnect()
            self._link.close()

    def _finished(self) -> bool:
        if self._link:
            return self._link.accepted and not self._link.flying
        return not self._dialling

    def _wait(self) -> bool:
        """Sleep until there is something to do. True if the broker has sent something."""
        until = min(
            self._outbox.due(), self._close_by, math.inf if self._link or self._dialling else self._dial_at
        )
        timeout = min(max(until - time.monotonic(), 0), KEEPALIVE_S / 3)
        sock = self._link and self._link.client.socket()
        writers = [sock] if self._link and sock and self._link.client.want_write() else []
        readers: list[Any] = [self._bell, sock] if sock else [self._bell]
        ready = select.select(readers, writers, [], timeout)[0]
        if self._bell in ready:
            self._bell.clear()
        return sock in ready

    def _sort(self, now: float) -> None:
        for _ in range(len(self._inbox)):
            message = self._inbox.popleft()
            if isinstance(message, Decision | Event):
                self._outbox.add(message.topic, encode(message), now)
            elif isinstance(message, tuple):
                if self._link and self._link.accepted:  # a response is of no use later
                    self._link.send(self._base + message[0], message[1])
            else:
                if isinstance(message, Info) and self._mqtt.home_assistant:
                    topic = discovery_topic(self._mqtt.discovery_prefix, self._name)
                    self._retain(topic, encode(discovery(self._name, message)))
                self._retain(self._base + message.topic, encode(message))

    def _retain(self, topic: str, payload: bytes) -> None:
        self._retained[topic] = payload
        self._unsent.add(topic)

    def _serve(self, link: Link, readable: bool, closing: bool) -> None:
        greeted = link.accepted
        alive = link.step(readable)
        self._outbox.settle(link.acknowledged)
        if alive:
            if link.accepted and not greeted:
                self._greet(link)
            self._send(link, closing)
        if not alive or link.client.socket() is None:
            self._link = None
            self._back_off(link.ending)

    def _greet(self, link: Link) -> None:
        log.info("Connected to %s", self._mqtt.url)
        self._retry_s = RETRY_S[0]
        topics = [f"{self._base}request/{action}" for action in self._mqtt.requests]
        for topic in topics + [self._birth_topic] * self._mqtt.home_assistant:
            link.client.subscribe(topic, qos=1)
        self._retain(self._base + "availability", b"online")
        self._unsent.update(self._retained)  # the broker may have forgotten them

    def _send(self, link: Link, closing: bool) -> None:
        availability = self._base + "availability"
        if closing and link.accepted and not self._outbox and self._retained[availability] != b"offline":
            self._retain(availability, b"offline")
        if self._unsent and link.room > 0:
            for topic, payload in self._retained.items():  # discovery was first in, so it goes before state
                if topic in self._unsent:
                    link.send(topic, payload, retain=True)
            self._unsent.clear()
        if link.room > 0:
            for letter in self._outbox.read(link.sent, link.room):
                link.send(self._base + letter.topic, letter.payload, letter=letter.id)

    def _dial(self, now: float) -> None:
        if self._dialling and self._dialling.done():
            dialling, self._dialling = self._dialling, None
            try:
                self._link = dialling.result()
            except (OSError, UserError) as error:
                self._back_off(f"cannot be reached: {error}")
        elif not self._dialling and now >= self._dial_at:
            self._dialling = self._bell.after(self._connect)

    def _connect(self) -> Link:
        client = make_client(self._mqtt, f"fusewise-{self._name}")
        client.will_set(self._base + "availability", b"offline", qos=1, retain=True)
        return Link(client, self._on_message)

    def _back_off(self, what: str) -> None:
        self._report(f"the broker {self._mqtt.url} {what}")
        self._dial_at = time.monotonic() + self._retry_s
        self._retry_s = min(self._retry_s * 2, RETRY_S[1])

    def _on_message(self, message: MQTTMessage) -> None:
        if message.retain:
            return
        action = message.topic.removeprefix(self._base + "request/")
        if action in self._mqtt.requests:
            self._ask(parse_request(action, bytes(message.payload)))
        elif message.topic == self._birth_topic and message.payload == b"online":
            self._unsent.update(self._retained)
