"""The grammar of one line: a logger's prefix, and then delimited cells or a template with numeric slots."""

import csv
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from fusewise.config import units
from fusewise.ingest.cells import seconds

TOPIC_ENDS = "\x1f"  # a source puts this between a message's topic and its text
LABEL = 256  # characters of a label that are looked at
COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PREFIX = re.compile(
    r"""(?: [\d:.]{12}\ -?>\ (?=\[\d+:) )?                     # a monitor's time, before the board's own
        (?: (?P<open>\[)? (?:(?P<date>\d+[-/.]\w+[-/.]\d+)[T ,;\t]+)?
            (?P<clock>\d\d?:\d\d?:\d\d?(?!\d) (?:[.:]\d+|,\d{3}(?=[ \]]))?
                      (?:\ ?[AP]M|Z|\ UTC|[-+]\d\d:\d\d)?)
            (?P<close>(?:,\d+)?\]:?|\ ?-?>|:|\ -(?=\ ))? \ * )?
        (?: [VDIWE]\ \((?:(?P<millis>\d+)|(?P<logged>[\d:.]+))\)\ (?P<tag>[^:]{1,40}):\ +   # ESP-IDF's log
          | \[\ *(?P<uptime>\d+\.\d+|\d{3,})\ ?m?s?\]:?\ *(?=.*\d)
          | (?:(?P<plot>>[^:]+:)|\#\d+\ @\ )(?P<own>\d+)(?:\ ms)?:   # Teleplot, and Zephyr's samples
        )?
        (?: \[[A-Z]\]\[[^\]]*\]+(?:\ \w+\(\))?:\             # ESPHome's log, and Arduino's on an ESP32
          | <(?:inf|dbg|wrn|err)>\ (?P<module>\w+):\         # Zephyr's
          | (?P<sender>\w[^{"]{0,120}\ )(?=\{")                # a topic before JSON, as in Tasmota's console
        )?""",
    re.VERBOSE,
)
_WRAPPED = re.compile(r"[\[\ufeff#$<]|\d+[:/-]|\d+\.\d+\.|. \(|>[^:]*:\d+:")  # a quick look for a prefix
_NUMBER = re.compile(
    r"""(?=[-+.\dnio]) (?<![\w.^/#@+-])
        (?! (?<=[a-z]\ ) (?<!sample\ )(?<!packet\ )(?<!time\ ) [\d.]+\ ?[:=]   # a label's own: "PM 2.5:",
          | (?<=[(\[]) \d[)\]]\ ?[:=] | (?<=sensor\ ) \d\ [a-z] )             # "gas(3):", "Sensor 3 value:"
        ([-+]? (?: (?:\d++\.?\d*+|\.\d++) (?:e[-+]?\d++)?+ | (?:nan|inf|ovf)\b )) (?![\d.x+-])""",
    re.IGNORECASE | re.VERBOSE,
)
_LEAD = re.compile(
    r"(.+)(?:[:,|]|=\w+ )(?![^(]*\))\s*([^\W\d][^:,|]*[:=]\s*)"
)  # "IMU 1: ax=" names all of the line
_MERGED = re.compile(r"\d\.\d*\.|\d-\d|^\s*[,;]\s*[,;]")  # two numbers run together, or one left out
_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\b\d{4}-\d\d-\d\d")  # or a date: these only look so
_BETWEEN = " \t,;|>[]()<$"
_FILLER = {"the", "of", "is", "are", "value", "values", "level", "concentration", "info", "sending", "state"}


class Line(NamedTuple):
    text: str  # without its prefix
    table: str  # the same, but with a leading date that may be a column
    stamp: float = math.nan
    tick: float | None = None  # the seconds in one unit of the stamp, if known
    topic: str = ""
    logger: str = ""  # what its prefix says that it is from


