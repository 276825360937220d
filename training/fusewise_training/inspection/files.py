"""What each of a folder's files holds, and which device it is from, with no config to say."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fusewise.config import MIN_WINDOW_SAMPLES
from fusewise.config.inputs import Source
from fusewise.config.kinds import ACCELEROMETER
from fusewise.config.names import axes, key
from fusewise.errors import UserError
from fusewise.ingest.pacing import TICKS, is_since_1970
from fusewise.recordings.matching import words_of
from fusewise.recordings.reading import simultaneous
from fusewise.recordings.sheets import stated_rate
from fusewise.recordings.takes import list_files
from fusewise.sources.exports import open_text
from fusewise.tools.probe.survey import Survey, survey

STUDIED = 60  # files, spread over the folder
CHARACTERS = 1 << 23  # that are studied, of all those files together
PORT = "/dev/ttyUSB{}"
_LOGGER_UNITS = {"accelerometer": "m/s2", "gravity": "m/s2", "gyroscope": "rad/s", "magnetometer": "uT"}
_SENSOR_WORDS = ("accelerometer", "gyroscope", "magnetometer", "accel", "gyro", "acc", "gyr", "mag")
_DEVICE_WORDS = {
    "phone",
    "smartphone",
    "watch",
    "smartwatch",
    "band",
    "earbud",
    "ring",
    "wrist",
    "ankle",
    "waist",
}


class File(NamedTuple):
    path: Path
    found: Survey  # with columns such as x named after the file's sensor
    rate_hz: float | None
    rows: float  # about how many it has; only the first may have been read

    @property
    def dated(self) -> bool:
        return bool(_start(self.found))

    @property
    def shuffled(self) -> bool:
        """Its label changes from row to row."""
        labels = self.found.labels
        return (
            labels is not None
            and int(np.count_nonzero(np.diff(labels))) > (len(labels) - 1) / MIN_WINDOW_SAMPLES
        )


def study(root: Path) -> list[File]:
    paths = list_files(root)
    stride = max(1, len(paths) // STUDIED)
    folders = sorted({path.parent for path in paths})
    if len(paths) > 8 * len(folders):  # in fours, since neighbours may belong together
        paths = [
            path for at in range(0, len(paths), 4 * (stride | 1)) for path in paths[at : at + 4]
        ] + paths[:8]
    else:  # a file for each sensor, perhaps, so whole folders are taken
        chosen = set(folders[::stride])
        paths = [path for path in paths if path.parent in chosen]
    files = [file for path in dict.fromkeys(paths) if (file := _study(path, CHARACTERS // len(paths)))]
    if not files:
        raise UserError(f"{root}: no file has columns of numbers; recordings are CSV files with a header")
    return files


def _study(path: Path, most: int) -> File | None:
    try:
        with open_text(path) as file:
            text = file.read()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    share = min(1, most / (len(text) or 1))
    text = text[:most] if share < 1 or text.endswith(("\n", "\r")) else text + "\n"
    if path.stem in ("Metadata", "Annotation") or not (found := survey(text.encode(), Source(str(path)))):
        return None
    plain = {name: axis for name, (subject, axis) in axes(found.columns).items() if subject in ("", "axis")}
    if plain and (word := _sensor_word(path)):
        implied = _LOGGER_UNITS.get(key(path.stem), "") if "seconds_elapsed" in found.columns else ""
        found = found._replace(
            columns=[f"{word}_{plain[name]}" if name in plain else name for name in found.columns],
            units=[
                unit or implied * (name in plain)
                for name, unit in zip(found.columns, found.units, strict=True)
            ],
        )
    rate = found.rate_hz(ACCELEROMETER.rate_hz if axes(found.columns) and not _start(found) else None)
    return File(
        path,
        found._replace(stated_hz=found.stated_hz or stated_rate(path.stem)),
        rate,
        len(found.rows) / share,
    )


def _sensor_word(path: Path) -> str | None:
    """What a file of one sensor's x, y and z calls that sensor."""
    stem = key(path.stem)
    if any(word in stem for word in ("gravity", "orientation", "uncalibrated", "linearacc", "totalacc")):
        return stem
    return next((word for word in _SENSOR_WORDS if word in words_of(path.stem)), None)


def by_device(files: list[File], root: Path) -> dict[str, list[File]]:
    """The files of each device, by its name; that is "" if there is only one.

    Files are of different devices if they have the same columns and their paths differ in one word, and
    either they were recorded at the same time, or that word names a device and they are about equally long.
    One pair at the same time is not enough: its word is all there is to name their classes.
    """
    words = {
        file.path: [
            word for part in file.path.with_suffix("").parts[len(root.parts) :] for word in words_of(part)
        ]
        for file in files
    }
    alike = defaultdict(list)
    for file in files:
        for at, word in enumerate(own := words[file.path]):
            alike[tuple(file.found.columns), *own[:at], "", *own[at + 1 :]].append((*_span(file), word))
    votes = Counter[str]()
    for spans in alike.values():
        dated = [span for span in spans if is_since_1970(span[0])]
        named = [
            (i / 1e3, end - start, word)
            for i, (start, end, word) in enumerate(spans)
            if word in _DEVICE_WORDS
        ]
        votes.update({word for pair in simultaneous(dated) or simultaneous(named) for word in pair})
    names = sorted(
        word
        for word, count in votes.items()
        if count > max(votes.values()) / 2 and word.isascii() and (count > 1 or word in _DEVICE_WORDS)
    )
    devices = {name: [file for file in files if name in words[file.path]] for name in names}
    return devices if len(names) > 1 and sum(map(len, devices.values())) > 0.8 * len(files) else {"": files}


def _start(found: Survey) -> float:
    """In seconds since 1970 if it says, else zero."""
    return next((found.stamps[0] * tick for tick in TICKS if is_since_1970(found.stamps[0] * tick)), 0.0)


def _span(file: File) -> tuple[float, float]:
    start = _start(file.found)
    return start, start + file.rows / (file.rate_hz or ACCELEROMETER.rate_hz)
