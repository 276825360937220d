"""WitMotion's binary frames: 0x55, a type, and little-endian int16.

Wired modules send 11 bytes for each sensor, ending in a sum. Bluetooth ones send 20 bytes of type 0x61, with
acceleration, rotation and angles, and no sum.
"""

import math
import struct
from collections.abc import Sequence

import numpy as np

from fusewise.base.samples import Array
from fusewise.ingest.columns import Column, Slots
from fusewise.ingest.decoder import Decoder

SHORT, LONG = 11, 20
COMBINED, REGISTERS = 0x61, 0x71  # the types of long frames
FRAMES = {  # for each type of short frame: names, scale, unit
    0x51: (("ax", "ay", "az"), 16 / 32768, "g"),
    0x52: (("gx", "gy", "gz"), 2000 / 32768, "deg/s"),
    0x53: (("roll", "pitch", "yaw"), 180 / 32768, "deg"),
    0x54: (("mx", "my", "mz"), 1.0, ""),
}
NAMES = tuple(name for names, _, _ in FRAMES.values() for name in names)
UNITS = tuple(unit for names, _, unit in FRAMES.values() for _ in names)
RUBBISH = 0


def frames(data: bytes) -> tuple[list[tuple[int, tuple[int, ...]]], bytes]:
    """Each sensor's type and counts, RUBBISH for bytes that are no frame, and the bytes left over."""
    found, at = [], 0
    while at + SHORT <= len(data):
        kind = data[at + 1] if data[at] == 0x55 else RUBBISH
        if kind >> 4 == 5 and sum(data[at : at + 10]) & 255 == data[at + 10]:
            found.append((kind, struct.unpack_from("<3h", data, at + 2)))
            at += SHORT
        elif kind in (COMBINED, REGISTERS) and at + LONG > len(data):
            break
        elif kind in (COMBINED, REGISTERS) and _is_whole(data[at : at + LONG + 1]):
            counts = struct.iter_unpack("<3h", data[at + 2 : at + LONG])
            found += zip(FRAMES, counts, strict=False) if kind == COMBINED else []
            at += LONG
        else:
            found.append((RUBBISH, ()))
            following = data.find(0x55, at + 1)
            at = following if following >= 0 else len(data)
    return found, data[at:]


def _is_whole(frame: bytes) -> bool:
    """With no sum, a long frame that lost bytes shows only by where the next one starts."""
    return frame[LONG] == 0x55 if len(frame) > LONG else bytes([0x55, COMBINED]) not in frame[2:]


class WitMotionDecoder(Decoder):
    """A sample is one round of sensors, which come in order of type."""

    def __init__(self, wanted: Sequence[Column]) -> None:
        super().__init__()
        picks = {pick.slot: pick for pick in Slots(wanted, "").picks(NAMES, UNITS)}
        if lacking := [column.name for slot, column in enumerate(wanted) if slot not in picks]:
            raise ValueError(f"WitMotion has no channel {lacking[0]}; use {', '.join(NAMES)}")
        self._places = [picks[slot].place for slot in range(len(wanted))] + [len(NAMES)]
        self._factors = np.array([picks[slot].factor for slot in range(len(wanted))] + [1])
        self._types = {min(FRAMES) + place // 3 for place in self._places[:-1]}
        self._last_type = max(self._types)
        self.reset()

    def reset(self) -> None:
        self._tail = b""
        self._round: dict[int, list[float]] = {}
        self._started = self._lost = False

    def feed(self, chunk: bytes) -> Array:
        found, self._tail = frames(self._tail + chunk)
        rows: list[list[float]] = []
        for kind, counts in found:
            if kind in self._types:
                self._frame(kind, counts, rows)
            elif kind == RUBBISH and not self._lost:
                self.skip("bytes that are no WitMotion frame")
            self._lost = kind == RUBBISH
        table: Array = np.array(rows).reshape(-1, len(NAMES) + 1).take(self._places, axis=1) * self._factors
        return table

    def _frame(self, kind: int, counts: tuple[int, ...], rows: list[list[float]]) -> None:
        if self._round and kind <= max(self._round):
            self._flush(rows)
        scale = FRAMES[kind][1]
        self._round[kind] = [count * scale for count in counts]
        if kind == self._last_type:
            self._flush(rows)

    def _flush(self, rows: list[list[float]]) -> None:
        if self._started or len(self._round) == len(self._types):
            rows.append([v for kind in FRAMES for v in self._round.get(kind, [math.nan] * 3)] + [math.nan])
        self._started, self._round = True, {}
