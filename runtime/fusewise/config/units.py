"""The units that can be converted, however they are spelt."""

import math
import re
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    quantity: str
    size: float  # in the first unit of its quantity


_SPELLINGS = {
    Unit("g", "acceleration", 1): "g gs",
    Unit("mg", "acceleration", 1e-3): "mg",
    Unit("m/s2", "acceleration", 1 / 9.80665): "m/s2 m/s/s ms2 ms-2 mps2 m/sec2",
    Unit("deg/s", "rotation", 1): "deg/s °/s º/s dps deg/sec degree/s degrees/s degrees/second",
    Unit("mdps", "rotation", 1e-3): "mdps",
    Unit("rad/s", "rotation", 180 / math.pi): "rad/s rads rad/sec radians/s radians/second",
    Unit("uT", "field", 1): "ut µt μt microtesla",
    Unit("nT", "field", 1e-3): "nt",
    Unit("gauss", "field", 100): "gauss",
    Unit("mgauss", "field", 0.1): "mgauss",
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


def find(spelling: str | None) -> Unit | None:
    return _UNITS.get(re.sub(r"[\s^*()]", "", spelling or "").lower().replace("²", "2"))


def canonical(spelling: str | None) -> str | None:
    unit = find(spelling)
    return unit.name if unit else spelling


def factor(declared: str | None, wanted: str | None) -> float:
    """What turns one unit into the other; 1 if either is unknown. ValueError if they measure other things."""
    old, new = find(declared), find(wanted)
    if not old or not new:
        return 1.0
    if (old.quantity, new.quantity) == ("acceleration", "field"):  # G and mG are gauss too
        old = find(f"{old.name}auss") or old
    if old.quantity != new.quantity:
        raise ValueError(f"{declared} cannot be converted to {wanted}")
    return old.size / new.size


def same_quantity(first: str | None, second: str | None) -> bool:
    old, new = find(first), find(second)
    return bool(old and new and old.quantity == new.quantity)
