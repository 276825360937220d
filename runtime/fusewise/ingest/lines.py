"""What one line of text says: bare values, named values or JSON."""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from fusewise.config.names import is_time

LABEL = 256  # characters of a label that are looked at
_MISSING = {"", "ovf", "-ovf", "null", "none", "na", "n/a"}
_CONSOLE = re.compile(r"(?:\d\d:\d\d:\d\d\.\d{3} ->|[IDW] \(\d+\) [\w-]+:) ")  # a logger's prefix
_BRACKET = re.compile(r"(?<=[a-z]) ?\[(?= *-?\d[^\]]{0,40},)")  # Gyro [1, 2, 3]
_DATE = re.compile(r"\[?(?:\d+[-/.]\d+[-/.]\d+[T ])?\d\d?:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)?\]? ?")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NUMBER = re.compile(
    r"(?<![\w.^/#+-])([-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?+|(?:nan|inf|ovf)\b))(?![\d.x+-]| ?[:=])",
    re.IGNORECASE,
)
_JSON_MISSING = re.compile(r"(?<=[:,\[ ])-?(?:nan|inf|ovf)\b")
_BETWEEN = " \t,;|>[]()"


class Reading(NamedTuple):
    """Some or all of the values of one sample."""

    names: tuple[str, ...]  # empty for bare values
    values: list[float | None]  # NaN where the board says that one is missing; None where it is not a number
    units: tuple[str, ...] = ()
    stamp: float = math.nan  # of the batch that this sample opens
    tag: str = ""  # the sensor that a JSON object says it is from


def number(cell: str) -> float | None:
    try:
        return None if "_" in cell else float(cell)
    except ValueError:
        return math.nan if cell.strip().lower() in _MISSING else None


def uncoloured(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def cells(line: str) -> list[str]:
    """Split at whichever delimiter the line uses."""
    line = line.strip(" \t|[]()<>")
    if ";" in line.rstrip(";"):
        return line.replace(",", ".").split(";")
    if "," in line or "|" in line:
        return [
            cell
            for part in re.split("[,|]", line.removesuffix(";"))
            for cell in re.split(r"\t+", part.strip())
        ]
    return line.split("\t") if "\t" in line else line.removesuffix(";").split()


def parse(line: str) -> list[Reading]:
    line = uncoloured(line)
    if match := _CONSOLE.match(line):
        line = line[match.end() :]
    if match := _DATE.match(line):  # it keeps its place among bare values, but is no number
        line = line[match.end() :]
        line = f"date{line}" if re.fullmatch(r"[,;\t][^:={]*", line) else line.lstrip(",;\t")
    if line.lstrip().startswith(("{", "[{", "[[")):
        return _from_json(line)
    line = _BRACKET.sub(": ", line) if "[" in line else line
    if ":" in line or "=" in line:
        parts = _NUMBER.split(line)
        texts = tuple(parts[::2])
        names, units = (
            _labels(texts) if len(line) < LABEL else _labels.__wrapped__(tuple(t[-LABEL:] for t in texts))
        )
        if names:
            return [Reading(names, [number(part) for part in parts[1::2]], units)]
    return [Reading((), [number(cell.strip('"')) for cell in cells(line)])]


def words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"\(.*?\)|\[.*?\]", "", label[:LABEL]).lower())


def numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{end}" for end in ("xyz" if count == 3 else range(count))]


