"""The device config: one TOML file that drives both training and the device."""

import tomllib
from pathlib import Path

import msgspec

from fusewise.config.decisions import StateSettings
from fusewise.config.inputs import Sensor, Source, Window
from fusewise.config.outputs import Mqtt
from fusewise.config.section import Positive, Section
from fusewise.errors import UserError


class Config(Section):
    name: str
    bundle: Path
    sensors: tuple[Sensor, ...]
    sources: tuple[Source, ...]
    rate_hz: Positive | None = None
    window: Window | None = None
    state: StateSettings = StateSettings()
    mqtt: Mqtt | None = None

    @property
    def channels(self) -> list[str]:
        return [channel for sensor in self.sensors for channel in sensor.channels]


def load_config(path: Path | str) -> Config:
    """Read and check a config. Every `Path` in it is resolved from the file's folder."""
    path = Path(path)
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return msgspec.convert(table, Config, dec_hook=lambda _, value: path.absolute().parent / value)
    except (OSError, ValueError) as error:
        raise UserError(f"{path}: {error}") from error
