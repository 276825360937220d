"""Which sensors some columns come from, and in what units, going by their names and values."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fusewise.base.samples import Array
from fusewise.config import units
from fusewise.config.inputs import Sensor
from fusewise.config.kinds import ACCELEROMETER, GAS, GENERIC, GYROSCOPE, KINDS, Kind
from fusewise.config.names import axes, is_time, key
from fusewise.ingest.lines import words
from fusewise.ingest.pacing import is_counter

_SURROUNDINGS = re.compile(
    r"temp|press|humid|altitude|latitude|longitude|degc|^(rh|lat|lon|humd?|pres|tmp)$|dewpoint|heatindex"
)
_SURROUNDINGS_UNITS = re.compile(r"(deg|°|\*|º)? ?[cf]|%rh|celsius", re.IGNORECASE)
_BOOKKEEPING = re.compile(
    r"^(id|seq|index|idx|n|count|sample|subject|user|person|version|mode|labeltag)$|(node|sensor|device|message)id$"
    r"|^(year|month|day|hour|minute|second)$"
    r"|sequence|counter|status|errorcode|address|format|batt|rssi|linkquality|txpower|outage|heap|accuracy|hz$|rate$"
)
_DERIVED = re.compile(r"^absolute|magnitude")
_GRAVITY = {"g": (0.7, 2.5), "m/s2": (7, 25), "mg": (800, 1300), "counts": (1800, 20_000)}


class Guess(NamedTuple):
    sensors: list[Sensor]
    notes: dict[str, str]  # by sensor: what the user should check
    left_out: dict[str, str]  # by column: why


def is_clock(name: str, unit: str, values: Array) -> bool:
    """Whether a column counts, or tells the time, whatever it is called."""
    known = values[np.isfinite(values)]
    steps = np.diff(known)
    if is_time(name) or re.search("time|stamp|clock|tick", key(name)):
        return len(steps) > 0 and bool(np.mean(steps >= 0) > 0.9 and steps.max() > 0)
    if units.find(unit) and not units.same_quantity(unit, "s"):
        return False
    if is_counter(values) and (len(steps) > 30 or _kind(name, [name], None) is GENERIC):
        return True
    if len(steps) < 3 or _kind(name, [name], None) is not GENERIC or np.mean(steps < 0) > 0.03:
        return False
    rises = np.where((steps < 0) | (steps > 50 * np.mean(np.abs(steps))), 0, steps)  # not resets and gaps
    if np.count_nonzero(rises) < 3 or (np.count_nonzero(rises) < len(steps) / 2 and (known % 1).any()):
        return False
    return bool(
        np.corrcoef(rises.cumsum(), np.arange(len(rises)))[0, 1] > (0.999 if (known % 1).any() else 0.97)
    )


def has_gas(columns: list[str]) -> bool:
    return any(_kind(name, [name], None).baseline for name in columns)


def _is_gas_array(columns: list[str]) -> bool:
    """Three gas columns and no axes. The other columns are then gas too, even if they are steady."""
    return not axes(columns) and sum(has_gas([name]) for name in columns) >= 3


def name_bare_columns(rows: Array) -> list[str]:
    """Three columns as large together as gravity are an accelerometer, and a gyroscope usually follows."""
    width = rows.shape[1]
    if width in (3, 6, 7, 9, 10) and _gravity_unit(rows[:, :3]):
        names = [sensor + axis for sensor in "agm" for axis in "xyz"][: width - width % 3]
        for place in (width - 1, 3) if width % 3 else ():  # an MPU6050 has its thermometer between the two
            if place == 3 or abs(np.nanmean(rows[:, place])) > abs(np.nanmean(rows[:, 3])):
                return [*names[:place], "temperature", *names[place:]]
        return names
    return [f"c{index + 1}" for index in range(width)]


def _gravity_unit(vectors: Array) -> str | None:
    vectors = vectors[np.isfinite(vectors).all(axis=1)]
    size = np.median(np.linalg.norm(vectors, axis=1)) if len(vectors) else 0
    return next((unit for unit, (least, most) in _GRAVITY.items() if least <= size <= most), None)


def guess_sensors(columns: list[str], declared: list[str], rows: Array) -> Guess:
    left_out = _left_out(columns, declared, rows)
    sensors: list[Sensor] = []
    notes, partner, moving = {}, None, True
    for subject, names in _groups([name for name in columns if name not in left_out]).items():
        places = [columns.index(name) for name in names]
        unit, values = units.canonical(declared[places[0]]) or None, rows[:, places]
        kind = _kind(subject, names, unit)
        if subject in ("xyz", "axis", "values") and len(names) == 3 and not unit and _gravity_unit(values):
            kind = ACCELEROMETER
        name = _unique(kind.short or subject, sensors)
        if kind is GENERIC and not unit and _is_gas_array(columns):
            kind, notes[name] = GAS, "guessed from the other columns; check it"
        sensor = Sensor(name, kind.name, tuple(names), unit if not kind.motion or _fits(kind, unit) else None)
        if not sensor.unit and kind in (ACCELEROMETER, GYROSCOPE):
            notes[name] = "guessed from the values; check it"
        if kind is ACCELEROMETER:
            sensor = sensor if sensor.unit else _accelerometer(sensor, values, second=bool(partner))
            partner, moving = partner or sensor.unit, _moves(values)
        elif kind is GYROSCOPE and not sensor.unit:
            sensor = _gyroscope(sensor, values, partner, moving)
        sensors.append(sensor)
    return Guess(sensors, notes, left_out)


def _left_out(columns: list[str], declared: list[str], rows: Array) -> dict[str, str]:
    """The columns to leave out, and why. A rule is skipped if it would leave no column at all."""
    vectors, left_out = axes(columns), dict[str, str]()
    single = [one for one in zip(columns, declared, rows.T, strict=True) if one[0] not in vectors]
    known = any(_kind(name, [name], unit) is not GENERIC for name, unit, _ in single)
    restated = [  # "CO: 314 ppm = 1.01 V" gives co_0 and co_1
        second
        for (first, unit, _), (second, other, _) in pairwise(single)
        if first.endswith("_0") and second == f"{first[:-1]}1" and unit != other
    ]
    reasons = {
        "it is empty": [name for name, _, values in single if np.isnan(values).all()],
        "it is bookkeeping": [name for name, _, _ in single if _BOOKKEEPING.search(key(name))],
        "it follows from other columns": [
            name for name, _, _ in single if _DERIVED.search(key(name)) or name in restated
        ],
        "it tells when and where a recording was made, not what happened": [
            name
            for name, unit, _ in single
            if _SURROUNDINGS.search(key(name))
            or _SURROUNDINGS_UNITS.fullmatch(unit)
            or units.same_quantity(unit, "Pa")
        ],
        "it does not change": [
            name
            for name, unit, values in single
            if (vectors or known)
            and (unit or not _is_gas_array(columns))
            and len(values) > 7
            and (values == values[0]).all()
            and _kind(name, [name], unit) is GENERIC
        ],
    }
    for why, names in reasons.items():
        if len({*left_out, *names}) < len(columns):
            left_out = dict.fromkeys(names, why) | left_out
    return left_out


def _fits(kind: Kind, spelling: str | None) -> bool:
    return any(units.same_quantity(spelling, unit) for unit in kind.units)


def _groups(columns: list[str]) -> dict[str, list[str]]:
    """Axes go together, as do the steps of a scan. Other columns are a sensor each, unless they are many."""
    vectors, shared = axes(columns), defaultdict[str, list[str]](list)
    subjects = {subject for subject, _ in vectors.values()}
    for name in columns:
        series = re.fullmatch(r"(.+)_\d+" if len(columns) <= 16 else r"(.+?)[\W_]*\d+", name)
        total = f"{name} total" if name.lower() in subjects else name  # beside acceleration_x, _y and _z
        shared[vectors[name][0] or "xyz" if name in vectors else series[1] if series else total].append(name)
    groups: dict[str, list[str]] = {}
    for subject, names in shared.items():
        whole = len(names) > 1 and not (subject.lower() in ("mq", "tgs") and len(columns) <= 16)
        ordered = sorted(names, key=lambda name: vectors[name][1] if name in vectors else "")
        groups |= {subject: ordered} if whole else {name: [name] for name in names}
    return groups if len(groups) <= 32 else {"values": columns}


def _kind(subject: str, names: list[str], unit: str | None) -> Kind:
    """By the unit, or else by the name or any word of it."""
    kinds = [kind for kind in KINDS.values() if len(names) == 3 or not kind.motion]
    spellings = [key(subject), *(word for word in words(subject) if len(word) > 1)]
    spellings += re.findall(r"[\W_]([agm])x$", names[0].lower())  # left_ax
    named = [kind for kind in kinds if any(re.search(kind.heading, word) for word in spellings)]
    return next((kind for kind in kinds if _fits(kind, unit)), named[0] if named else GENERIC)


def _accelerometer(sensor: Sensor, values: Array, second: bool) -> Sensor:
    """Gravity tells the unit, unless it was taken out. The vector then points nowhere on average."""
    unit = _gravity_unit(values)
    if unit == "g":
        low, size, high = np.nanquantile(np.linalg.norm(values, axis=1), [0.25, 0.5, 0.75])
        linear = np.linalg.norm(np.nanmean(values, axis=0)) < size / 5 and (second or high - low > size / 5)
        unit = None if linear else unit
    fits = np.nanmax(np.abs(values), initial=0) <= replace(sensor, unit=unit).possible[1]
    return replace(sensor, unit=unit if fits else None)


def _gyroscope(sensor: Sensor, values: Array, partner: str | None, moving: bool) -> Sensor:
    """`partner` is the accelerometer's unit, and `moving` what that sensor shows."""
    largest = np.nanmax(np.abs(values), initial=0)
    if partner == "counts" or largest > 4500:
        return replace(sensor, unit="counts")
    if largest > 35 or (not moving and (partner == "g" or largest > 0.5)):
        return replace(sensor, unit="deg/s")
    # Slow degrees look like radians, and a wrong guess must not make them impossible.
    return replace(sensor, unit="rad/s", limits=(-4500, 4500))


def _moves(vectors: Array) -> bool:
    vectors = vectors[np.isfinite(vectors).all(axis=1)]
    return bool(len(vectors) and vectors.std(axis=0).max() > 0.05 * np.linalg.norm(vectors, axis=1).mean())


def _unique(wanted: str, sensors: list[Sensor]) -> str:
    base, taken = safe_name(wanted, "sensor"), {sensor.name for sensor in sensors}
    return next(
        name for name in (base, *(f"{base}{n}" for n in range(2, len(taken) + 3))) if name not in taken
    )


def safe_name(text: str, fallback: str, ascii_only: bool = True) -> str:
    """A lower-case slug. Names in a config must be ASCII; a file's name may be in any script."""
    slug = re.sub(r"\W+", "-", text.lower(), flags=re.ASCII if ascii_only else re.UNICODE)
    return slug.strip("-")[:48] or fallback
