"""What a bundle says about itself."""

from typing import Literal

import numpy as np
from msgspec import Struct

from fusewise.base.samples import Array
from fusewise.config.inputs import Sensor, Window

FORMAT = 1

# What to do about a suspect sensor: go on as before, use the member trained on its kind of fault,
# use the member trained on every kind, or leave it out. A dead sensor is always left out.
Treatment = Literal["keep", "mend", "harden", "drop"]


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Seat(Record, frozen=True):
    """A member's place in an architecture."""

    name: str
    graph: str
    sensors: tuple[int, ...]
    stands_in_for: str | None = None  # used only while its sensor has this condition


class Design(Record, frozen=True):
    """An architecture."""

    name: str
    seats: tuple[Seat, ...]
    fuser: str
    maskable: bool


class Option(Record, frozen=True):
    """Something that the recommender can choose."""

    architecture: str
    treatment: Treatment


class Tolerance(Record, frozen=True):
    """How readily one condition of one sensor is believed."""

    allowance: float  # evidence, in log odds, that is forgiven in each window
    patience: float  # windows for which it must last before it is announced


class Habits(Record, frozen=True):
    """What a sensor did while it was healthy."""

    tolerances: dict[str, Tolerance]  # for each condition but "ok"
    flat_s: float | None  # the longest that it may stay flat; None is for ever
    quiet: float  # its span when it moved least
    rests: bool  # whether that was flat, or nearly
    company: dict[int, float]  # the most that other motion sensors moved meanwhile
    size: tuple[float, float]  # the smallest and largest root mean square of a window


class Calibration(Record, frozen=True):
    """How to read one architecture's probabilities."""

    sharpness: dict[Treatment, float]  # the power that makes them honest
    dissent: list[list[list[float]]]  # the usual, then its spread, for each winning class and each member
    novel_above: float


class Signal(Record, frozen=True):
    """One of a graph's inputs or outputs, with the value that it takes in the self-test."""

    name: str
    shape: tuple[int, ...]
    data: bytes  # little-endian float32

    def array(self) -> Array:
        return np.frombuffer(self.data, "<f4").reshape(self.shape)


class GraphRecord(Record, frozen=True):
    sha256: str
    inputs: tuple[Signal, ...]
    output: Signal


class Manifest(Record, frozen=True):
    format: int
    sensors: tuple[Sensor, ...]
    rate_hz: float | None
    window: Window | None
    classes: tuple[str, ...]
    conditions: tuple[str, ...]  # what the health graph tells apart; the first is "ok"
    habits: tuple[Habits, ...]
    architectures: tuple[Design, ...]  # the first is for healthy sensors
    calibration: dict[str, Calibration]
    options: tuple[Option, ...]  # the recommender's outputs, and the order of preference without one
    swap_margin: float
    graphs: dict[str, GraphRecord]