@lru_cache(maxsize=64)
def _labels(texts: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names and units of a line's numbers, from the text around them; none if it is not of that kind."""
    groups: list[list[Any]] = []  # name, how many numbers follow it, unit
    subject = ""
    for index, text in enumerate(texts):
        unit, label = text.strip(_BETWEEN), ""
        if index < len(texts) - 1 and unit.endswith((":", "=")):
            unit, label = _unit_and_label(text.rstrip(_BETWEEN)[:-1]) if index else ("", unit[:-1])
        if groups:
            groups[-1][2] = unit or groups[-1][2]
        if index == len(texts) - 1:
            break
        if label := label.strip():
            said = words(label)
            if said and said[-1] in ("x", "y", "z"):  # "Acceleration X: 1, Y: 2" says the subject once
                subject = "_".join(said[:-1]) or subject
                said = [*filter(None, [subject]), said[-1]]
            bracketed = re.search(r"[(\[](.*?)[)\]]", label)
            groups.append(["_".join(said), 1, bracketed[1] if bracketed else ""])
        elif groups and not re.search(r"\d\.|\.\d|\d-", unit):
            groups[-1][1] += 1
        else:
            return (), ()
    for group, following in zip(groups[-2::-1], groups[:0:-1], strict=True):  # and the unit once, at the end
        if not group[2] and group[0][:-1] == following[0][:-1]:
            group[2] = following[2]
    names = tuple(name for label, count, _ in groups for name in numbered(label, count))
    return names, tuple(unit for _, count, unit in groups for _ in range(count))


def _unit_and_label(text: str) -> tuple[str, str]:
    """Between two numbers stand the unit of the first, if any, and the label of the second."""
    if match := re.fullmatch(r"(.*)[,;|\t](.*\S.*)", text):
        return match[1].strip(_BETWEEN), match[2]
    first, _, rest = text.strip().partition(" ")
    is_unit = not text.startswith(" ") or re.search(
        r"[^\w]|^(g|c|f|m?v|[hk]?pa|pp[mb]|dps|ut|k?ohms?|ms)$", first.lower()
    )
    return (first, rest) if rest and is_unit else ("", text)


def _from_json(line: str) -> list[Reading]:
    line = line if '"' in line else line.replace("'", '"')  # as MicroPython prints a dict
    try:
        return list(_samples(json.loads(_JSON_MISSING.sub("null", line), parse_int=float)))
    except (ValueError, RecursionError):
        return []


def _samples(item: Any) -> Iterator[Reading]:
    """An object or a list of numbers is a sample. A batch is a list of those, or an object of long lists."""
    if isinstance(item, list):
        if item and isinstance(item[0], list | dict):
            for sample in item:
                yield from _samples(sample)
        else:
            yield Reading((), [_scalar(value) for value in item])
    elif isinstance(item, dict):
        lists = {name: value for name, value in item.items() if isinstance(value, list) and value}
        batch = next((value for value in lists.values() if isinstance(value[0], list | dict)), None)
        if batch or (len(lists) > 1 and _are_columns(lists)):
            rows = zip(*lists.values(), strict=True)
            samples = (
                _samples(batch) if batch else (Reading(tuple(lists), [*map(_scalar, row)]) for row in rows)
            )
            stamps = (
                v for name, v in item.items() if isinstance(v, float) and (is_time(name) or name == "t")
            )
            yield from (sample._replace(stamp=next(stamps, math.nan)) for sample in islice(samples, 1))
            yield from samples
        else:
            flat = dict(_flatten("", item))
            tag = item.get("sensor") or item.get("type") or item.get("name")
            yield Reading(tuple(flat), list(flat.values()), tag=tag if isinstance(tag, str) else "")


def _are_columns(lists: dict[str, list[Any]]) -> bool:
    lengths = set(map(len, lists.values()))
    return len(lengths) == 1 and (lengths.pop() > 4 or all(name[-1:] in "xyzXYZt" for name in lists))


def _scalar(value: Any) -> float | None:
    return math.nan if value is None else value if isinstance(value, float) else number(str(value))


def _flatten(name: str, item: Any) -> Iterator[tuple[str, float]]:
    if isinstance(item, dict):
        for inner, value in item.items():
            yield from _flatten(f"{name}_{inner}" if name else inner, value)
    elif isinstance(item, list):
        for inner, value in zip(numbered(name, len(item)), item, strict=True):
            yield from _flatten(inner, value)
    elif item != "" and (value := _scalar(item)) is not None:
        yield name, value
