"""Sources that `select` can watch as they are: sockets anywhere, and other descriptors on POSIX."""

import errno
import os
import select
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

MOST = 1 << 14  # bytes from one `read`, so that a flood takes neither all the time nor much memory
CONNECT_S = 1.0


class Descriptor:
    def __init__(self, descriptor: int, ended: Exception) -> None:
        self._descriptor, self._ended = descriptor, ended

    def fileno(self) -> int:
        return self._descriptor

    def read(self) -> bytes:
        waiting = b""
        while len(waiting) < MOST and select.select([self._descriptor], [], [], 0)[0]:
            try:
                chunk = self._receive()
                if not chunk:
                    raise self._ended.with_traceback(None)
            except BlockingIOError:
                break
            except (OSError, EOFError):
                if waiting:  # hand over what came first; the next call fails again
                    break
                raise
            waiting += chunk
            if len(chunk) < 1024:
                break
        return waiting

    def _receive(self) -> bytes:
        return os.read(self._descriptor, MOST)

    def close(self) -> None:
        os.close(self._descriptor)


class Pipe(Descriptor):
    """A descriptor that is not reopened once it ends."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, EOFError())


def standard_input() -> Pipe:
    return Pipe(os.dup(0))


def named_pipe(path: Path) -> Pipe:
    """Held open for writing too, so that one writer after another can use it."""
    return Pipe(os.open(path, os.O_RDWR | os.O_NONBLOCK))


class SocketPort(Descriptor):
    """On Windows a socket is no file, so `os.read` and `os.close` would not do."""

    def __init__(self, sock: socket.socket, ended: Exception) -> None:
        sock.setblocking(False)
        self._socket = sock
        super().__init__(sock.fileno(), ended)

    def _receive(self) -> bytes:
        return self._socket.recv(MOST)

    def close(self) -> None:
        self._socket.close()


class TcpPort(SocketPort):
    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        sock = socket.create_connection((address.hostname, address.port or 0), CONNECT_S)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # a board that lost power sends no FIN
        for option in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL", "TCP_KEEPCNT"):
            with suppress(AttributeError, OSError):  # each system has only some of them
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), 3)
        super().__init__(sock, ConnectionResetError(errno.ECONNRESET, "closed by the peer"))
