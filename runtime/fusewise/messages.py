"""What a device says. Each message is JSON on its `topic`, under `fusewise/<name>/`."""

from typing import ClassVar, get_args

from msgspec import Struct, field

UNKNOWN = "unknown"
NORMAL, ANOMALY = "normal", "anomaly"  # the classes of a bundle of normal operation


def class_name(label: str) -> str:
    """The background class is `unknown`, in whatever letter case it was written."""
    return UNKNOWN if label.casefold() == UNKNOWN else label


class Message(Struct):
    topic: ClassVar[str]


class Decision(Message, gc=False):
    topic = "decision"
    boot: str
    seq: int
    time: float
    label: str
    confidence: float
    architecture: str
    novel: bool
    degraded: bool
    anomaly: float | None = None  # over 1 is `novel`; version 0.1.0 sends none


class State(Message):
    topic = "state"
    time: float
    state: str
    reason: str | None = None
    confidence: float = 0.0  # in the class that it names
    degraded: bool = False  # some sensor is not "ok"


class Event(Message, tag_field="event_type"):
    """`seq` is that of the next decision."""

    topic = "event"
    boot: str
    seq: int
    time: float


class Swap(Event, tag="swap"):
    previous: str = field(name="from")
    to: str
    reason: str


class SensorFault(Event, tag="sensor_fault"):
    sensor: str
    condition: str


class SensorRecovered(Event, tag="sensor_recovered"):
    sensor: str


class StateChanged(Event, tag="state_changed"):
    previous: str = field(name="from")
    to: str
    reason: str | None


class NoData(Event, tag="no_data"):
    pass


class Mounting(Struct, frozen=True):
    """How a sensor is oriented, relative to training."""

    angle: float  # of the rotation, in degrees
    mirrored: bool  # as on the other arm


class Remounted(Event, tag="remounted"):
    """The signal of a board's sensors is turned back from now on. An `angle` of 0 says it was put back."""

    sensors: list[str]
    angle: float
    mirrored: bool


class Drift(Event, tag="drift"):
    score: float


class DriftEnded(Event, tag="drift_ended"):
    pass


class Change(Struct, frozen=True):
    """One way in which a machine differs from normal."""

    sensor: str
    channel: str
    what: str  # level, rise, share, spread, noise, impacts, vibration or band
    direction: str  # up or down
    amount: float
    unit: str
    band_hz: tuple[float, float] | None = None

    def __str__(self) -> str:
        what = "{:g} to {:g} Hz".format(*self.band_hz) if self.band_hz else self.what
        where = self.sensor if self.channel == self.sensor else f"{self.sensor} {self.channel}"
        return f"{where}: {what} {self.direction} by {self.amount:g} {self.unit}".strip()


class Anomaly(Event, tag="anomaly"):
    score: float
    changes: list[Change]


class AnomalyEnded(Event, tag="anomaly_ended"):
    pass


class Taught(Event, tag="taught"):
    """The lessons have changed."""

    change: str  # "learnt" or "forgotten"
    lessons: list[int]  # their numbers
    labels: list[str]
    warnings: list[str] = field(default_factory=list)


AnyEvent = (
    Swap | SensorFault | SensorRecovered | StateChanged | NoData | Remounted | Drift | DriftEnded
    | Anomaly | AnomalyEnded | Taught
)  # fmt: skip
EVENT_TYPES = [kind.__struct_config__.tag for kind in get_args(AnyEvent)]


class Info(Message):
    topic = "info"
    boot: str
    bundle: str  # the start of the bundle's SHA-256
    classes: list[str]
    architectures: list[str]
    sensors: list[str]
    taught: list[str] = field(default_factory=list)  # the classes that have lessons
    requests: list[str] = field(default_factory=list)  # those that the config allows over MQTT
    normal: bool = False  # the bundle knows only normal operation


class Health(Message):
    """The pipeline fills in what it knows; the daemon adds its latency, its outbox and its last error."""

    topic = "health"
    time: float
    architecture: str
    pinned: bool
    sensors: dict[str, str]  # each sensor's condition, "ok" when healthy
    rate_hz: dict[str, float | None]  # measured, by source
    bad_lines: int
    warnings: list[str]  # such as a wrong unit or rate
    latency_ms: float | None = None
    backlog: int = 0
    dropped: int = 0
    last_error: str | None = None
    boot: str = ""
    since: dict[str, float] = field(default_factory=dict)  # when each sensor's condition began
    started: float = 0.0  # when the daemon started
    drift: float = 0.0  # 0 when like training, 1 at the alarm
    drifting: bool = False  # from a `drift` event until `drift_ended`
    mounting: dict[str, Mounting] = field(default_factory=dict)  # of each sensor that is being turned back
    anomaly: float = 0.0  # of the latest decision
    changes: list[Change] = field(default_factory=list)  # while there is an alarm
