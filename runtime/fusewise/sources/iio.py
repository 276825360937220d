"""A chip on Linux's IIO bus, found by name: iio://mpu6050. It is polled, and speaks as a line of JSON."""

import errno
import json
import os
import time
from pathlib import Path

from fusewise.config.inputs import Source
from fusewise.names import key
from fusewise.sources.relay import Relay

UNITS = {
    "accel": "m/s2",
    "anglvel": "rad/s",
    "magn": "gauss",
    "voltage": "mV",
    "resistance": "ohm",
    "pressure": "kPa",
}


def devices() -> list[tuple[str, Path]]:
    root = Path(os.environ.get("FUSEWISE_IIO_ROOT", "/sys/bus/iio/devices"))
    return [(path.read_text().strip(), path.parent) for path in sorted(root.glob("iio:device*/name"))]


class Channel:
    """Its value is (raw + offset) * scale; a chip may share either among the channels of one type."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name, _, form = path.name.removeprefix("in_").rpartition("_")
        kind = self.name.partition("_")[0].partition("-")[0].rstrip("0123456789")
        self.heading = f"{self.name} ({UNITS[kind]})" if kind in UNITS else self.name

        def setting(what: str, default: float) -> float:
            files = (path.with_name(f"in_{owner}_{what}") for owner in (self.name, kind))
            return next(
                (float(file.read_text()) for file in files if form == "raw" and file.exists()), default
            )

        self._offset, self._scale = setting("offset", 0), setting("scale", 1)

    def read(self) -> float | None:
        try:
            return (float(self._path.read_bytes()) + self._offset) * self._scale
        except (OSError, ValueError):  # a hiccup on the bus costs one value
            return None


class IioPort(Relay):
    def __init__(self, source: Source, rate_hz: float) -> None:
        name, _, place = source.url.removeprefix("iio://").partition("/")
        found = [path for chip, path in devices() if chip == name and place in str(path.resolve())]
        if not found:
            others = ", ".join(chip for chip, _ in devices()) or "none"
            raise OSError(errno.ENODEV, f"no IIO chip is called {name} (found: {others}); check its overlay")
        self._folder, self._period = found[0], 1 / rate_hz
        paths = [*sorted(self._folder.glob("in_*_raw")), *sorted(self._folder.glob("in_*_input"))]
        channels = {channel.name: channel for channel in map(Channel, paths)}
        listed = set(map(key, source.columns))
        self._channels = [one for name, one in channels.items() if not listed or key(name) in listed]
        super().__init__(self._poll)

    def _poll(self) -> None:
        due = time.monotonic()
        while not self._closed.wait(max(0, due - time.monotonic())):
            now = time.monotonic()
            values = {channel.heading: channel.read() for channel in self._channels}
            if all(value is None for value in values.values()):
                raise OSError(errno.EIO, f"{self._folder} gives no values")
            self._send(json.dumps({"time_s": now, **values}).encode() + b"\n")
            due = max(due + self._period, now)
