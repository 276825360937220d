"""The sections that say where samples come from and how they are cut."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from fusewise.config import units
from fusewise.config.kinds import KINDS, Kind
from fusewise.config.section import Name, Positive, Section

Trigger = Literal["motion", "burst", "onset", "exposure"]
Rate = Annotated[float, Meta(gt=0, le=100_000)]

SCHEMES = ("tcp", "mqtt", "mqtts", "iio", "file")
_HOST = r"(?:[\w-]{1,63}(?:\.[\w-]{1,63})*|\[[\da-fA-F:]+\])"
_PORT = r":(?:[1-5]?\d{1,4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"
_TOPIC = (rf"{_HOST}(?:{_PORT})?/(?:(?:[^/+#]*|\+)/)*(?:[^/+#]+|[+#])", "host:1883/topic")
_FORMS = {"tcp": (rf"{_HOST}{_PORT}/?", "host:port"), "mqtt": _TOPIC, "mqtts": _TOPIC, "iio": (".+", "chip")}


class Source(Section, frozen=True):
    url: Annotated[str, Meta(min_length=1)]
    name: Name | None = None
    baud: Annotated[int, Meta(gt=0, le=20_000_000)] = 115200
    format: Literal["text", "witmotion"] = "text"
    columns: tuple[str, ...] = ()
    rate_hz: Rate | None = None  # where it differs from the device's
    time: str | None = None  # the column of the board's own clock; "" to ignore one
    scan: str | None = None  # the column that numbers the steps of a heater scan
    regex: str | None = None  # for lines that the grammar does not know: a group for each value
    warmup_s: Annotated[float, Meta(ge=0, lt=1e9)] = 0
    timeout_s: Positive | None = None

    def __post_init__(self) -> None:
        if self.scheme not in (*SCHEMES, "stdin", "path"):
            choices = ", ".join(f"{scheme}://" for scheme in SCHEMES)
            raise ValueError(f"url {self.url!r} must be a port, a file, - or start with one of {choices}")
        if (form := _FORMS.get(self.scheme)) and not re.fullmatch(form[0], self.url.partition("://")[2]):
            raise ValueError(f"url must look like {self.scheme}://{form[1]}, with no login")
        try:
            if self.regex is not None and not re.compile(self.regex).groups:
                raise ValueError("regex needs a group for each value, such as (?P<ax>\\S+)")
        except re.error as error:
            raise ValueError(f"regex is not a regular expression: {error}") from error

    @property
    def scheme(self) -> str:
        """One of SCHEMES, "stdin", or "path" for a serial port or a file."""
        match = re.match(r"(\w+)://", self.url)
        return match[1].lower() if match else "stdin" if self.url in ("-", "stdin") else "path"

    @property
    def title(self) -> str:
        """What messages call it. A password in the URL is left out."""
        return self.name or re.sub(r"(?<=://)[^/]*@", "", self.url)


class Sensor(Section, frozen=True):
    name: Name
    kind: str
    channels: Annotated[tuple[Annotated[str, Meta(min_length=1)], ...], Meta(min_length=1)]
    unit: str | None = None
    limits: tuple[float, float] | None = None  # readings outside are impossible
    threshold: Positive | None = None  # the change that sets off a trigger

    def __post_init__(self) -> None:
        if self.limits and not self.limits[0] < self.limits[1]:
            raise ValueError(f"limits must be [lowest, highest], got {list(self.limits)}")
        if self.kind not in KINDS:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}, got {self.kind!r}")
        known = units.find(self.unit) and not units.same_quantity(self.unit, "V")  # analog chips send volts
        if known and self.traits.movement and not self._in_own_unit(1):
            raise ValueError(f"{self.unit} is not a unit for the kind {self.kind}")

    @property
    def traits(self) -> Kind:
        return KINDS[self.kind]

    @property
    def is_vector(self) -> bool:
        return self.traits.motion and len(self.channels) == 3

    @property
    def possible(self) -> tuple[float, float]:
        """The lowest and highest reading that is believed: its `limits`, or else its kind's full scale."""
        size = self._in_own_unit(self.traits.full_scale) or units.LARGEST
        low, high = self.limits or (-size, size)
        return max(low, -units.LARGEST), min(high, units.LARGEST)

    @property
    def motion(self) -> float | None:
        """The change that counts as motion; None if this sensor cannot tell."""
        return None if self.traits.baseline else self.threshold or self._in_own_unit(self.traits.movement)

    def _in_own_unit(self, amount: float | None) -> float | None:
        """An amount from the table of kinds; None if this sensor's unit is not of that quantity."""
        if amount and units.same_quantity(usual := self.traits.units[0], self.unit):
            return amount * units.factor(usual, self.unit)
        return None


class Window(Section, frozen=True):
    length_s: Positive
    hop_s: Positive | None = None
    trigger: Trigger | None = None
    baseline_s: Positive = 600  # how slowly a gas sensor's resting level is followed
