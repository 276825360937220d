"""A node's topic on a broker: mqtt://host:1883/topic. A message is one sample or a batch."""

import errno
from typing import Any
from urllib.parse import unquote

from fusewise.config.inputs import Source
from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.publishing.client import make_client
from fusewise.sources.relay import Relay

LARGEST = 1 << 20  # bytes in a message


class MqttPort(Relay):
    """On the device's own broker, the login and certificates of [mqtt] are used; on another, none."""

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
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscribed
        self._client.on_message = self._received
        self._client.on_disconnect = lambda *_: self._fail("the broker closed the connection")
        self._client.reconnect()
        super().__init__()
        self._client.loop_start()

    def _connected(self, _client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._fail(f"the broker refused: {reason}; put the login under [mqtt]")
        else:
            self._client.subscribe(self._topic, qos=1)

    def _subscribed(self, _client: Any, _data: Any, _id: int, reasons: Any, _properties: Any) -> None:
        if reasons[0].is_failure:
            self._fail(f"the broker refused the topic {self._topic}")

    def _received(self, _client: Any, _data: Any, message: Any) -> None:
        if message.retain:  # an old reading, not a sample of now
            return
        payload = message.payload.strip() if len(message.payload) <= LARGEST else b"a message past the limit"
        if payload.startswith((b"{\n", b"{\r", b"[\n", b"[\r")):  # indented JSON
            payload = b" ".join(payload.splitlines())
        self._send(payload + b"\n")

    def _fail(self, reason: str) -> None:
        if isinstance(self._ended, EOFError):
            self._end(ConnectionError(errno.ECONNRESET, reason))

    def close(self) -> None:
        super().close()
        self._client.disconnect()
        self._client.loop_stop()
