"""How the boards are mounted, kept over a restart."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from fusewise.pipeline import Pipeline

FILE = "mounting.json"


class _Stored(msgspec.Struct):
    format: Literal[1]
    bundle: str  # a turn leads to the axes of one training, so another bundle starts afresh
    turns: list[list[list[float]]]  # a 3 x 3 matrix for each board


class MountingMemory:
    def __init__(self, folder: Path, pipeline: Pipeline) -> None:
        """The pipeline is told what was kept. A damaged file is ignored: the turns will be found again."""
        self._path, self._pipeline = folder / FILE, pipeline
        self.restored = False
        with suppress(OSError, ValueError, msgspec.DecodeError):
            stored = msgspec.json.decode(self._path.read_bytes(), type=_Stored)
            if stored.bundle == pipeline.model.digest:
                pipeline.restore(np.array(stored.turns, np.float32))
                self.restored = True
        self._kept = pipeline.turns

    def save(self) -> None:
        """Writes only if a board has turned by some degrees. After an OSError the next call tries again."""
        turns = self._pipeline.turns
        if len(turns) == len(self._kept) and all(
            one is other or np.allclose(one, other, atol=0.2)
            for one, other in zip(turns, self._kept, strict=True)
        ):
            return
        # Not `write_whole`: the loop must not wait for the disk, and a lost turn is found again.
        draft = self._path.with_suffix(".new")
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        stored = _Stored(1, self._pipeline.model.digest, [turn.tolist() for turn in turns])
        draft.write_bytes(msgspec.json.encode(stored))
        draft.replace(self._path)
        self._kept = turns
