"""Labelled windows, and how they are split so that scores are honest."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fusewise.adaptation.health import ENOUGH
from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.recordings.reading import Recording
from fusewise_training.cutting import cut_all

FOLDS = 5
FEWEST_WINDOWS = 5  # of each class, not overlapping
PLENTY = 4000  # windows; fewer are cut again with overlap
MOST_OVERLAP = 6
MOST_VALUES = 2**26  # in all windows together; overlap is not added beyond this
MOST_WINDOWS = 16_000  # more are thinned
RUN = 16  # consecutive windows that thinning keeps together


@dataclass(frozen=True)
class Clip:
    """Consecutive windows of one class, one group and one length."""

    label: str
    group: str
    windows: Windows

    def __len__(self) -> int:
        return len(self.windows.times)

    def rows(self, rows: Array | slice) -> "Clip":
        return Clip(self.label, self.group, self.windows.rows(rows))


@dataclass(frozen=True)
class Split:
    """What keeps held-out windows apart from training windows, for the class that is worst off."""

    by: Literal["group", "file", "time"]
    lonely: tuple[str, ...] = ()  # the classes that were split in time, for want of a second group

    @property
    def optimistic(self) -> bool:
        """Held-out windows may come from a person or a day that training saw."""
        return self.by != "group"

    @property
    def caveats(self) -> list[str]:
        if self.by == "time":
            return [
                f"Scores are optimistic: {', '.join(self.lonely[:8])} had only one recording or group, so "
                "training and test windows came from the same one, split in time. "
                "Record on another day too for an honest figure."
            ]
        if self.by == "file":
            return [
                "Scores are optimistic: the recordings name no person or day, so they were split by file. "
                "A `group` column or --pattern gives an honest figure."
            ]
        return []


def cut_clips(config: Config, recordings: Sequence[Recording], overlap: int = 1) -> list[Clip]:
    """Through the device's own windower, but so that `overlap` windows cover each sample."""
    clips = []
    hop_s = config.window.length_s / overlap if config.window else None
    for each, cuts in cut_all(config, recordings, hop_s):
        whole = [windows.rows(windows.present.min(1) >= ENOUGH) for windows in cuts]
        if whole[1:] and not config.trigger:  # one clip, so that a split in time knows which windows overlap
            whole = [joined(whole)]
        clips += [Clip(each.label, each.group, windows) for windows in whole if len(windows.times)]
    return clips


def joined(parts: Sequence[Windows]) -> Windows:
    return Windows(*map(np.concatenate, zip(*parts, strict=True)))


def training_clips(config: Config, recordings: Sequence[Recording]) -> tuple[list[Clip], int]:
    """As many windows as are worth training on, and their overlap."""
    labels = {recording.label for recording in recordings}
    if len(labels) == 1 and recordings[0].labelled_by == "folder":
        raise UserError(
            f"training needs two classes or more, and the only class folder is {recordings[0].label}. Put "
            "another beside it; or, if the files in it are named after classes, add --pattern '{label}.csv'"
        )
    clips = cut_clips(config, recordings)
    fewest = check_enough(config, clips, labels)
    most = min(MOST_OVERLAP, config.window_samples, fewest - FOLDS + 1)  # a split in time must leave some
    room = MOST_VALUES // sum(clip.windows.values.size for clip in clips)
    overlap = int(np.clip(min(PLENTY // sum(map(len, clips)), room), 1, most))
    if overlap > 1 and not config.trigger:
        return cut_clips(config, recordings, overlap), overlap
    return clips, 1


def check_enough(config: Config, clips: Sequence[Clip], labels: set[str]) -> int:
    """Gives the size of the smallest class."""
    if len(labels) < 2:
        found = f"only one class, {min(labels)}" if labels else "none"
        raise UserError(f"training needs two classes or more, and the recordings have {found}")
    counts = Counter(dict.fromkeys(labels, 0))
    for clip in clips:
        counts[clip.label] += len(clip)
    if short := [
        f"{label!r} has {count}" for label, count in sorted(counts.items()) if count < FEWEST_WINDOWS
    ]:
        length = f" of {config.window.length_s:g} s" if config.window else ""
        raise UserError(
            f"each class needs at least {FEWEST_WINDOWS} whole windows{length}, but {', '.join(short[:8])}. "
            "Record more, or shorten window.length_s"
        )
    return min(counts.values())


def thin(clips: Sequence[Clip], seed: int) -> list[Clip]:
    """Keep at most MOST_WINDOWS, in short runs, at the expense of the largest classes."""
    if sum(map(len, clips)) <= MOST_WINDOWS:
        return list(clips)
    runs = [clip.rows(slice(start, start + RUN)) for clip in clips for start in range(0, len(clip), RUN)]
    seen: Counter[str] = Counter()
    depth = np.empty(len(runs))
    for index in np.random.default_rng(seed).permutation(len(runs)):
        seen[runs[index].label] += len(runs[index])
        depth[index] = seen[runs[index].label]
    order = np.argsort(depth, kind="stable")
    kept = order[np.cumsum([len(runs[index]) for index in order]) <= MOST_WINDOWS]
    return [runs[index] for index in sorted(kept)]


def split(clips: Sequence[Clip], overlap: int, seed: int) -> tuple[list[Clip], Array, list[str]]:
    """The clips, each one's fold, and the classes that had to be split in time for want of a second group."""
    groups: dict[str, set[str]] = {}
    for clip in clips:
        groups.setdefault(clip.label, set()).add(clip.group)
    lonely = sorted(label for label, its in groups.items() if len(its) == 1)
    grouped = [clip for clip in clips if clip.label not in lonely]
    folds = _by_group(grouped, seed) if grouped else []
    count = max(folds) + 1 if folds else FOLDS
    for label in lonely:
        own = [clip for clip in clips if clip.label == label]
        place = np.arange(total := sum(map(len, own))) * count // total
        for clip, its in zip(own, np.split(place, np.cumsum([len(clip) for clip in own])), strict=False):
            # The first windows of a piece share samples with the piece before, and are left out.
            clear = its == its[np.maximum(np.arange(len(its)) - overlap + 1, 0)]
            for fold in np.unique(its[clear]):
                grouped.append(clip.rows(clear & (its == fold)))
                folds.append(int(fold))
    return grouped, np.array(folds), lonely


def _by_group(clips: Sequence[Clip], seed: int) -> list[int]:
    labels, groups = [clip.label for clip in clips], [clip.group for clip in clips]
    pairs = sorted(set(zip(labels, groups, strict=True)))
    count = min(FOLDS, max(Counter(label for label, _ in pairs).values()))
    y, names = map(np.array, zip(*pairs, strict=True))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class in fewer groups than folds
        splits = StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(y, y, names)
        tests = [test for _, test in splits if len(test)]
    fold_of = {name: fold for fold, test in enumerate(tests) for name in names[test]}
    return [fold_of[group] for group in groups]
