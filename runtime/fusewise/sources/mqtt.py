"""A node's topic on a broker: mqtt://host:1883/topic. A message is one sample, part of one, or a batch.

What a wildcard matched goes before the message, and says whose values they are.
"""

import errno
import re
import select
import time
from itertools import zip_longest
from typing import Any
from urllib.parse import unquote

from fusewise.config.inputs import Source
from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.ingest.lines import TOPIC_ENDS
from fusewise.publishing.client import make_client
from fusewise.sources.relay import Relay

LARGEST = 1 << 20  # bytes in a message
ANSWER_S = 10.0  # for the broker to confirm the subscription
TICK_S = 1.0  # how often paho gets to keep the connection alive


class MqttPort(Relay):
    """On the device's own broker, the login and certificates of [mqtt] are used; on another, none.

    The relay's thread drives paho, in place of paho's own, so that any failure reaches `read`.
    """

    def __init__(self, source: Source, own: Mqtt | None) -> None:
        scheme, _, address, topic = source.url.split("/", 3)
        self._topic = unquote(topic)
        try:
            broker = Mqtt(f"{scheme}//{address}")
        except ValueError as error:
            raise UserError(f"{source.title}: {error}") from error
        self._client = make_client(
            own if own and (own.address, own.tls) == (broker.address, broker.tls) else broker
        )
        self._client.suppress_exceptions = False
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscribed
        self._client.on_message = self._received
        self._client.reconnect()
        self._answer_by: float | None = time.monotonic() + ANSWER_S
        super().__init__(self._listen)

    def _listen(self) -> None:
        client = self._client
        try:
            while not self._closed.is_set():
                if not (sock := client.socket()):
                    raise ConnectionError(errno.ECONNRESET, "the connection to the broker was lost")
                if self._answer_by and time.monotonic() > self._answer_by:
                    raise TimeoutError(errno.ETIMEDOUT, "the broker does not answer; check its port and TLS")
                if not getattr(sock, "pending", bool)():  # `select` cannot see bytes that TLS has buffered
                    # The relay's socket becomes readable when the port is closed.
                    select.select([sock, self._writer], [sock] * client.want_write(), [], TICK_S)
                client.loop_read()
                if client.want_write():
                    client.loop_write()
                client.loop_misc()
        finally:
            client.disconnect()
            if sock := client.socket():
                sock.close()

    def _connected(self, _client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            text = f"the broker refused: {reason}; put the login under [mqtt]"
            raise ConnectionError(errno.ECONNRESET, text)
        self._client.subscribe(self._topic, qos=1)

    def _subscribed(self, _client: Any, _data: Any, _id: int, reasons: Any, _properties: Any) -> None:
        if reasons[0].is_failure:
            raise ConnectionError(errno.ECONNRESET, f"the broker refused the topic {self._topic}")
        self._answer_by = None

    def _received(self, _client: Any, _data: Any, message: Any) -> None:
        if message.retain:  # an old reading, not a sample of now
            return
        payload = message.payload.strip() if len(message.payload) <= LARGEST else b"a message past the limit"
        if payload.startswith((b"{\n", b"{\r", b"[\n", b"[\r")):  # indented JSON
            payload = b" ".join(payload.splitlines())
        levels = zip_longest(message.topic.split("/"), self._topic.split("/"), fillvalue="#")
        if subject := "_".join(level for level, asked in levels if asked in ("+", "#") and level != "#"):
            prefix = (re.sub(r"\W+", "_", subject)[:200] + TOPIC_ENDS).encode()
            payload = b"\n".join(prefix + line for line in payload.splitlines())
        self._send(payload + b"\n")
