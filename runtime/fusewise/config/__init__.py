"""The device config: one TOML file that drives both training and the device."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from fusewise.config import units
from fusewise.config.decisions import AnomalySettings, StateSettings
from fusewise.config.inputs import Rate, Sensor, Source, Window
from fusewise.config.names import key
from fusewise.config.outputs import Mqtt
from fusewise.config.section import Name, Section
from fusewise.config.signal import Signal
from fusewise.errors import UserError

MAX_CHANNELS = 1024
MIN_WINDOW_SAMPLES = 4
MAX_WINDOW_SAMPLES = 65_536
MAX_WINDOW_VALUES = 1_048_576  # samples times channels


class Config(Section, frozen=True, dict=True):
    name: Name
    bundle: Path
    sensors: Annotated[tuple[Sensor, ...], Meta(min_length=1)]
    sources: Annotated[tuple[Source, ...], Meta(min_length=1)]
    rate_hz: Rate | None = None
    window: Window | None = None
    state: StateSettings = StateSettings()
    mqtt: Mqtt | None = None
    anomaly: AnomalySettings = AnomalySettings()

    def __post_init__(self) -> None:
        self._check_names()
        self._check_window()

    @cached_property
    def signal(self) -> Signal:
        return Signal(self.sensors, self.rate_hz, self.window)

    @property
    def state_folder(self) -> Path:
        """Where a device keeps what outlasts a run, unless it is told of another place."""
        return self.bundle.with_suffix(".state")

    @property
    def channels(self) -> list[str]:
        return [channel for sensor in self.sensors for channel in sensor.channels]

    @property
    def window_samples(self) -> int:
        return round(self.window.length_s * self.rate_hz) if self.window and self.rate_hz else 1

    @property
    def hop_samples(self) -> int:
        if self.window and self.window.hop_s and self.rate_hz and not self.window.trigger:
            return max(1, round(self.window.hop_s * self.rate_hz))
        return self.window_samples

    @cached_property
    def hop_s(self) -> float:
        return self.hop_samples / self.signal.rate_hz

    @cached_property
    def hop_fraction(self) -> float:
        """The share of a window that is new."""
        return min(1, self.hop_samples / self.window_samples)

    @cached_property
    def new_s(self) -> float:
        """The seconds of signal that are new in each window."""
        return min(self.hop_samples, self.window_samples) / self.signal.rate_hz

    @cached_property
    def sliding(self) -> bool:
        """Whether windows follow each other at a fixed hop. Triggered and one-row windows do not."""
        return bool(self.window) and not self.trigger

    @property
    def trigger(self) -> str | None:
        return self.window.trigger if self.window else None

    def source_of(self, sensor: Sensor) -> int:
        """The index of the source that a sensor's channels come from."""
        return self._locate(sensor.channels[0])[0]

    def columns_of(self, source: int) -> dict[int, str]:
        """A source's channels: each one's index in `channels`, and its name as that source knows it."""
        places = map(self._locate, self.channels)
        return {index: name for index, (owner, name) in enumerate(places) if owner == source}

    def mismatch(self, sensors: Sequence[Sensor], rate_hz: float | None, window: Window | None) -> str | None:
        """Why a bundle that was trained with these settings cannot serve this config; None if it can."""
        ours, theirs = (
            _essentials(self.sensors, self.rate_hz, self.window),
            _essentials(sensors, rate_hz, window),
        )
        if theirs["window.trigger"] in (None, "burst"):  # such a model suits any way of cutting
            del theirs["window.trigger"]
        for setting, trained in theirs.items():
            if ours.get(setting) != trained:
                return f"it was trained with {setting} = {trained}, but the config has {ours.get(setting)}"
        return None

    def _locate(self, channel: str) -> tuple[int, str]:
        prefix, _, rest = channel.partition(".")
        for index, source in enumerate(self.sources):
            if rest and source.name == prefix:
                return index, rest
        if len(self.sources) == 1:
            return 0, channel
        owners = [i for i, source in enumerate(self.sources) if key(channel) in map(key, source.columns)]
        if len(owners) != 1:
            raise ValueError(
                f"cannot tell which source has the channel {channel}; "
                f"give the sources names, and write it as NAME.{channel}"
            )
        return owners[0], channel

    def _check_names(self) -> None:
        if len(self.channels) > MAX_CHANNELS:
            raise ValueError(f"sensors have {len(self.channels)} channels; the limit is {MAX_CHANNELS}")
        _refuse_repeats("sensor name", (sensor.name for sensor in self.sensors))
        _refuse_repeats("source", (source.title for source in self.sources))
        _refuse_repeats("channel", self.channels)
        for sensor in self.sensors:
            if len({self._locate(channel)[0] for channel in sensor.channels}) > 1:
                raise ValueError(f"sensor {sensor.name} mixes sources; make it one sensor for each")
        for index, source in enumerate(self.sources):
            names = list(self.columns_of(index).values())
            if not names:
                raise ValueError(f"sources[{index}] ({source.title}) feeds no sensor; remove it or add one")
            _refuse_repeats("channel", names, loosely=True)
            listed = set(map(key, source.columns))
            for name in filter(None, [*names, source.time, source.scan]):
                scanned = source.scan and key(name.rpartition("_")[0]) in listed
                if listed and key(name) not in listed and not scanned:
                    raise ValueError(
                        f"{name} is not among sources[{index}].columns: {', '.join(source.columns)}"
                    )
                if sum(key(column) == key(name) for column in source.columns) > 1:
                    raise ValueError(f"sources[{index}].columns has {name} twice; rename one")

    def _check_window(self) -> None:
        rows_are_windows = all(sensor.traits.tabular for sensor in self.sensors)
        if not self.window and not rows_are_windows:
            raise ValueError("[window] is missing; add it with length_s, such as 2.0")
        if not self.rate_hz and (self.window or len(self.sources) > 1):
            raise ValueError(
                "rate_hz is missing; add the samples per second, which `fusewise probe` measures"
            )
        if not self.window:
            return
        least = 1 if rows_are_windows else MIN_WINDOW_SAMPLES
        most = min(MAX_WINDOW_SAMPLES, MAX_WINDOW_VALUES // len(self.channels))
        if not least <= self.window_samples <= most:
            raise ValueError(
                f"window.length_s of {self.window.length_s:g} is {self.window_samples} samples at this rate; "
                f"the limit is {least} to {most}"
            )
        if self.trigger == "motion" and not any(sensor.motion for sensor in self.sensors):
            raise ValueError(
                "the motion trigger needs a unit on an accelerometer or gyroscope, or a threshold"
            )
        if self.trigger in ("onset", "exposure") and not len(self.signal.baselined):
            raise ValueError(f"the {self.trigger} trigger needs a sensor of the kind gas")


def _refuse_repeats(what: str, names: Iterable[str], loosely: bool = False) -> None:
    for name, count in Counter(map(key, names) if loosely else names).items():
        if count > 1:
            raise ValueError(f"the {what} {name} is used twice; each must differ in its letters or digits")


def _essentials(sensors: Sequence[Sensor], rate_hz: float | None, window: Window | None) -> dict[str, Any]:
    """The settings on which a bundle and a config must agree."""
    settings: dict[str, Any] = {"sensors": [sensor.name for sensor in sensors]}
    for sensor in sensors:
        settings[f"{sensor.name}.kind"] = sensor.kind
        settings[f"{sensor.name}.channels"] = list(sensor.channels)
        settings[f"{sensor.name}.unit"] = units.canonical(sensor.unit)
    settings["rate_hz"] = rate_hz if window else None
    settings["window.length_s"] = window and window.length_s
    settings["window.trigger"] = window and window.trigger
    return settings


def load_config(path: Path | str) -> Config:
    """Read and check a config. Every path in it is resolved from the file's folder."""
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        return parse_config(text, path.absolute().parent)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. `fusewise probe` writes a starter config") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error


def parse_config(text: str, folder: Path) -> Config:
    """As `load_config`, from TOML text. Raises ValueError, worded for the user."""

    def resolve(_: type, value: object) -> Path:
        if not isinstance(value, str) or not value:
            raise TypeError("Expected `Path`")
        return folder / Path(value).expanduser()

    def anchor(source: Source) -> Source:
        if source.scheme not in ("path", "file") or re.fullmatch(r"COM\d+", source.url, re.IGNORECASE):
            return source
        return msgspec.structs.replace(source, url=str(resolve(Path, source.url.removeprefix("file://"))))

    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        shown = f": {line!a:.100}" if line and not re.search("pass|@", line) else ""
        raise ValueError(f"not valid TOML: {error}{shown}") from error
    try:
        config = msgspec.convert(table, Config, dec_hook=resolve)
    except msgspec.ValidationError as error:
        from fusewise.config.mistakes import explain

        raise ValueError(explain(str(error), table, Config)) from error
    return msgspec.structs.replace(config, sources=tuple(map(anchor, config.sources)))
