"""A lesson as it is stored and sent: raw signal with labels, and nothing that depends on a bundle."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct

from fusewise.base.samples import Array
from fusewise.config import Config, units
from fusewise.errors import UserError
from fusewise.messages import class_name
from fusewise.recordings.labels import identity, tidy

MAX_BYTES = 8_000_000  # of all of a device's lessons
MAX_LESSONS = 200
MAX_LESSON_VALUES = MAX_BYTES // 16  # float32 values in one lesson: a quarter of MAX_BYTES
KEPT_WINDOWS = 40  # window lengths of each class that one lesson keeps
KEPT_NORMAL_WINDOWS = 600  # the same for a lesson of a machine's normal operation
MAX_LABEL = 200  # characters

Triple = tuple[float, float, float]


class Stretch(Struct, frozen=True, forbid_unknown_fields=True):
    """Unbroken signal of one class."""

    label: Annotated[str, Meta(min_length=1, max_length=MAX_LABEL)]
    origin: str  # the run or the recording that it is from
    start: int  # its first row there
    width: Annotated[int, Meta(gt=0)]
    data: bytes  # little-endian float32 [n, width]: each channel, and then each gas channel's baseline
    turns: tuple[tuple[Triple, Triple, Triple], ...] = ()  # each board's rotation matrix, if known

    def __post_init__(self) -> None:
        if not self.data or len(self.data) % (4 * self.width) or np.isinf(self.table).any():
            raise ValueError("a stretch must be whole rows of numbers")
        if not all(np.allclose(turn @ turn.T, np.eye(3), atol=0.01) for turn in np.array(self.turns)):
            raise ValueError("a turn must be an orthogonal matrix")

    @classmethod
    def of(
        cls, label: str, origin: str, start: int, rows: Array, baselines: Array, turns: Sequence[Array] = ()
    ) -> Self:
        table = np.hstack([rows, baselines]).astype("<f4")
        return cls(
            label, origin, start, table.shape[1], table.tobytes(), tuple(each.tolist() for each in turns)
        )

    @property
    def table(self) -> Array:
        return np.frombuffer(self.data, "<f4").reshape(-1, self.width)

    def __len__(self) -> int:
        return len(self.data) // (4 * self.width)

    def part(self, first: int, count: int) -> Self:
        data = self.table[first : first + count].tobytes()
        return msgspec.structs.replace(self, start=self.start + first, data=data)


class Shape(Struct, frozen=True, forbid_unknown_fields=True):
    """What a lesson's rows are."""

    channels: tuple[tuple[str, str], ...]  # each one's name and unit
    baselined: tuple[int, ...]  # those that have a baseline
    rate_hz: float | None

    @classmethod
    def of(cls, config: Config) -> Self:
        own = (units.canonical(sensor.unit) or "" for sensor in config.signal.channel_sensors)
        channels = tuple(zip(config.channels, own, strict=True))
        return cls(
            channels, tuple(config.signal.baselined.tolist()), config.rate_hz if config.window else None
        )


class Lesson(Struct, frozen=True, forbid_unknown_fields=True):
    """All that one act of teaching gave."""

    format: Literal[1]
    time: Annotated[float, Meta(ge=0, lt=1e11)]  # of the teaching
    shape: Shape
    stretches: Annotated[tuple[Stretch, ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        shape = self.shape
        if any(each.width != len(shape.channels) + len(shape.baselined) for each in self.stretches):
            raise ValueError("a stretch must have every channel")
        if not set(shape.baselined) <= set(range(len(shape.channels))):
            raise ValueError("a baseline must belong to a channel")

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(each.label for each in self.stretches))

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)


def decode(data: bytes) -> Lesson:
    try:
        return msgspec.msgpack.decode(data, type=Lesson)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise UserError(f"not a lesson that this version of fusewise can read ({error})") from error


def checked_label(text: str, classes: Sequence[str] = ()) -> str:
    """A label as it was typed, spelt as the class that it names if there is one."""
    label = class_name(tidy(text))
    if not label or len(label) > MAX_LABEL or not label.isprintable():
        raise UserError(f"a label must have 1 to {MAX_LABEL} characters, all printable")
    return next((each for each in classes if identity(each) == identity(label)), label)


def kept_windows(config: Config, classes: int, normal: bool) -> int:
    """How many window lengths of each class a lesson keeps."""
    values = config.window_samples * (len(config.channels) + len(config.signal.baselined))
    if classes * values > MAX_LESSON_VALUES:
        raise UserError(f"one window of each class is over a lesson's limit of {MAX_BYTES / 4e6:g} MB")
    return min(KEPT_NORMAL_WINDOWS if normal else KEPT_WINDOWS, MAX_LESSON_VALUES // (classes * values))


def make_lesson(config: Config, stretches: Iterable[Stretch], normal: bool = False) -> Lesson:
    """Of a class that has more than a lesson keeps, pieces from all through it are taken."""
    by_label: dict[str, list[Stretch]] = defaultdict(list)
    for stretch in stretches:
        by_label[stretch.label].append(stretch)
    length, windows = config.window_samples, kept_windows(config, len(by_label), normal)
    kept = tuple(each for own in by_label.values() for each in _thinned(own, length, windows))
    return Lesson(1, round(time.time(), 3), Shape.of(config), kept)


def _thinned(stretches: list[Stretch], length: int, windows: int) -> list[Stretch]:
    if sum(math.ceil(len(each) / length) for each in stretches) <= windows:
        return stretches
    pieces = [
        (each, first) for each in stretches for first in range(0, max(1, len(each) - length + 1), length)
    ]
    return [
        each.part(first, length) for each, first in (pieces[index] for index in spaced(len(pieces), windows))
    ]


def spaced(count: int, most: int) -> list[int]:
    """At most so many indices, evenly spaced from the last of `count` to the first."""
    return sorted(np.linspace(count - 1, 0, min(count, most)).round().astype(int).tolist())
