"""Column names as sketches, apps and people write them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from fusewise.config import units

RECORDED_TIME = "time_s"  # the heading that `record` writes

_BRACKETED = re.compile(r"(.{1,200}?) *[(\[]((?:[^()\[\]]|\([^()]*\)){0,40})[)\]]")
_TIME = re.compile(
    r"(?:(?:elapsed|unix|epoch|device|date|sample)?(?:time(?:stamp)?|ts|uptime|elapsed|epoch?)(?:utc)?|t(?=.))"
    r"(?P<suffix>s|sec|seconds|ms|millis|us|micros|ns)?"
    r"|(?P<whole>seconds|ms|millis|milliseconds|micros|microseconds)(?:elapsed)?"
)
_LONG_TICKS = {"min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}  # units only in a time's heading


def split_unit(heading: str) -> tuple[str, str | None]:
    """`X (m/s^2)` is the name X and the unit m/s^2."""
    match = _BRACKETED.fullmatch(heading.strip())
    return (match[1], match[2]) if match else (heading.strip(), None)


def with_units(names: Sequence[str], below: Sequence[str]) -> list[str] | None:
    """Headings joined with the row below them, if that is a row of units."""
    found = [cell.strip().removeprefix("[").removesuffix("]") for cell in below]
    found = [cell[1:-1] if cell[:1] + cell[-1:] == "()" else cell for cell in found]
    if not any(map(units.find, found)) or any(re.fullmatch(r"[-+.,\d]*\d|nan", cell) for cell in found):
        return None
    found += [""] * len(names)
    return [f"{name} ({unit})" if unit else name for name, unit in zip(names, found, strict=False)]


def axes(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """For each name that is one of an x, y, z triple, its stem and its axis: `acc_x` gives (acc, x)."""
    spelt, found = {name.lower(): name for name in names}, dict[str, tuple[str, str]]()
    for name in spelt:
        for match in re.finditer("x", name):
            before, after = name[: match.start()], name[match.end() :]
            if all(before + axis + after in spelt for axis in "yz"):
                subject = "_".join(filter(None, re.split(r"[\W_]+", f"{before} {after}")))
                found |= {spelt[before + axis + after]: (subject, axis) for axis in "xyz"}
    return found


@lru_cache(maxsize=128)
def key(name: str) -> str:
    """What is left of a name without its letter case, punctuation and unit. Names match by their keys."""
    plain = re.sub(r"(?<=\d)[._]0", "p0", normalize("NFKC", split_unit(name)[0]))  # PM1.0 is not PM10
    return re.sub(r"[\W_]", "", plain).casefold()


def is_subject(name: str) -> bool:
    """Whether a column or key of this name, such as `node_id`, says which sensor or node a row is from."""
    return bool(
        re.fullmatch(
            "(sensor|node|device|entity)(id|index|name|type)?|type|name|id|mac|addr(ess)?", key(name)
        )
    )


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(key(name)))


def time_unit(heading: str, declared: str | None = None) -> float | None:
    """The seconds in one tick, where the heading of a time column or its declared unit says."""
    match = _TIME.fullmatch(key(heading))
    named = match["suffix"] or match["whole"] if match else None
    declared = declared or split_unit(heading)[1] or ""
    unit = units.find(declared) or units.find(named)
    return unit.size if unit and unit.quantity == "time" else _LONG_TICKS.get(declared.lower().rstrip("s"))
