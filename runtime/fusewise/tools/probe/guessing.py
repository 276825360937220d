"""Which sensors some columns come from, and in what units, going by their names and values."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fusewise.base.samples import Array
from fusewise.config import units
from fusewise.config.inputs import Sensor
from fusewise.config.kinds import KINDS
from fusewise.config.names import key

_KINDS: dict[str, str] = {
    "accelerometer": r"acc|gravity|^a\d?$",
    "gyroscope": r"gyr|rotation|anglvel|angular|^[gw]\d?$",
    "magnetometer": r"mag|^[mh]\d?$",
}
_SHORT = {"accelerometer": "acc", "gyroscope": "gyro", "magnetometer": "mag"}
_GAS = re.compile(
    r"^(mq|tgs|mics|gm)\d|gas|voc|resistance|^e?(co2?|no2|nh[34]|h2s?|ch4|o3|so2|c2h5oh|lpg)(ppm)?$"
    r"|alcohol|ethanol|benzene|smoke|toluen|aceton|methane|ammonia"
)
_SURROUNDINGS = re.compile(r"temp|press|humid|altitude|batt|rssi|latitude|longitude|^(rh|lat|lon|hum)$")
_BOOKKEEPING = re.compile(r"^(id|seq|sequence|index|idx|n|count|counter|sample|status|subject|user|person)$")
_GRAVITY = {"g": (0.7, 2.5), "m/s2": (7, 25), "mg": (800, 1300), "counts": (1800, 20_000)}


class Guess(NamedTuple):
    sensors: list[Sensor]
    notes: dict[str, str]  # by sensor: what the user should check
    left_out: dict[str, str]  # by column: why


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


def _gravity_unit(axes: Array) -> str | None:
    axes = axes[np.isfinite(axes).all(axis=1)]
    size = np.median(np.linalg.norm(axes, axis=1)) if len(axes) else 0
    return next((unit for unit, (low, high) in _GRAVITY.items() if low <= size <= high), None)


def guess_sensors(columns: list[str], declared: list[str], rows: Array) -> Guess:
    left_out = {name: "it is bookkeeping" for name in columns if _BOOKKEEPING.search(key(name))}
    ambient = [name for name in columns if _SURROUNDINGS.search(key(name))]
    if len(ambient) + len(left_out) < len(columns):
        left_out |= dict.fromkeys(ambient, "it tells when and where a recording was made, not what happened")
    if len(left_out) == len(columns):
        left_out = {}
    sensors: list[Sensor] = []
    notes, partner, moving = {}, None, True
    for subject, names in _groups([name for name in columns if name not in left_out]).items():
        places = [columns.index(name) for name in names]
        unit = units.canonical(declared[places[0]]) or None
        kind = _kind(subject, names, unit, rows[:, places])
        name = _unique(_SHORT.get(kind) or subject, sensors)
        sensor = Sensor(name, kind, tuple(names), unit if kind not in _SHORT or _fits(kind, unit) else None)
        if not sensor.unit and kind in ("accelerometer", "gyroscope"):
            notes[name] = "guessed from the values; check it"
        if kind == "accelerometer":
            sensor = sensor if sensor.unit else _accelerometer(sensor, rows[:, places])
            partner, moving = sensor.unit, _moves(rows[:, places])
        elif kind == "gyroscope" and not sensor.unit:
            sensor = _gyroscope(sensor, rows[:, places], partner, moving)
        sensors.append(sensor)
    return Guess(sensors, notes, left_out)


def _fits(kind: str, spelling: str | None) -> bool:
    return bool((unit := units.find(spelling)) and units.same_quantity(unit.name, KINDS[kind].units[0]))


def _groups(columns: list[str]) -> dict[str, list[str]]:
    """Axes go together, as do the steps of a scan. Other columns are a sensor each, unless they are many."""
    shared: dict[str, list[str]] = defaultdict(list)
    for name in columns:
        axis = re.fullmatch(r"(.*?)[\W_]*[xyz]|[xyz][\W_]+(.*)", name, re.IGNORECASE)
        series = re.fullmatch(r"(.+)_\d+" if len(columns) <= 16 else r"(.+?)[\W_]*\d+", name)
        match = axis or series
        shared[(match[1] or match[match.lastindex or 1] or "xyz") if match else name].append(name)
    groups: dict[str, list[str]] = {}
    for subject, names in shared.items():
        by_axis = len(names) == 3 and {key(name)[-1] for name in names} == set("xyz")
        whole = len(names) > 1 and not (subject.lower() in ("mq", "tgs") and len(columns) <= 16)
        groups |= (
            {subject: sorted(names, key=key) if by_axis else names} if whole else {n: [n] for n in names}
        )
    return groups if len(groups) <= 32 else {"values": columns}


def _kind(subject: str, names: list[str], unit: str | None, values: Array) -> str:
    if len(names) == 3:
        for kind, pattern in _KINDS.items():
            if _fits(kind, unit) or (not units.find(unit) and re.search(pattern, key(subject))):
                return kind
        if subject == "xyz" and not unit and _gravity_unit(values):
            return "accelerometer"
    return "gas" if _GAS.search(key(subject)) else "generic"


def _accelerometer(sensor: Sensor, values: Array) -> Sensor:
    unit = _gravity_unit(values)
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


def _moves(axes: Array) -> bool:
    axes = axes[np.isfinite(axes).all(axis=1)]
    return bool(len(axes) and axes.std(axis=0).max() > 0.05 * np.linalg.norm(axes, axis=1).mean())


def _unique(wanted: str, sensors: list[Sensor]) -> str:
    base, taken = safe_name(wanted, "sensor"), {sensor.name for sensor in sensors}
    return next(
        name for name in (base, *(f"{base}{n}" for n in range(2, len(taken) + 3))) if name not in taken
    )


def safe_name(text: str, fallback: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:48] or fallback
