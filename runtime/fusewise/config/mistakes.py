"""msgspec's complaints about a config, reworded for the person who typed it."""

import re
from difflib import get_close_matches
from typing import Any

from msgspec import inspect

_WORDS = {
    r"`\w+` > 0(\.0)?$": "positive",
    r"`str` matching regex .*A-Za-z0-9_-.*": "at most 64 letters, digits, _ and -",
    r"`\w+` of length >= 1$": "filled in",
    r"`array` of length (\d+).*": r"a list of \1",
    r"`\w+` >= ": "at least ",
    r"`\w+` <= ": "at most ",
    r"`\w+` < ": "less than ",
    r"`float.*": "a number",
    r"`int.*": "a whole number",
    r"`(str|Path).*": "text in quotes",
    r"`bool.*": "true or false",
    r"`array.*": "a list in [brackets], or tables under [[double brackets]]",
    r"`object.*": "a table under [single brackets]",
}


def explain(complaint: str, table: dict[str, Any], schema: type) -> str:
    problem, _, path = complaint.partition(" - at `$")
    place = path.strip(".`")
    value, expected = _follow(place, table, inspect.type_info(schema))
    prefix = f"{place}." if place else ""
    if match := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        known = [field.encode_name for field in expected.fields]
        close = get_close_matches(match[1].lower(), known, n=1)
        remedy = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
        return f"{prefix}{match[1]} is not a known key; {remedy}"
    if match := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"{prefix}{match[1]} is missing; add it"
    if isinstance(expected, inspect.LiteralType):
        return f"{place} must be one of {', '.join(map(str, expected.values))}, got {value!r}"
    for pattern, words in _WORDS.items():
        wanted, found = re.subn(f"^Expected {pattern}", words, problem)
        if found:
            return f"{place} must be {wanted.removesuffix('.0')}, got {value!r:.80}"
    return f"{place}: {problem}" if place else problem


def _follow(place: str, value: Any, expected: Any) -> tuple[Any, Any]:
    """The value at a place such as `sensors[0].kind`, and the type that belongs there."""
    for index, name in re.findall(r"\[(\d+)\]|(\w+)", place):
        if index:
            value, expected = value[int(index)], getattr(expected, "item_type", None)
        else:
            value, expected = value[name], next(f.type for f in expected.fields if f.encode_name == name)
        if isinstance(expected, inspect.UnionType):
            expected = expected.types[0]
    return value, expected
