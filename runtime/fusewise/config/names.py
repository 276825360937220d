"""Column names as sketches, apps and people write them."""

import re
from unicodedata import normalize

from fusewise.config import units

RECORDED_TIME = "time_s"  # the heading that `record` writes

_BRACKETED = re.compile(r"(.{1,200}?) *[(\[]([^()\[\]]{0,40})[)\]]")
_TIME = re.compile(
    r"(?:(?:elapsed|unix|epoch|device|date|sample)?(?:time(?:stamp)?|ts|uptime|elapsed|epoch)(?:utc)?|t(?=.))"
    r"(?P<suffix>s|sec|seconds|ms|millis|us|micros|ns)?"
    r"|(?P<whole>seconds|ms|millis|milliseconds|micros|microseconds)(?:elapsed)?"
)


def split_unit(heading: str) -> tuple[str, str | None]:
    """`X (m/s^2)` is the name X and the unit m/s^2."""
    match = _BRACKETED.fullmatch(heading.strip())
    return (match[1], match[2]) if match else (heading.strip(), None)


def key(name: str) -> str:
    """What is left of a name without its letter case, punctuation and unit. Names match by their keys."""
    return re.sub(r"[\W_]", "", normalize("NFKC", split_unit(name)[0])).casefold()


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(key(name)))


def time_unit(heading: str) -> float | None:
    """The seconds in one tick, where the heading of a time column says."""
    match = _TIME.fullmatch(key(heading))
    unit = units.find(split_unit(heading)[1] or (match["suffix"] or match["whole"] if match else None))
    return unit.size if unit and unit.quantity == "time" else None
