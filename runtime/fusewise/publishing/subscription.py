"""Listening to devices."""

import ssl
import sys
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
def subscribe(
    mqtt: Mqtt,
    hear: Callable[[Heard], object],
    device: str = "+",
    link: Callable[[str], object] | None = None,
) -> Iterator[Client]:
    """Call `hear`, from another thread, with all that a device or the whole fleet says.

    The subscription stands when the block begins. A broker that goes away later is waited for.

    With a `link`, so is one that is not there yet. It is called with each new trouble in words, and with ""
    whenever the subscription stands. A login or a certificate that is refused at the start is still raised.
    """
    client = make_client(mqtt)
    outcome: SimpleQueue[ReasonCode] = SimpleQueue()
    told: str | None = None

    def tell(trouble: str) -> None:
        nonlocal told
        if link and trouble != told:
            link(trouble and f"The broker {mqtt.url} {trouble}. Trying again until it works.")
        told = trouble

    def settle(reason: ReasonCode) -> None:
        if not (reason.is_failure and starting):
            tell(_refused(reason) if reason.is_failure else "")
        if starting:
            outcome.put(reason)

    def on_connect(_client: Client, _data: None, _flags: Any, reason: ReasonCode, _props: Any) -> None:
        if reason.is_failure:
            settle(reason)
        else:
            client.subscribe(f"fusewise/{device}/#", qos=1)

    def on_message(_client: Client, _data: None, message: MQTTMessage) -> None:
        _, name, topic = message.topic.split("/", 2)
        hear(Heard(name, topic, bytes(message.payload), message.retain))

    def on_disconnect(*_: Any) -> None:
        if told == "":
            tell("was lost")

    def fail(trouble: str, may_pass: bool) -> None:
        if not (link and may_pass):
            raise UserError(f"the broker {mqtt.url} {trouble}") from None
        tell(trouble)

    client.on_connect, client.on_message, client.on_disconnect = on_connect, on_message, on_disconnect
    client.on_subscribe = lambda _client, _data, _mid, reasons, _props: settle(reasons[0])
    client.on_connect_fail = lambda *_: tell(_unreached(sys.exception()))  # paho calls it as it catches one
    starting = True
    try:
        client.reconnect()
    except OSError as error:
        fail(_unreached(error), may_pass=not isinstance(error, ssl.SSLError))
        starting = False
    client.loop_start()
    try:
        try:
            if starting and (reason := outcome.get(timeout=TIMEOUT_S)).is_failure:
                fail(_refused(reason), may_pass=False)
        except Empty:
            fail("does not answer. Check its port, TLS and certificates", may_pass=True)
        starting = False
        yield client
    finally:
        client.on_disconnect = None
        client.disconnect()
        client.loop_stop()


def _unreached(error: BaseException | None) -> str:
    return f"cannot be reached: {error}. Check its address"


def _refused(reason: ReasonCode) -> str:
    return f"refused: {reason}. Check the username and password"
