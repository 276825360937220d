"""A config that fits a folder of recordings, worked out from the files alone."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fusewise.base.samples import Array
from fusewise.config import MIN_WINDOW_SAMPLES, parse_config
from fusewise.config.inputs import Sensor, Source, Window
from fusewise.config.names import is_time, key, split_unit, time_unit
from fusewise.errors import UserError
from fusewise.recordings.cells import looks_numeric
from fusewise.recordings.loading import time_column
from fusewise.recordings.reading import Recording, read_recordings
from fusewise.recordings.sheets import Sheet, open_sheet
from fusewise.recordings.takes import list_files
from fusewise.recordings.timing import timeline
from fusewise.tools.probe.guessing import Guess, guess_sensors, name_bare_columns
from fusewise.tools.probe.starter import starter, tidy_rate, usual_window
from fusewise.tools.probe.survey import burst_length

STUDIED = 60  # files, spread over the folder
SMALL = 2_000_000  # bytes: a larger file is not searched for bursts
GESTURE_S = 5.0  # files no longer than this hold one example each
_LOGGER_UNITS = {"accelerometer": "m/s2", "gravity": "m/s2", "gyroscope": "rad/s", "magnetometer": "uT"}
_SENSOR_WORDS = ("accelerometer", "gyroscope", "magnetometer", "accel", "gyro", "acc", "gyr", "mag")


class _File(NamedTuple):
    path: Path
    columns: dict[str, Array]
    units: dict[str, str]
    rate_hz: float | None
    burst: int | None
    shuffled: bool  # its label changes from row to row
    listed: tuple[str, ...]  # the names given to columns that had none


def propose(root: Path, name: str, pattern: str | None, rate_hz: float | None) -> tuple[str, list[Recording]]:
    """The config's text, and the recordings as it reads them."""
    paths = list_files(root)
    folders = sorted({path.parent for path in paths})
    if len(paths) > 8 * len(folders):
        paths = paths[:: max(1, len(paths) // STUDIED) | 1] + paths[:8]
    else:  # a file for each sensor, perhaps, so whole folders are taken
        chosen = set(folders[:: max(1, len(paths) // STUDIED)])
        paths = [path for path in paths if path.parent in chosen]
    files = [file for path in dict.fromkeys(paths) if (file := _study(open_sheet(path)))]
    if not files:
        raise UserError(f"{root}: no file has columns of numbers; recordings are CSV files with a header")
    guess = _sensors(files)
    bursts = [file.burst for file in files if file.burst]
    burst = int(np.median(bursts)) if len(bursts) > len(files) / 2 else None
    rate, note = (rate_hz, "as you gave it") if rate_hz else _rate(files, guess, burst)
    channels = tuple(channel for sensor in guess.sensors for channel in sensor.channels)
    source = Source("/dev/ttyUSB0", columns=files[0].listed or channels)

    def attempt(window: Window | None) -> tuple[str, list[Recording]]:
        text = starter(name, source, guess, rate, note, window)
        try:
            config = parse_config(text, Path.cwd())
        except ValueError as error:
            raise UserError(f"{root}: no config fits these files: {error}") from error
        return text, read_recordings(config, root, pattern)

    if all(file.shuffled for file in files):
        guess = guess._replace(sensors=[Sensor(one.name, "features", one.channels) for one in guess.sensors])
        return attempt(None)
    if burst:
        return attempt(Window(round(burst / rate, 4), trigger="burst"))
    _, recordings = attempt(usual_window(guess, rate))
    return starter(name, source, guess, rate, note, _window(guess, rate, recordings)), recordings


def _study(sheet: Sheet) -> _File | None:
    if sheet.empty or not sheet.sample or sheet.path.parent.name == "meta" or sheet.path.stem == "Metadata":
        return None
    time = time_column(sheet)
    headings = sheet.headings or [f"c{index + 1}" for index in range(sheet.width)]
    label = [column for column, heading in enumerate(headings) if key(heading) == "label"][:1]
    numeric = [
        column
        for column, heading in enumerate(headings)
        if key(heading) not in ("", "label", "group")
        and column != time
        and not is_time(heading)
        and sum(looks_numeric(row[column]) for row in sheet.sample)
        > 0.8 * sum(bool(row[column].strip()) for row in sheet.sample)
    ]
    if not numeric:
        return None
    read = sheet.read(numeric, time, label, blanks=sheet.path.stat().st_size < SMALL and sheet.has_blanks)
    names = [split_unit(headings[column])[0] for column in numeric]
    units = [split_unit(headings[column])[1] or "" for column in numeric]
    listed: tuple[str, ...] = ()
    if not sheet.headings:
        names = name_bare_columns(read.numbers) if len(numeric) == sheet.width else names
        listed = tuple(names if len(numeric) == sheet.width else headings)
    stem = key(sheet.path.stem)
    if set("xyz") <= set(map(key, names)) and (word := _sensor_word(sheet.path, stem)):
        axes = [index for index, name in enumerate(names) if key(name) in ("x", "y", "z")]
        implied = _LOGGER_UNITS.get(stem, "") if "seconds_elapsed" in headings else ""
        names = [f"{word}_{key(name)}" if index in axes else name for index, name in enumerate(names)]
        units = [unit or implied for unit in units]
    rate = None
    if time is not None and read.stamps is not None:
        try:
            line = timeline(read.stamps, 1 if read.dated else time_unit(headings[time]), None, 1)
        except ValueError as error:
            raise UserError(f"{sheet.path}: {error}") from error
        rate = 1 / line.period if line else None
    shuffled = any(
        np.mean(cells[1:] != cells[:-1]) > 1 / MIN_WINDOW_SAMPLES for cells in read.texts if len(cells) > 1
    )
    burst = burst_length(read.breaks, len(read.numbers))
    columns, declared = dict(zip(names, read.numbers.T, strict=True)), dict(zip(names, units, strict=True))
    return _File(sheet.path, columns, declared, rate, burst, shuffled, listed)


def _sensor_word(path: Path, stem: str) -> str | None:
    """What a file of one sensor's x, y and z calls that sensor."""
    words = [key(word) for word in path.stem.replace("-", "_").replace(" ", "_").split("_")]
    if any(word in stem for word in ("gravity", "orientation", "uncalibrated", "linearacc", "totalacc")):
        return stem
    return next((word for word in _SENSOR_WORDS if word in words), None)


def _sensors(files: list[_File]) -> Guess:
    """Channels that most files have, less those which do no more than tell recordings apart."""
    names: dict[str, str] = {}
    series: dict[str, list[Array]] = defaultdict(list)
    units: dict[str, str] = {}
    for file in files:
        for heading, values in file.columns.items():
            name = names.setdefault(key(heading), heading)
            units.setdefault(name, file.units[heading])
            if file.units[heading] == units[name]:
                series[name].append(values[np.linspace(0, len(values) - 1, 200).astype(int)])
    counts = Counter(names[key(heading)] for file in files for heading in file.columns)
    left_out = {name: "most files lack it" for name in series if counts[name] <= max(counts.values()) / 2}
    for name, parts in series.items():
        flat = [not np.fmax.reduce(part) > np.fmin.reduce(part) for part in parts]
        if name not in left_out and np.mean(flat) > 0.75:
            left_out[name] = "it is constant within a recording, so it can only tell which recording that is"
        lively = max(len(np.unique(part)) for part in parts) > 50 and not key(name).endswith(("x", "y", "z"))
        if name not in left_out and lively and np.mean(flat) > 0.15:
            left_out[name] = "it is frozen in many recordings, and a model would learn which"
    kept = [name for name in series if name not in left_out] or list(series)
    length = min(sum(map(len, series[name])) for name in kept)
    rows = np.column_stack([np.concatenate(series[name])[:length] for name in kept])
    guess = guess_sensors(kept, [units[name] for name in kept], rows)
    return guess._replace(
        left_out={name: why for name, why in left_out.items() if name not in kept} | guess.left_out
    )


def _rate(files: list[_File], guess: Guess, burst: int | None) -> tuple[float, str]:
    if rates := [file.rate_hz for file in files if file.rate_hz]:
        return tidy_rate(float(np.quantile(rates, 0.5, method="lower"))), "from the time column"
    assumed = burst or (1 if any(sensor.kind == "gas" for sensor in guess.sensors) else 50)
    return assumed, "ASSUMED, since the files have no time column; correct it, and window.length_s with it"


def _window(guess: Guess, rate: float, recordings: list[Recording]) -> Window:
    seconds = defaultdict(list)
    for recording in recordings:
        seconds[recording.label].append(len(recording.values) / rate)
    typical = float(np.median([length for lengths in seconds.values() for length in lengths]))
    window = usual_window(guess, rate, most_s=min(max(lengths) for lengths in seconds.values()) / 2)
    if typical <= max(GESTURE_S, 2 * usual_window(guess, rate).length_s) and all(
        one.whole for one in recordings
    ):
        window = Window(round(max(round(typical * rate), MIN_WINDOW_SAMPLES) / rate, 4))
        if any(sensor.motion for sensor in guess.sensors):
            window = replace(window, trigger="motion")
    return window
