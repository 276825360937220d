"""Serial ports: read directly on POSIX, and through a thread on Windows."""

import errno
import os
from contextlib import suppress
from pathlib import Path

import serial

from fusewise.config.inputs import Source
from fusewise.errors import UserError
from fusewise.sources.paths import POSIX, com_port
from fusewise.sources.relay import Relay
from fusewise.sources.streams import Descriptor

FAILURES: tuple[type[Exception], ...] = (OSError,)
if POSIX:
    import termios

    FAILURES += (termios.error,)  # pyserial lets it through, and it is no OSError

READ_S = 0.1  # how soon a port's thread notices that it was closed
# On Windows, pyserial gives the cause only in its message, and a port in use is "access denied".
WINDOWS_CAUSES = {"FileNotFoundError": errno.ENOENT, "PermissionError": errno.EBUSY}
REASONS = {
    errno.EAGAIN: "in use by another program; close it",
    errno.EBUSY: "in use by another program; close it",
    errno.ENOENT: "no such port or file",
    errno.EIO: "not a serial port, or no longer there",
}


class DirectSerial(Descriptor):
    def __init__(self, source: Source) -> None:
        self.serial = _open(source, timeout=0)
        super().__init__(self.serial.fileno(), OSError(errno.ENODEV, "unplugged"))

    def close(self) -> None:
        self.serial.close()


class RelayedSerial(Relay):
    def __init__(self, source: Source) -> None:
        self.serial = _open(source, timeout=READ_S)
        super().__init__(self._copy)

    def _copy(self) -> None:
        while not self._closed.is_set():
            try:
                chunk = self.serial.read(self.serial.in_waiting or 1)
            except FAILURES as error:
                raise OSError(errno.ENODEV, "unplugged") from error
            self._send(chunk)

    def close(self) -> None:
        super().close()
        self._thread.join(10 * READ_S)  # pyserial must not be closed during a read
        self.serial.close()


SerialPort = DirectSerial | RelayedSerial


def change_baud(port: SerialPort, baud: int) -> None:
    """Without opening it again, which resets many boards."""
    if baud != port.serial.baudrate:
        with suppress(ValueError, *FAILURES):  # a rate that it cannot do gives rubbish, like any wrong one
            port.serial.baudrate = baud
        port.read()


def _open(source: Source, timeout: float) -> serial.Serial:
    try:
        return serial.Serial(com_port(source) or source.url, source.baud, timeout=timeout, exclusive=True)
    except FAILURES as error:
        code = error.args[0] if error.args else None
        if not isinstance(code, int):
            code = next((code for name, code in WINDOWS_CAUSES.items() if name in str(error)), errno.EIO)
        reason = _denied(Path(source.url)) if code == errno.EACCES else REASONS.get(code, os.strerror(code))
        raise OSError(code, reason) from error
    except ValueError as error:
        raise UserError(f"{source.url}: {error}; choose another baud") from error


def _denied(path: Path) -> str:
    service = "STATE_DIRECTORY" in os.environ  # set by systemd, whose users `usermod` does not know
    with suppress(OSError, KeyError):
        if not service and path.stat().st_gid and path.stat().st_mode & 0o060 == 0o060:
            return f"permission denied. Run `sudo usermod -aG {path.group()} $USER`, then log in again"
    return "permission denied. Give the port to the group dialout, with mode 0660, by a udev rule"
