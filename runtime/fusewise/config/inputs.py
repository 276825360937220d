"""The sections that say where samples come from and how they are cut."""

from typing import Literal

from fusewise.config.section import Positive, Section

Kind = Literal["accelerometer", "gyroscope", "magnetometer", "gas", "generic", "features"]


class Source(Section):
    url: str
    name: str | None = None
    baud: int = 115200
    columns: tuple[str, ...] = ()


class Sensor(Section):
    name: str
    kind: Kind
    channels: tuple[str, ...]
    unit: str | None = None


class Window(Section):
    length_s: Positive
    hop_s: Positive | None = None
