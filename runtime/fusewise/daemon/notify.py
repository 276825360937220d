"""Telling systemd that the daemon is ready, and still alive."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    """Does nothing outside a `Type=notify` service."""
    if (address := os.environ.get("NOTIFY_SOCKET")) and hasattr(socket, "AF_UNIX"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.setblocking(False)
            sock.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