class Reading(NamedTuple):
    """Some or all of the values of one sample."""

    names: tuple[str, ...]  # none, if nothing says what the values are
    values: list[float]  # NaN where the board says that one is missing
    units: tuple[str, ...] = ()
    style: str | None = None  # the text around the values, if only their order tells them apart
    tag: str = ""  # the sensor or node that they are said to be from
    stamp: float = math.nan  # of the batch that this sample opens


def unwrap(line: str) -> Line:
    """Take off a line's topic, colour codes and log prefix, keeping the time and tag that they give."""
    if not (_WRAPPED.match(line) or TOPIC_ENDS in line or "\x1b" in line or ' {"' in line):
        return Line(line, line)
    topic, _, line = line.rpartition(TOPIC_ENDS)
    line = (COLOUR.sub("", line) if "\x1b" in line else line).lstrip("\ufeff")
    line = re.sub(r"\*\w\w$", "", line) if line.startswith("$") else line  # NMEA's checksum
    found = _PREFIX.match(line)
    if not found or not found.end():
        return Line(line, line, topic=topic)
    text, stamp, tick = (found["plot"] or "") + line[found.end() :], math.nan, None
    if own := found["millis"] or found["own"] or found["uptime"]:
        stamp, tick = float(own), 1 if "." in own else None if found["uptime"] else 1e-3
    elif clock := found["logged"] or found["clock"]:
        with suppress(ValueError):
            stamp, tick = seconds(clock), 1
    logger = "_".join(words(found["tag"] or found["module"] or found["sender"] or ""))
    plain = found["clock"] and not (own or logger or found["open"] or found["close"])
    is_column = plain and (text[:1] in ",;|\t" or not re.search("[,;|\t]", text))
    return Line(text.lstrip(",;|\t"), line if is_column else text, stamp, tick, topic, logger)


def split(text: str, delimiter: str) -> list[str]:
    """An empty delimiter stands for any of them. A line at a time, so a stray quote swallows no others."""
    if delimiter == " ":
        text = " ".join(text.split())
    if text[:1] in "[(<|" and text.rstrip()[-1:] in "])>|":
        text = text.rstrip()[1:-1]
    if not delimiter:
        return re.split(r"\s*[,;|]\s*|\t+", text.strip())
    if '"' in text:
        with suppress(csv.Error):
            return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return text.split(delimiter)


def headings(text: str, delimiter: str) -> list[str]:
    """The cells of a line that may be a header."""
    names = [name.strip("\ufeff# \t\xa0") for name in split(text, delimiter)]
    while names and not names[-1]:
        names.pop()
    return names


def delimiters(text: str) -> Iterator[str]:
    """The delimiters that a line may use, likeliest first."""
    present = [mark for mark in ";\t,|" if mark in text]
    if len(present) > 1:
        present.insert(len(present) - ("|" in present), "")
    yield from present or [" " if " " in text.strip() else ","]
    if present == [","] and " " in text:  # decimal commas
        yield " "


def words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"\(.*?\)|\[.*?\]|<\w+>", "", label[:LABEL]).lower())


def numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{end}" for end in ("xyz" if count == 3 else range(count))]


def around_numbers(text: str) -> list[str]:
    """The text before, between and after the numbers of a line."""
    return _NUMBER.split(text)[::2]


def read_template(text: str) -> list[Reading]:
    """The numbers in a line, named by the text around them."""
    parts = _NUMBER.split(text)
    texts = tuple(parts[::2])
    found = _template(texts) if len(text) < LABEL else _template.__wrapped__(tuple(t[-LABEL:] for t in texts))
    if not found:
        return []
    try:
        values = list(map(float, parts[1::2]))
    except ValueError:
        values = [math.nan if "ovf" in part.lower() else float(part) for part in parts[1::2]]
    return [Reading(found[0], values, found[1], found[2], found[3])]


