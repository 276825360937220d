"""Reaching a device from the command line: by its socket, through its broker, or in its folder."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any, NamedTuple, TypeVar

import msgspec

from fusewise.config import Config
from fusewise.daemon import local
from fusewise.errors import UserError
from fusewise.publishing.requests import Body

T = TypeVar("T")

SERVICE_STATE = "/var/lib/fusewise-{name}"  # where systemd keeps that of a deployed device
RETAINED_S = 1.0  # that a broker may take to send what it holds
RESPONSE_S = 30.0
AGAIN_S = 3.0  # after which a request that changes nothing is sent again


class NotRunning(UserError):
    pass


class NotOurs(UserError):
    """There is a state folder that only another user can look into."""


class Device(NamedTuple):
    where: str
    exchange: Callable[[str, Body], bytes]
    running: bool = True  # otherwise only its state folder is there

    def ask(self, action: str, body: Body, kind: type[T]) -> T:
        """The response's data. Its error is raised."""
        response = msgspec.json.decode(self.exchange(action, body))
        if response["status"] != "ok":
            raise UserError(response["error"])
        return msgspec.convert(response["data"], kind)


@contextmanager
def running(config: Config, state: Path | None, action: str, remote: bool = True) -> Iterator[Device]:
    """The device on this machine or else, if `remote`, on the broker. NotRunning says why there is none."""
    service = Path(SERVICE_STATE.format(name=config.name))
    for folder in [state] if state else [config.state_folder, service]:
        if _listens(path := local.socket_path(folder, config.name), config.name):
            yield Device("on this machine", partial(_by_socket, path))
            return
    absent = f"{config.name} is not running here, with its state in {state or config.state_folder}"
    if not (remote and config.mqtt):
        raise NotRunning(f"{absent}. Start it with `fusewise run`")
    if action not in config.mqtt.requests:
        raise NotRunning(f'{absent}. To reach it over MQTT, add "{action}" to [mqtt] requests and deploy')
    with _on_broker(config, action, absent) as device:
        yield device


def _listens(path: Path, name: str) -> bool:
    if not local.AVAILABLE:
        return False
    try:
        local.exchange(path, "", b"")
    except PermissionError:
        raise NotOurs(f"{name} belongs to another user, with its state in {path.parent}. Use sudo") from None
    except TimeoutError:
        raise UserError(f"{name} is running here, but does not answer") from None
    except OSError:
        return False
    return True


def _by_socket(path: Path, action: str, body: Body) -> bytes:
    with suppress(OSError):
        if response := local.exchange(path, action, msgspec.json.encode(body)):
            return response
    raise UserError(_unanswered(action, "the device stopped before it answered"))


def _unanswered(action: str, what: str) -> str:
    return what + ". `teach --list` shows which lessons it has" * (action == "teach")


@contextmanager
def _on_broker(config: Config, action: str, absent: str) -> Iterator[Device]:
    from fusewise.publishing.subscription import Heard, subscribe  # paho and TLS are slow to import

    assert config.mqtt
    said: dict[str, Any] = {}
    known, responses = Event(), SimpleQueue[bytes | None]()

    def hear(heard: Heard) -> None:
        if heard.topic.startswith("response/"):
            responses.put(heard.payload)
        elif heard.topic == "availability":
            said["online"] = heard.payload == b"online"
            if not said["online"]:
                responses.put(None)
        elif heard.topic == "info":
            said["requests"] = msgspec.json.decode(heard.payload).get("requests", [])
        if len(said) == 2:
            known.set()

    def exchange(action: str, body: Body) -> bytes:
        if action not in said["requests"]:
            raise UserError(f'{config.name} does not take that. Add "{action}" to [mqtt] requests and deploy')
        body.transaction = secrets.token_hex(8)
        patience = AGAIN_S if action == "clip" else RESPONSE_S
        for _ in range(round(RESPONSE_S / patience)):
            client.publish(f"fusewise/{config.name}/request/{action}", msgspec.json.encode(body), qos=1)
            with suppress(Empty):
                while (response := responses.get(timeout=patience)) is not None:
                    if body.transaction.encode() in response:
                        return response
                break  # the device has gone offline
        raise UserError(_unanswered(action, f"{config.name} did not answer through {url}"))

    with ExitStack() as stack:
        url = config.mqtt.url
        try:
            client = stack.enter_context(subscribe(config.mqtt, hear, config.name))
        except UserError as error:
            raise NotRunning(f"{absent}, and {error}") from None
        if not (known.wait(RETAINED_S) and said["online"]):
            raise NotRunning(f"{absent}, and is not online at {url}")
        yield Device(f"at {url}", exchange)
