"""Sources that are a descriptor already: serial ports, TCP, pipes and standard input."""

import errno
import os
import select
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from fusewise.config.inputs import Source
from fusewise.errors import UserError

MOST = 1 << 18  # bytes from one `read`, so that a flood cannot starve everything else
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
                chunk = os.read(self._descriptor, MOST)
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

    def close(self) -> None:
        os.close(self._descriptor)


class Pipe(Descriptor):
    """Anything whose end is the end for good."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, EOFError())


def standard_input() -> Pipe:
    return Pipe(os.dup(0))


def named_pipe(path: Path) -> Pipe:
    """Held open for writing too, so that one writer after another can use it."""
    return Pipe(os.open(path, os.O_RDWR | os.O_NONBLOCK))


class SerialPort(Descriptor):
    def __init__(self, source: Source) -> None:
        import termios

        import serial

        try:
            self._serial = serial.Serial(source.url, source.baud, timeout=0, exclusive=True)
        except (OSError, termios.error) as error:
            code = error.args[0] if error.args and isinstance(error.args[0], int) else errno.EIO
            reasons = {
                errno.EACCES: "permission denied; add this user to the dialout group and log in again",
                errno.EAGAIN: "in use by another program; close it",
                errno.ENOENT: "no such port or file",
                errno.EIO: "not a serial port, or no longer there",
            }
            raise OSError(code, reasons.get(code, os.strerror(code))) from error
        except ValueError as error:
            raise UserError(f"{source.url}: {error}; choose another baud") from error
        super().__init__(self._serial.fileno(), OSError(errno.ENODEV, "unplugged"))

    def change_baud(self, baud: int) -> None:
        """Without opening it again, which resets many boards."""
        if baud != self._serial.baudrate:
            with suppress(ValueError):  # a rate that this port cannot do gives rubbish, like any wrong one
                self._serial.baudrate = baud
            self.read()

    def close(self) -> None:
        self._serial.close()


class TcpPort(Descriptor):
    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        self._socket = socket.create_connection((address.hostname, address.port or 0), CONNECT_S)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in (
            "TCP_KEEPIDLE",
            "TCP_KEEPINTVL",
            "TCP_KEEPCNT",
        ):  # a board that lost power says nothing
            if hasattr(socket, option):
                self._socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), 3)
        super().__init__(self._socket.fileno(), ConnectionResetError(errno.ECONNRESET, "closed by the peer"))

    def close(self) -> None:
        self._socket.close()
