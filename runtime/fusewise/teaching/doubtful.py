"""A small, varied set of the windows that were novel or unsure: those that are most worth a label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.messages import Decision
from fusewise.windows.history import Clip

MAX_CLIPS, MAX_VALUES = 24, 250_000


class Kept(NamedTuple):
    decision: Decision
    clip: Clip
    summary: Array  # each channel's mean, and the logarithm of its deviation


class DoubtfulClips:
    def __init__(self) -> None:
        self.kept: dict[int, Kept] = {}  # by `seq`; the oldest first
        self.free = 0  # the first row that no offered window has had

    def offer(self, decision: Decision, clip: Clip) -> None:
        """When the set is full, the older of the two that are most alike makes room."""
        self.free, rows = clip.start + len(clip.rows), np.nan_to_num(clip.rows).astype(float)
        mean = rows.mean(0)
        summary = np.concatenate([mean, np.log(rows.std(0) + 1e-4 * np.abs(mean) + 1e-9)])
        self.kept[decision.seq] = Kept(decision, clip, summary)
        if len(self.kept) > np.clip(MAX_VALUES // rows.size, 1, MAX_CLIPS):
            summaries = np.array([each.summary for each in self.kept.values()])
            z = summaries / (summaries.std(0) + 1e-9)
            distances = np.square(z[:, None] - z).sum(2) + np.diag([np.inf] * len(z))
            del self.kept[list(self.kept)[distances.min(1).argmin()]]

    def discard(self, taught: Sequence[Clip]) -> None:
        """Drop the kept windows whose middles lie in these clips, since they now have a label."""
        for seq, (_, clip, _) in list(self.kept.items()):
            middle = clip.start + len(clip.rows) // 2
            if any(each.start <= middle < each.start + len(each.rows) for each in taught):
                del self.kept[seq]
