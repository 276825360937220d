"""What a line says: by the source's regular expression, as JSON, or as a template."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from fusewise.config.names import is_subject, is_time
from fusewise.ingest.cells import Numbers, seconds
from fusewise.ingest.lines import Line, Reading, numbered, read_template

OPENINGS = ("{", "[{", "[[")
_NOT_JSON = re.compile(r"(?<=[:,\[ ])-?(?:nan|inf|ovf|None|True|False)\b")
_DECODER = json.JSONDecoder(parse_int=float)


def read_line(line: Line, regex: str | None) -> list[Reading]:
    if regex:
        readings = _read_groups(line.text, regex)
    else:
        readings = (_read_json if line.text.lstrip().startswith(OPENINGS) else read_template)(line.text)
    if line.topic:
        return [one._replace(tag=f"{line.topic}_{one.tag}".strip("_")) for one in readings]
    return readings


def _read_groups(text: str, regex: str) -> list[Reading]:
    if not (match := re.search(regex, text)):
        return []
    cells = match.groupdict().values() or match.groups()
    try:
        values = [Numbers(".").read(cell or "") for cell in cells]
    except ValueError:
        raise ValueError(f"the regex finds something other than numbers in {text[:60]!r}") from None
    return [Reading(tuple(match.groupdict()), values, style="[]")]


def _read_json(text: str) -> list[Reading]:
    """An object or a list of numbers is a sample. A batch is a list of those, or an object of long lists."""
    text = text.strip() if '"' in text else text.strip().replace("'", '"')  # as MicroPython prints a dict
    for attempt in range(2):
        with suppress(ValueError, RecursionError):
            return list(_samples(_DECODER.decode(_NOT_JSON.sub("null", text) if attempt else text)))
    return []


def _samples(item: Any) -> Iterator[Reading]:
    if isinstance(item, list) and item and isinstance(item[0], list | dict):
        if all(isinstance(entry, dict) and _tag(entry) and _stamp(entry) > 0 for entry in item):
            item = sorted(item, key=_stamp)  # sensors may be listed one after the other
        for entry in item:
            yield from _samples(entry)
    elif isinstance(item, list):
        yield Reading((), [math.nan if (n := _scalar(value)) is None else n for value in item], style="[]")
    elif isinstance(item, dict) and {*map(type, item.values())} == {float}:  # the usual case, quickly
        yield Reading(tuple(item), list(item.values()), tag=_node(item))
    elif isinstance(item, dict):
        lists = {name: value for name, value in item.items() if isinstance(value, list) and value}
        batch = next((value for value in lists.values() if isinstance(value[0], list | dict)), None)
        if batch or (len(lists) > 1 and _are_columns(lists)):
            rows = batch or [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
            samples = (one._replace(tag=one.tag or _tag(item)) for one in _samples(rows))
            yield from (sample._replace(stamp=_stamp(item)) for sample in islice(samples, 1))
            yield from samples
        else:
            flat = dict(_flatten("", item))
            style = next(iter(item)) if len(item) == len(lists) == 1 else None  # as "imu: 1 2 3" has
            yield Reading(tuple(flat), list(flat.values()), (), style, _tag(item) or _node(item))


def _tag(item: dict[str, Any]) -> str:
    tag = item.get("sensor") or item.get("type") or item.get("name") or item.get("n")  # the last is SenML's
    return tag if isinstance(tag, str) else ""


def _node(item: dict[str, Any]) -> str:
    """Whose values they are, where no sensor is named. A large number is a message's id, not a node's."""
    node = item[names[0]] if (names := _subjects(tuple(item))) else ""
    return node if isinstance(node, str) else f"id{node:g}" if node in range(16) else ""


@lru_cache(maxsize=64)
def _subjects(names: tuple[str, ...]) -> list[str]:
    return list(filter(is_subject, names))


def _stamp(item: dict[str, Any]) -> float:
    stamps = (v for name, v in item.items() if isinstance(v, float) and (is_time(name) or name == "t"))
    return next(stamps, math.nan)


def _are_columns(lists: dict[str, list[Any]]) -> bool:
    lengths = set(map(len, lists.values()))
    return len(lengths) == 1 and (lengths.pop() > 4 or all(name[-1:] in "xyzXYZt" for name in lists))


def _scalar(value: Any) -> float | None:
    if value is None or isinstance(value, float):
        return math.nan if value is None else value
    with suppress(ValueError):
        return (
            (seconds if ":" in value else Numbers().read)(value) if value and isinstance(value, str) else None
        )
    return None


def _flatten(name: str, item: Any) -> Iterator[tuple[str, float]]:
    pairs = item.items() if isinstance(item, dict) else zip(numbered("", len(item)), item, strict=True)
    for inner, value in pairs:
        full = f"{name}_{inner}" if name and isinstance(item, dict) else name + inner
        if isinstance(value, float):
            yield full, value
        elif isinstance(value, list | dict):
            yield from _flatten(full, value)
        elif (number := _scalar(value)) is not None:
            yield full, number
