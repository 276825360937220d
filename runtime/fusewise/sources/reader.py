"""The one loop that reads ports. The daemon, `record`, `probe` and `doctor` all use it."""

import select
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from fusewise.sources import Port

WAKE_S = 0.5  # on Windows, Ctrl-C waits for `select` to return


class Reader:
    """A port, and the bytes that have been collected from it."""

    def __init__(self, port: Port | None = None) -> None:
        self.port = port
        self.failure: Exception | None = None  # what closed the port; an EOFError if it ended for good
        self.total = 0  # bytes, ever
        self._collected = b""

    def collect(self) -> int:
        """Empty the port, and say how many bytes it held."""
        try:
            chunk = self.port.read() if self.port else b""
        except Exception as error:  # whatever broke this source, the others go on
            self.close()
            self.fail(error)
            return 0
        self._collected, self.total = self._collected + chunk, self.total + len(chunk)
        return len(chunk)

    @property
    def waiting(self) -> int:
        """Bytes that have been collected, and not yet taken."""
        return len(self._collected)

    def take(self) -> bytes:
        collected, self._collected = self._collected, b""
        return collected

    def fail(self, error: Exception) -> None:
        self.failure = error

    @property
    def ended(self) -> bool:
        return isinstance(self.failure, EOFError)

    @property
    def problem(self) -> str | None:
        """What broke it, worded for the user."""
        broken = self.failure and not self.ended
        return str(getattr(self.failure, "strerror", None) or self.failure) if broken else None

    def close(self) -> None:
        if self.port:
            with suppress(OSError):
                self.port.close()
            self.port = None


def wait(readers: Sequence[Reader], seconds: float, also: Sequence[int] = ()) -> list[int | None]:
    """Until a port or one of the descriptors `also` is ready. For each: the bytes collected, or None."""
    ports = {reader.port.fileno(): reader for reader in readers if reader.port}
    ready = select.select([*ports, *also], [], [], seconds)[0]
    return [ports[descriptor].collect() if descriptor in ports else None for descriptor in ready]


def listen(readers: Sequence[Reader], seconds: float) -> Iterator[tuple[int, bytes]]:
    """Each chunk that comes in so many seconds, with its reader's index, while any port is open."""
    until = time.perf_counter() + seconds
    while any(reader.port for reader in readers) and (left := until - time.perf_counter()) > 0:
        wait(readers, min(left, WAKE_S))
        yield from ((index, chunk) for index, reader in enumerate(readers) if (chunk := reader.take()))
