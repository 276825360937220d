"""Cross-validation folds: by group where possible, and otherwise in time."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fusewise.base.samples import Array
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.clips import Clip


@dataclass(frozen=True)
class Split:
    """How the folds were made. If classes differ, `by` is the way that leaks most."""

    by: Literal["group", "file", "time"]
    time_split: tuple[str, ...] = ()  # the classes that were split in time, having only one group

    @property
    def optimistic(self) -> bool:
        """Held-out windows may come from a person or a day that training saw."""
        return self.by != "group"

    @property
    def caveats(self) -> list[str]:
        if self.by == "time":
            return [
                f"Scores are optimistic: {', '.join(self.time_split[:8])} had only one recording or group, "
                "so training and test windows came from the same one, split in time. "
                "Record on another day too for an honest figure."
            ]
        if self.by == "file":
            return [
                "Scores are optimistic: the recordings name no person or day, so they were split by file. "
                "A `group` column or --pattern gives an honest figure."
            ]
        return []


def split(clips: Sequence[Clip], overlap: int, seed: int) -> tuple[list[Clip], Array, list[str]]:
    """The clips, each one's fold, and the classes that have one group and so were split in time."""
    groups: dict[str, set[str]] = {}
    for clip in clips:
        groups.setdefault(clip.label, set()).add(clip.group)
    time_split = sorted(label for label, its in groups.items() if len(its) == 1)
    grouped = [clip for clip in clips if clip.label not in time_split]
    folds = _by_group(grouped, seed) if grouped else []
    count = max(folds) + 1 if folds else SETTINGS.windows.folds
    for label in time_split:
        own = [clip for clip in clips if clip.label == label]
        place = np.arange(total := sum(map(len, own))) * count // total
        for clip, its in zip(own, np.split(place, np.cumsum([len(clip) for clip in own])), strict=False):
            # The first windows of a piece share samples with the piece before, and are left out.
            clear = its == its[np.maximum(np.arange(len(its)) - overlap + 1, 0)]
            for fold in np.unique(its[clear]):
                grouped.append(clip.rows(clear & (its == fold)))
                folds.append(int(fold))
    return grouped, np.array(folds), time_split


def _by_group(clips: Sequence[Clip], seed: int) -> list[int]:
    labels, groups = [clip.label for clip in clips], [clip.group for clip in clips]
    pairs = sorted(set(zip(labels, groups, strict=True)))
    count = min(SETTINGS.windows.folds, max(Counter(label for label, _ in pairs).values()))
    y, names = map(np.array, zip(*pairs, strict=True))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class in fewer groups than folds
        splits = StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(y, y, names)
        tests = [test for _, test in splits if len(test)]
    fold_of = {name: fold for fold, test in enumerate(tests) for name in names[test]}
    return [fold_of[group] for group in groups]
