"""The schema of a bundle's `manifest.json`. Where a field has a `name`, that is its key."""

from typing import Final, Literal

import numpy as np
from msgspec import Struct, field

from fusewise.base.samples import Array
from fusewise.config.inputs import Sensor, Window

FORMAT = 2

# What to do about a suspect sensor. A dead one is always left out.
Treatment = Literal["keep", "mend", "harden", "drop"]
KEEP: Final = "keep"  # use it as if it were healthy
USE_SPECIALIST: Final = "mend"  # use the member that was trained on its kind of fault
USE_FAULT_AUGMENTED: Final = "harden"  # use the member that was trained on every kind
DROP: Final = "drop"  # leave it out


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class MemberRecord(Record, frozen=True):
    name: str
    graph: str
    sensors: tuple[int, ...]
    # A fault specialist is used only while its sensor has this condition.
    specialist_for: str | None = field(default=None, name="stands_in_for")


class ArchitectureRecord(Record, frozen=True):
    name: str
    members: tuple[MemberRecord, ...] = field(name="seats")
    fuser: str
    maskable: bool
    joint: str | None = None  # one graph for all members, in place of their own: it is faster to call


class Option(Record, frozen=True):
    """Something that the recommender can choose."""

    architecture: str
    treatment: Treatment


class CusumSettings(Record, frozen=True):
    """How readily one condition of one sensor is detected."""

    allowance: float  # the CUSUM's drift term: log odds subtracted in each window
    min_duration: float = field(name="patience")  # windows that it must last before `sensor_fault`


class BaselineStatistics(Record, frozen=True):
    """How a sensor behaved in the healthy training data. A span is a window's peak-to-peak range."""

    cusum_settings: dict[str, CusumSettings] = field(name="tolerances")  # for each condition but "ok"
    flat_s: float | None  # the longest that it may stay flat; None is no limit
    quiet: float  # its span at rest: the 2nd percentile
    rests: bool  # whether its smallest span was within rounding of zero
    peer_limits: dict[int, float] = field(name="company")  # other motion sensors' spans while it rests
    size: tuple[float, float]  # the smallest and largest RMS of a window


class BoardRecord(Record, frozen=True):
    """An accelerometer and the sensors that turn with it. Misfits are in nats."""

    sensors: tuple[int, ...]
    summary: str  # graphs
    misfit: str
    allowance: float  # a window with more misfit is odd
    limit: float  # and with more than this, unexplained
    directional: tuple[bool, ...]  # for each class: whether its movement shows a rotation about gravity


class Calibration(Record, frozen=True):
    """Temperature scaling and the novelty threshold of one architecture."""

    inverse_temperature: dict[Treatment, float] = field(name="sharpness")
    # [2, C, M]: the centre and spread of each member's disagreement, for each winning class.
    disagreement: list[list[list[float]]] = field(name="dissent")
    novel_above: float


class Tensor(Record, frozen=True):
    """A named array, such as a graph's input or output in its self-test."""

    name: str
    shape: tuple[int, ...]
    data: bytes  # little-endian float32

    def array(self) -> Array:
        return np.frombuffer(self.data, "<f4").reshape(self.shape)


class GraphRecord(Record, frozen=True):
    sha256: str
    inputs: tuple[Tensor, ...]
    output: Tensor


class FeatureRecord(Record, frozen=True):
    """One feature of a bundle of normal operation. All but the first two kinds are logarithms.

    `vibration` is the mean of a channel's log spectrum, and each `band` is relative to that.
    """

    channel: int
    kind: Literal["level", "rise", "share", "spread", "noise", "impacts", "vibration", "band"]
    floor: float  # the least standard deviation that it is given
    band_hz: tuple[float, float] | None = None


class NormalRecord(Record, frozen=True):
    features: tuple[FeatureRecord, ...]
    smoothing_s: float  # the time constant of the chart; 0 where each window stands alone
    stuck_samples: tuple[int, ...]  # for each channel: more equal samples in a row than training ever had
    gravity: dict[int, tuple[float, float]]  # for each sensor that shows it, the sizes that it may have
    modes: Tensor  # [3, modes, features]
    threshold: float


class Manifest(Record, frozen=True):
    format: int
    sensors: tuple[Sensor, ...]
    rate_hz: float | None
    window: Window | None
    classes: tuple[str, ...]
    conditions: tuple[str, ...]  # what the health graph tells apart; the first is "ok"
    baselines: tuple[BaselineStatistics, ...] = field(name="habits")  # one for each sensor
    architectures: tuple[ArchitectureRecord, ...]  # the first is for healthy sensors
    calibration: dict[str, Calibration]
    options: tuple[Option, ...]  # the recommender's outputs, and the order of preference without one
    swap_margin: float
    graphs: dict[str, GraphRecord]
    dwell_s: float | None = None  # how long a class lasts on average; format 1 does not say
    boards: tuple[BoardRecord, ...] = ()
    agreement: tuple[float, ...] = ()  # how often each of the default's members names the fused label
    strange_above: tuple[float, ...] = ()  # the distance from each class that only a new activity explains
    present: ArchitectureRecord | None = None  # for `state`: it names the class at the window's end
    # For teaching, with the graph `embedding`: typical features of each class. Format 1 has none.
    prototypes: Tensor | None = None
    prototype_classes: tuple[int, ...] = ()
    normal: NormalRecord | None = None  # in place of classifiers, from `train --normal`
