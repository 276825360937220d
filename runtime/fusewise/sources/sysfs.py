"""Chips on Linux's IIO bus, and their channels, as sysfs shows them."""

import errno
import os
import re
from contextlib import suppress
from pathlib import Path

UNITS = {
    "accel": "m/s2",
    "anglvel": "rad/s",
    "magn": "gauss",
    "voltage": "mV",
    "resistance": "ohm",
    "pressure": "kPa",
}
KERNEL_NAMES = {"ads1115": "ads1015"}  # one driver serves both, under the one name
OVERLAYS = {
    "mpu6050": "dtoverlay=i2c-sensor,mpu6050",
    "bme680": "dtoverlay=i2c-sensor,bme680",
    "ads1015": "dtoverlay=ads1115 (or ads1015; the kernel calls both chips ads1015)",
}


def devices() -> list[tuple[str, Path]]:
    root = Path(os.environ.get("FUSEWISE_IIO_ROOT", "/sys/bus/iio/devices"))
    return [(path.read_text().strip(), path.parent) for path in sorted(root.glob("iio:device*/name"))]


def find_chip(url: str) -> Path:
    """The folder of iio://name, or of iio://name/part-of-its-path."""
    asked, _, place = url.removeprefix("iio://").partition("/")
    name, chips = KERNEL_NAMES.get(asked, asked), devices()
    named = [path for chip, path in chips if chip in (asked, name)]
    for path in named:
        if place in str(path.resolve()):
            return path
    if named:
        places = ", ".join(str(path.resolve()) for path in named)
        raise OSError(errno.ENODEV, f"no {name} has {place} in its path (found: {places})")
    others = ", ".join(chip for chip, _ in chips) or "none"
    overlay = OVERLAYS.get(name, "its overlay")
    raise OSError(
        errno.ENODEV,
        f"no IIO chip is called {name} (found: {others}); "
        f"check the wiring, and that /boot/firmware/config.txt has {overlay}",
    )


class Channel:
    """Its value is (raw + offset) * scale. Raises OSError if its settings cannot be read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.name, _, self._form = path.name.removeprefix("in_").rpartition("_")
        self.kind = self.name.partition("_")[0].partition("-")[0].rstrip("0123456789")
        self.heading = f"{self.name} ({UNITS[self.kind]})" if self.kind in UNITS else self.name
        self._counts = self._count_limit()
        self.clipped = False  # whether a reading has been at the end of the range
        self.refresh()

    def refresh(self) -> None:
        """Read the settings, which root may change at any time."""
        raw = self._form == "raw"
        self._offset = self._number("offset", 0) if raw else 0
        self._scale = self._number("scale", 1) if raw else 1
        self.rate_hz = self._number("sampling_frequency", 0)  # 0 for a chip that measures when asked

    @property
    def full_scale(self) -> float | None:
        """The largest size of value that it can give, where that is known."""
        return self._counts and self._counts * self._scale

    def read(self) -> float | None:
        try:
            raw = float(self._path.read_bytes())
        except (OSError, ValueError):  # a hiccup on the bus costs one value
            return None
        self.clipped |= bool(self._counts and abs(raw) >= self._counts - 1)
        return (raw + self._offset) * self._scale

    def setting(self, what: str) -> Path | None:
        """Its file: the channel's own, or one shared by its type, by all inputs or by the whole chip."""
        names = (f"in_{self.name}_{what}", f"in_{self.kind}_{what}", f"in_{what}", what)
        return next(filter(Path.exists, map(self._path.with_name, names)), None)

    def _number(self, what: str, default: float) -> float:
        file = self.setting(what)
        try:
            return float(file.read_text()) if file else default
        except ValueError:
            raise OSError(errno.EIO, f"{file} holds no number") from None

    def _count_limit(self) -> int | None:
        """Of a signed channel, from its type, such as be:s16/16>>0. A chip with no buffer gives none."""
        if self._form != "raw":
            return None
        folder = self._path.parent
        with suppress(OSError):
            bits = re.search(r":s(\d+)/", (folder / f"scan_elements/in_{self.name}_type").read_text())
            return 2 ** (int(bits[1]) - 1) if bits else None
        return 2**15 if (folder / "name").read_text().startswith("mpu") and self.kind != "magn" else None