@lru_cache(maxsize=64)
def _template(texts: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...], str | None, str] | None:
    """Names, units, style and tag from the text around a line's numbers. None if one may have been lost."""
    if len(texts) < 2 or any(_MERGED.search(_ADDRESS.sub("", text)) for text in texts):
        return None
    labels, found, subject, tag = list[str](), list[str](), "", ""
    for index, text in enumerate(texts):
        unit, label = _unit_and_label(text) if 0 < index < len(texts) - 1 else ("", text)
        if index == len(texts) - 1:
            unit, label = text.strip(_BETWEEN + "§"), ""
        if index and not (labels[-1] and found[-1]):
            found[-1] = unit or found[-1]
        said = words(label)
        if not label.rstrip(_BETWEEN).endswith((":", "=")):
            said = [word for word in said if word not in _FILLER] or said
        if said and said[-1] in ("x", "y", "z"):  # "Acceleration X: 1, Y: 2" says the subject once
            subject = "_".join(said[:-1]) or subject
            said = [*filter(None, [subject]), said[-1]]
        bracketed = re.findall(r"[(\[]([^()\[\]]*[^\W\d][^()\[\]]*)[)\]]", label)
        labels.append("_".join(said))
        found.append(bracketed[-1] if bracketed else "")
    first = int(not labels[0])
    if first and all(labels[1:-1]) and all(text.rstrip().endswith((":", "=")) for text in texts[1:-1]):
        labels[0] = "time" * (len(texts) > 2)  # "5020 ax=1 ay=2"
    lead = _LEAD.fullmatch(texts[first]) if labels[0] and any(labels[first + 1 : -1]) else None
    if lead and not re.search("(^|_)[xyz]$", labels[first]):
        tag, labels[first] = "_".join(words(lead[1])), "_".join(words(lead[2]))
    return *_grouped(labels[:-1], found[:-1], texts), tag


def _grouped(
    labels: list[str], found: list[str], texts: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...], str | None]:
    """A label stands for all the numbers up to the next one, and a unit for all the axes of its sensor.

    A name that comes again in the line is another value's: x, and then x_2.
    """
    starts = [index for index, label in enumerate(labels) if label]
    if not labels[0]:
        style = "#".join(text.strip() for text in texts)
        return (), tuple(found), style if words(style) or ":" in style else ""
    ends = [*starts[1:], len(labels)]
    names = [name for a, b in zip(starts, ends, strict=True) for name in numbered(labels[a], b - a)]
    names = [f"{name}_{n + 1}" if (n := names[:at].count(name)) else name for at, name in enumerate(names)]
    sensors = [re.sub(r"[xyz](?=(_\d+)?$)|(?<![xyz])_\d+$", "", name) for name in names]
    sensors = [one if sensors.count(one) > 2 else name for one, name in zip(sensors, names, strict=True)]
    shared = {sensor: unit for sensor, unit in zip(sensors, found, strict=True) if unit}
    each = tuple(unit or shared.get(sensor, "") for sensor, unit in zip(sensors, found, strict=True))
    return tuple(names), each, labels[0] if len(starts) == 1 else None


def _unit_and_label(text: str) -> tuple[str, str]:
    """Between two numbers stand the unit of the first, if any, and the label of the second."""
    before, *pieces = re.split(r"[,;|\t](?![^(\[]*[)\]])", text)  # but not within "Gyro (x,y,z)"
    is_label = bool(re.search("[:=]", before))
    if pieces and words(pieces[-1]) not in ([], ["x"]):
        return "" if is_label else before.strip(_BETWEEN), pieces[-1]
    if pieces and not is_label:  # "Gyro<tab>X:" is one label
        return before.strip(_BETWEEN), " ".join(pieces)
    first, _, rest = text.strip().partition(" ")
    known = units.find(first.strip(_BETWEEN)) or re.search(r"[^\w:=\[(]|^[cfk]$", first, re.IGNORECASE)
    if re.search("[:=]", first) or not (known or (rest and not text.startswith(" "))):
        return "", text
    return first.strip(_BETWEEN), rest
