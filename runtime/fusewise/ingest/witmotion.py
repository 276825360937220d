"""WitMotion's binary frames: 0x55, a type, four little-endian int16 and a sum."""

import math
import struct
from collections.abc import Sequence

import numpy as np

from fusewise.base.samples import Array
from fusewise.config.names import key
from fusewise.ingest.decoder import Decoder

FRAME = 11
FRAMES = {  # for each type of frame: names, scale, unit
    0x51: (("ax", "ay", "az"), 16 / 32768, "g"),
    0x52: (("gx", "gy", "gz"), 2000 / 32768, "deg/s"),
    0x53: (("roll", "pitch", "yaw"), 180 / 32768, "deg"),
    0x54: (("mx", "my", "mz"), 1.0, ""),
}
NAMES = [name for names, _, _ in FRAMES.values() for name in names]
RUBBISH = 0


def frames(data: bytes) -> tuple[list[tuple[int, tuple[int, ...]]], bytes]:
    """Each frame's type and counts, RUBBISH for bytes that are none, and the bytes left over."""
    found, at = [], 0
    while at + FRAME <= len(data):
        if data[at] == 0x55 and data[at + 1] >> 4 == 5 and sum(data[at : at + 10]) & 255 == data[at + 10]:
            found.append((data[at + 1], struct.unpack_from("<3h", data, at + 2)))
            at += FRAME
        else:
            found.append((RUBBISH, ()))
            following = data.find(0x55, at + 1)
            at = following if following >= 0 else len(data)
    return found, data[at:]


class WitMotionDecoder(Decoder):
    """A sample is one round of frames, which come in order of type."""

    def __init__(self, wanted: Sequence[str]) -> None:
        super().__init__()
        self._picks = [NAMES.index(key(name)) for name in wanted] + [len(NAMES)]
        self._last_type = min(FRAMES) + max(self._picks[:-1]) // 3
        self._types = {min(FRAMES) + pick // 3 for pick in self._picks[:-1]}
        self.reset()

    def reset(self) -> None:
        self._tail = b""
        self._round: dict[int, list[float]] = {}
        self._started = False
        self._lost = False

    def feed(self, chunk: bytes) -> Array:
        found, self._tail = frames(self._tail + chunk)
        rows: list[list[float]] = []
        for kind, counts in found:
            if kind in self._types:
                self._frame(kind, counts, rows)
            elif kind == RUBBISH and not self._lost:
                self.skipped, self.complaint = self.skipped + 1, "bytes that are no WitMotion frame"
            self._lost = kind == RUBBISH
        return np.array(rows).reshape(-1, len(NAMES) + 1).take(self._picks, axis=1)

    def _frame(self, kind: int, counts: tuple[int, ...], rows: list[list[float]]) -> None:
        if self._round and kind <= max(self._round):
            self._flush(rows)
        self._round[kind] = [count * FRAMES[kind][1] for count in counts]
        if kind == self._last_type:
            self._flush(rows)

    def _flush(self, rows: list[list[float]]) -> None:
        if self._started or len(self._round) == len(self._types):
            rows.append([v for kind in FRAMES for v in self._round.get(kind, [math.nan] * 3)] + [math.nan])
        self._started, self._round = True, {}
