"""Sending a request to a device through the broker, and waiting for its response."""

import secrets
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

import msgspec
from paho.mqtt.client import Client

from fusewise.errors import UserError
from fusewise.publishing.requests import Body
from fusewise.publishing.subscription import Heard
from fusewise.tools.monitor.fleet import Fleet

T = TypeVar("T")

PATIENCE_S = {"clip": 10.0, "teach": 30.0}
LOOK_S = 0.1  # how often a wait looks whether the device is still there


class Unanswered(UserError):
    """The device may or may not have carried the request out."""


class Response(msgspec.Struct):
    transaction: str
    data: object = None
    error: str | None = None


class Relay:
    """The only part of the page's server that publishes. Any thread may ask."""

    client: Client  # set once there is a subscription

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._waiting: dict[tuple[str, str], SimpleQueue[Response]] = {}  # by device and transaction

    def hear(self, heard: Heard) -> None:
        if self._waiting and heard.topic.startswith("response/"):
            with suppress(ValueError, msgspec.DecodeError, RecursionError, KeyError):
                response = msgspec.json.decode(heard.payload, type=Response)
                self._waiting[heard.device, response.transaction].put(response)

    def obstacle(self, name: str, action: str) -> str | None:
        """Why the device cannot be asked now, if it cannot."""
        device = self._fleet.devices.get(name)
        if not self.client.is_connected():
            return "The broker is out of reach."
        if not device or not device.presence.online:
            return f"{name} is offline."
        if device.absence:
            return f"{name} is silent."
        if not device.info or action not in device.info.requests:
            return (
                f'{name} does not allow this. Add "{action}" to requests in the [mqtt] section of its '
                "config, and restart or deploy it."
            )
        return None

    def ask(self, name: str, action: str, body: Body, kind: type[T]) -> T:
        """The response's data. UserError says why there is none."""
        if obstacle := self.obstacle(name, action):
            raise UserError(obstacle)
        body.transaction = transaction = secrets.token_hex(8)
        responses = self._waiting[name, transaction] = SimpleQueue()
        try:
            # At QoS 1 it would be sent again after an outage, when "the last ten seconds" are other ones.
            self.client.publish(f"fusewise/{name}/request/{action}", msgspec.json.encode(body), qos=0)
            response = self._await(responses, name, action)
        finally:
            del self._waiting[name, transaction]
        if response.error:
            raise UserError(f"{name} says: {response.error}")
        try:
            return msgspec.convert(response.data, kind)
        except msgspec.ValidationError as error:
            raise Unanswered(f"The answer of {name} cannot be read: {error}.") from None

    def _await(self, responses: SimpleQueue[Response], name: str, action: str) -> Response:
        deadline = time.monotonic() + PATIENCE_S[action]
        while time.monotonic() < deadline:
            with suppress(Empty):
                return responses.get(timeout=LOOK_S)
            if obstacle := self.obstacle(name, action):
                raise Unanswered(f"No answer came. {obstacle}")
        raise Unanswered(
            f"{name} did not answer in {PATIENCE_S[action]:g} s. If it is running, check that the "
            f"monitor's login may publish to fusewise/{name}/request/{action}."
        )
