"""How every part of fusewise reaches a broker."""

import os
import socket
import ssl
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError

KEEPALIVE_S = 15  # a frozen broker is noticed within twice this


def make_client(mqtt: Mqtt, client_id: str = "", mqtt5: bool = False) -> Client:
    """A client that knows its broker but has not contacted it.

    Follow with `loop_start()`, which keeps trying, or `reconnect()`, which tries once and raises OSError.
    """
    client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5 if mqtt5 else MQTTv311)
    client.suppress_exceptions = True  # else one failed callback ends the network thread, unnoticed
    client.max_inflight_messages = 0  # callers keep their own window
    client.on_socket_open = _send_at_once
    client.reconnect_delay_set(1, 4)
    if mqtt.username:
        client.username_pw_set(mqtt.username, read_password(mqtt))
    if mqtt.tls:
        client.tls_set_context(_tls(mqtt))
    client.connect_async(*mqtt.address, keepalive=KEEPALIVE_S)
    return client


def read_password(mqtt: Mqtt) -> str | None:
    if mqtt.password_file:
        try:
            return _credential(mqtt.password_file).read_text(encoding="utf-8-sig").rstrip("\r\n")
        except OSError as error:
            raise UserError(f"cannot read password_file {mqtt.password_file}: {error.strerror}") from None
        except UnicodeError:
            raise UserError(f"password_file {mqtt.password_file} must be saved as UTF-8") from None
    if mqtt.password_env and mqtt.password_env not in os.environ:
        # Not repeated here, in case the password itself was put in its place.
        raise UserError("the environment variable that password_env names is not set; export it")
    return os.environ[mqtt.password_env] if mqtt.password_env else None


def _tls(mqtt: Mqtt) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=mqtt.ca_file and _credential(mqtt.ca_file))
    except OSError as error:
        raise UserError(f"cannot use ca_file {mqtt.ca_file} as a PEM certificate: {error.strerror}") from None
    # Python 3.13 began to demand extensions that an authority made by mosquitto's manual lacks.
    # The chain and the host name are still verified.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if mqtt.cert_file:
        try:
            key = mqtt.key_file and _credential(mqtt.key_file)
            context.load_cert_chain(_credential(mqtt.cert_file), key, password="")  # never prompt
        except OSError as error:
            raise UserError(
                f"cannot use cert_file {mqtt.cert_file} with its key: {error.strerror}. "
                "Both must be PEM files, and the key must have no passphrase"
            ) from None
    return context


def _credential(path: Path) -> Path:
    """A deployed device's `credentials` folder is root's alone; systemd hands the service copies."""
    copies = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(copies, path.name) if copies and path.parent.name == "credentials" else path


def _send_at_once(_client: Client, _userdata: None, sock: Any) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
