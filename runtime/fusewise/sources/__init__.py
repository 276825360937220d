"""Where bytes come from. Every kind of source is a `Port`, so that one `select` serves them all."""

from pathlib import Path
from typing import Protocol

from fusewise.config import Config
from fusewise.config.inputs import Source
from fusewise.sources.paths import POSIX, is_file


class Port(Protocol):
    def fileno(self) -> int: ...

    def read(self) -> bytes:
        """What is waiting, without blocking. OSError: reopen it later. EOFError: it ended for good."""
        ...

    def close(self) -> None: ...


def open_source(source: Source, config: Config | None = None) -> Port:
    """Raises OSError where trying again later may help. A file needs the config, to be played at its pace."""
    if source.scheme in ("mqtt", "mqtts"):
        from fusewise.sources.mqtt import MqttPort

        return MqttPort(source, config.mqtt if config else None)
    if source.scheme == "iio":
        from fusewise.sources.iio import IioPort

        return IioPort(source, source.rate_hz or (config and config.rate_hz) or 10)
    from fusewise.sources import relay, streams

    if source.scheme == "tcp":
        return streams.TcpPort(source.url)
    if source.scheme == "stdin":
        return streams.standard_input() if POSIX else relay.RelayedInput()
    path = Path(source.url.removeprefix("file://"))
    if config and is_file(source):
        from fusewise.sources.files import FilePort

        return FilePort(path, source, config)
    if POSIX and path.is_fifo():
        return streams.named_pipe(path)
    from fusewise.sources.serial_ports import DirectSerial, RelayedSerial

    return DirectSerial(source) if POSIX else RelayedSerial(source)
