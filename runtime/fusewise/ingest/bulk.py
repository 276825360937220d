"""Many numbers at once. msgspec reads them faster than numpy or `float`, if they are spelt as in JSON."""

import struct
from collections.abc import Sequence

import msgspec
import numpy as np

from fusewise.base.samples import Array

JSON_NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+(?:[eE][-+]?[0-9]++)?+"
_decode = msgspec.json.Decoder(list[float | None]).decode


def read_cells(text: str, width: int) -> Array | None:
    """float64 [n, width], from numbers that each have a comma after them. None if one is no number."""
    values = _values(text)
    return _table(values, len(values) // width, width)


def read_rows(lines: Sequence[str], width: int) -> Array | None:
    """float64 [n, width]. None unless each line is so many numbers, with commas between them."""
    text = ",null,".join(lines) + ","  # a line of another width leaves a null among the numbers
    if "\t" in text or (" " in text and " ," in text):  # they could hide a -0
        return None
    values = _values(text)
    if len(values) != len(lines) * (width + 1) - 1:
        return None
    del values[width :: width + 1]
    return _table(values, len(lines), width)


def _values(text: str) -> list[float | None]:
    try:
        values = _decode(f"[{text.replace('-0,', '-0.0,')}null]")  # as an integer, -0 would lose its sign
    except msgspec.DecodeError:
        return []
    values.pop()
    return values


def _table(values: list[float | None], count: int, width: int) -> Array | None:
    try:
        packed = struct.Struct(f"{count * width}d").pack(*values)  # twice as fast as `np.fromiter`
    except struct.error:
        return None
    return np.ndarray((count, width), float, packed) if count else None
