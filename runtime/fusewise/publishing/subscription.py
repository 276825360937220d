"""Listening to devices."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.publishing.client import make_client

TIMEOUT_S = 10


class Heard(NamedTuple):
    device: str
    topic: str  # what follows fusewise/<device>/
    payload: bytes
    retained: bool


@contextmanager
def subscribe(mqtt: Mqtt, hear: Callable[[Heard], object], device: str = "+") -> Iterator[Client]:
    """Call `hear`, from another thread, with all that a device or the whole fleet says.

    The subscription stands when the block begins. A broker that goes away later is waited for.
    """
    client = make_client(mqtt)
    outcome: SimpleQueue[ReasonCode] = SimpleQueue()

    def on_connect(_client: Client, _data: None, _flags: Any, reason: ReasonCode, _props: Any) -> None:
        if reason.is_failure:
            outcome.put(reason)
        else:
            client.subscribe(f"fusewise/{device}/#", qos=1)

    def on_message(_client: Client, _data: None, message: MQTTMessage) -> None:
        _, name, topic = message.topic.split("/", 2)
        hear(Heard(name, topic, bytes(message.payload), message.retain))

    client.on_connect, client.on_message = on_connect, on_message
    client.on_subscribe = lambda _client, _data, _mid, reasons, _props: outcome.put(reasons[0])
    try:
        client.reconnect()
    except OSError as error:
        raise UserError(f"the broker {mqtt.url} cannot be reached: {error}. Check its address") from None
    client.loop_start()
    try:
        try:
            reason = outcome.get(timeout=TIMEOUT_S)
        except Empty:
            raise UserError(
                f"the broker {mqtt.url} does not answer. Check its port, TLS and certificates"
            ) from None
        if reason.is_failure:
            raise UserError(f"the broker {mqtt.url} refused: {reason}. Check the username and password")
        yield client
    finally:
        client.disconnect()
        client.loop_stop()
