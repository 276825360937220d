"""The units that can be converted, however they are spelt, and what no sensor can read."""

import math
import re
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    kind: str
    size: float  # in the first unit of its kind


_SPELLINGS = {
    Unit("g", "accelerometer", 1): "g gs",
    Unit("mg", "accelerometer", 1e-3): "mg",
    Unit("m/s2", "accelerometer", 1 / 9.80665): "m/s2 m/s/s ms2 ms-2 mps2 m/sec2",
    Unit("deg/s", "gyroscope", 1): "deg/s °/s º/s dps deg/sec degree/s degrees/s degrees/second",
    Unit("mdps", "gyroscope", 1e-3): "mdps",
    Unit("rad/s", "gyroscope", 180 / math.pi): "rad/s rads rad/sec radians/s radians/second",
    Unit("uT", "magnetometer", 1): "ut µt μt microtesla",
    Unit("nT", "magnetometer", 1e-3): "nt",
    Unit("gauss", "magnetometer", 100): "gauss",
    Unit("mgauss", "magnetometer", 0.1): "mgauss",
    Unit("ohm", "resistance", 1): "ohm ohms ω",
    Unit("kohm", "resistance", 1e3): "kohm kohms kω",
    Unit("V", "voltage", 1): "v volt volts",
    Unit("mV", "voltage", 1e-3): "mv",
    Unit("Pa", "pressure", 1): "pa",
    Unit("hPa", "pressure", 100): "hpa mbar",
    Unit("kPa", "pressure", 1e3): "kpa",
    Unit("ppm", "concentration", 1): "ppm",
    Unit("ppb", "concentration", 1e-3): "ppb",
    Unit("s", "time", 1): "s sec secs second seconds",
    Unit("ms", "time", 1e-3): "ms msec millis milliseconds",
    Unit("us", "time", 1e-6): "us µs μs usec micros microseconds",
    Unit("ns", "time", 1e-9): "ns nanos nanoseconds",
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}

LARGEST = 1e12  # of any reading; its square still fits a float32
_FULL_SCALE = {"accelerometer": 50.0, "gyroscope": 4500.0, "magnetometer": 5000.0}
_MOTION = {"accelerometer": 0.15, "gyroscope": 30.0}


def find(spelling: str | None) -> Unit | None:
    return _UNITS.get(re.sub(r"[\s^*]", "", spelling or "").lower().replace("²", "2"))


def canonical(spelling: str | None) -> str | None:
    unit = find(spelling)
    return unit.name if unit else spelling


def factor(declared: str | None, wanted: str | None) -> float:
    """What turns one unit into the other; 1 if either is unknown. ValueError if they measure other things."""
    old, new = find(declared), find(wanted)
    if not old or not new:
        return 1.0
    if old.kind != new.kind:
        raise ValueError(f"{declared} cannot be converted to {wanted}")
    return old.size / new.size


def full_scale(kind: str, spelling: str | None) -> float:
    """The size past which a reading is a damaged number rather than a measurement."""
    return _in_unit(_FULL_SCALE, kind, spelling) or LARGEST


def motion(kind: str, spelling: str | None) -> float | None:
    """The change in a tenth of a second that a deliberate movement exceeds and a resting hand does not."""
    return _in_unit(_MOTION, kind, spelling)


def _in_unit(amounts: dict[str, float], kind: str, spelling: str | None) -> float | None:
    unit = find(spelling)
    return amounts[kind] / unit.size if unit and unit.kind == kind and kind in amounts else None
