"""A file as text that the line grammar reads, whatever its encoding and whichever tool exported it."""

import csv
import io
from collections import defaultdict
from itertools import filterfalse
from pathlib import Path
from typing import TextIO

import msgspec

from fusewise.config.names import split_unit
from fusewise.errors import UserError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference: nearly anything fits the last


class _Axis(msgspec.Struct):
    name: str
    units: str = ""


class _Payload(msgspec.Struct):
    interval_ms: float
    sensors: list[_Axis]
    values: list[list[float | None] | float]


class _Upload(msgspec.Struct):
    payload: _Payload


class _BoschColumn(msgspec.Struct):
    key: str


class _BoschBody(msgspec.Struct, rename="camel"):
    data_columns: list[_BoschColumn]
    data_block: list[list[float | bool | str | None]]


class _BoschFile(msgspec.Struct, rename="camel"):
    raw_data_body: _BoschBody


def open_text(path: Path, encoding: str | None = None) -> TextIO:
    """Raises OSError, or UserError for an export that is damaged. Boot noise damages a line, not the file."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".cbor":
            return io.StringIO(_edge_impulse(_from_cbor(path.read_bytes())), None)
        file = path.open(encoding=encoding or _encoding(path), errors="replace")
        if suffix not in (".json", ".bmerawdata"):
            return file
        with file:
            text = file.read().removeprefix("\ufeff")
        if suffix == ".bmerawdata":
            text = _bosch(msgspec.json.decode(text, type=_BoschFile).raw_data_body)
        elif '"interval_ms"' in text:
            text = _edge_impulse(msgspec.json.decode(text, type=_Upload))
        return io.StringIO(text, None)
    except (msgspec.DecodeError, ValueError) as error:
        raise UserError(f"{path}: {error}; export it again") from error


def _encoding(path: Path) -> str:
    """Judged on the first lines that are not plain ASCII, so that a long file need not be held in memory."""
    with path.open("rb") as file:
        parts = iter(lambda: file.read(1 << 16) + file.readline(), b"")
        if not (data := next(filterfalse(bytes.isascii, parts), None)):
            return "utf_8"
    from charset_normalizer import from_bytes

    data = data.removesuffix(b"\n" * (len(data) % 2))  # half a character, in UTF-16
    fitting = from_bytes(data, 1, 64, threshold=1e9, cp_isolation=ENCODINGS)
    return min((one.encoding for one in fitting), key=ENCODINGS.index, default="utf_8")


def _from_cbor(data: bytes) -> _Upload:
    import cbor2

    try:
        return msgspec.convert(cbor2.loads(data), _Upload)
    except cbor2.CBORError as error:
        raise ValueError(error) from error


def _edge_impulse(upload: _Upload) -> str:
    payload, text = upload.payload, io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        ["time (ms)", *(f"{split_unit(axis.name)[0]} ({axis.units})" for axis in payload.sensors)]
    )
    for index, values in enumerate(payload.values):
        row = values if isinstance(values, list) else [values]
        if len(row) != len(payload.sensors):
            raise ValueError(f"payload.values[{index}] must have one value for each sensor")
        writer.writerow([index * payload.interval_ms, *row])
    return text.getvalue()


def _bosch(body: _BoschBody) -> str:
    """A line of JSON for each heater scan. The first sensor's steps are gas_0 on, the second's gas1_0 on."""
    keys = [column.key for column in body.data_columns]
    needed = ("sensor_index", "heater_profile_step_index", "resistance_gassensor", "timestamp_since_poweron")
    if lacking := [name for name in needed if name not in keys]:
        raise ValueError(f"it has no column {lacking[0]}")
    scans: dict[object, list[dict[str, object]]] = defaultdict(list)
    last_step: dict[object, float] = {}
    begun = []
    for row in body.data_block:
        cells = dict(zip(keys, row, strict=True))
        sensor, step, resistance, time = (cells.pop(name) for name in needed)
        if not isinstance(sensor, float) or not isinstance(step, float):
            continue
        if step <= last_step.get(sensor, step):
            scans[sensor].append({"time_ms": time, **cells})
            begun.append(scans[sensor][-1])
        last_step[sensor] = step
        scans[sensor][-1][f"gas{int(sensor) or ''}_{int(step)} (ohm)"] = resistance
    return msgspec.json.Encoder().encode_lines(begun).decode()
