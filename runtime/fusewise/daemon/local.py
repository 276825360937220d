"""A Unix socket in the state folder, by which its owner makes requests with no broker.

A client sends the action, a line break and the JSON body, and closes its side. It then reads the response.
"""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

from fusewise.publishing.requests import BODIES, LESSON_LIMIT_BYTES, Request, parse_request

AVAILABLE = hasattr(socket, "AF_UNIX")  # not on Windows
LONGEST_ADDRESS = 100  # bytes
TIMEOUT_S = 60.0


def socket_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.socket"


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A socket's address is short, so a deep folder is named by its descriptor."""
    if len(os.fsencode(path)) <= LONGEST_ADDRESS:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def serve(path: Path, ask: Callable[[Request], None]) -> None:
    """Until the process ends. The caller holds the device's lock, so a socket that is there is stale."""
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with _address(path) as address:
        listener.bind(address)
    path.chmod(0o600)
    listener.listen()

    def accept() -> None:
        while True:
            with suppress(OSError):
                threading.Thread(target=_converse, args=(listener.accept()[0], ask), daemon=True).start()

    threading.Thread(target=accept, name="requests", daemon=True).start()


def _converse(connection: socket.socket, ask: Callable[[Request], None]) -> None:
    with suppress(OSError), connection, connection.makefile("rb") as incoming:
        connection.settimeout(TIMEOUT_S)
        if (action := incoming.readline(16).decode(errors="replace").strip()) in BODIES:
            request, responses = (
                parse_request(action, incoming.read(LESSON_LIMIT_BYTES + 1)),
                SimpleQueue[bytes](),
            )
            request.reply = responses.put
            ask(request)
            connection.sendall(responses.get())


def exchange(path: Path, action: str, body: bytes) -> bytes:
    """The response; nothing if the device stopped first, or if the action is none that it knows."""
    with socket.socket(socket.AF_UNIX) as connection, _address(path) as address:
        connection.settimeout(TIMEOUT_S)
        connection.connect(address)
        connection.sendall(action.encode() + b"\n" + body)
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as incoming:
            return incoming.read()
