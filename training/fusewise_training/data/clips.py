"""Labelled windows, in clips: cutting them with overlap, and thinning them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.recordings.cutting import cut_all
from fusewise.recordings.reading import Recording
from fusewise_training.base.settings import SETTINGS

ONE_CLASS = "To watch for anything that differs from these recordings, add --normal"


@dataclass(frozen=True)
class Clip:
    """Consecutive windows of one class, one group and one length."""

    label: str
    group: str
    windows: Windows
    recording: Recording | None = None  # that they were cut from
    now: str | None = None  # the class at their last sample, if that is known

    def __len__(self) -> int:
        return len(self.windows.times)

    def rows(self, rows: Array | slice) -> Clip:
        return Clip(self.label, self.group, self.windows.rows(rows), self.recording, self.now)


def cut_clips(config: Config, recordings: Sequence[Recording], overlap: int = 1) -> list[Clip]:
    """Cut by the device's own windower, with a hop such that `overlap` windows cover each sample."""
    clips = []
    hop_s = config.window.length_s / overlap if config.window else None
    for each, cuts in cut_all(config, recordings, hop_s):
        whole = [windows.rows(windows.present.min(1) >= ADAPTATION.min_present) for windows in cuts]
        if whole[1:] and not config.trigger:  # one clip, so that a split in time knows which windows overlap
            whole = [joined(whole)]
        clips += [Clip(each.label, each.group, windows, each) for windows in whole if len(windows.times)]
    return clips


def joined(parts: Sequence[Windows]) -> Windows:
    return Windows(*map(np.concatenate, zip(*parts, strict=True)))


def training_clips(config: Config, recordings: Sequence[Recording]) -> tuple[list[Clip], int]:
    """As many windows as are worth training on, and their overlap."""
    settings = SETTINGS.windows
    labels = {recording.label for recording in recordings}
    if len(labels) == 1 and recordings[0].labelled_by == "folder":
        raise UserError(
            f"training needs two classes or more, and the only class folder is {recordings[0].label}. Put "
            "another beside it; or, if the files in it are named after classes, add --pattern '{label}.csv'. "
            + ONE_CLASS
        )
    clips = cut_clips(config, recordings)
    fewest = check_enough(config, clips, labels)
    # A split in time drops overlapping windows at each boundary, and must leave some in every fold.
    most = min(settings.max_overlap, config.window_samples, fewest - settings.folds + 1)
    room = settings.max_values // sum(clip.windows.values.size for clip in clips)
    overlap = int(np.clip(min(settings.target_count // sum(map(len, clips)), room), 1, most))
    if overlap > 1 and not config.trigger:
        return cut_clips(config, recordings, overlap), overlap
    return clips, 1


def check_enough(config: Config, clips: Sequence[Clip], labels: set[str]) -> int:
    """Refuse too few classes or windows. Returns the size of the smallest class."""
    if len(labels) < 2:
        found = f"only one class, {min(labels)}" if labels else "none"
        raise UserError(f"training needs two classes or more, and the recordings have {found}. {ONE_CLASS}")
    counts = Counter(dict.fromkeys(labels, 0))
    for clip in clips:
        counts[clip.label] += len(clip)
    least = SETTINGS.windows.min_per_class
    if short := [f"{label!r} has {count}" for label, count in sorted(counts.items()) if count < least]:
        length = f" of {config.window.length_s:g} s" if config.window else ""
        raise UserError(
            f"each class needs at least {least} whole windows{length}, but {', '.join(short[:8])}. "
            "Record more, or shorten window.length_s"
        )
    return min(counts.values())


def thin(clips: Sequence[Clip], seed: int) -> list[Clip]:
    """Subsample to `max_count` windows, in short runs, at the expense of the largest classes."""
    settings = SETTINGS.windows
    if sum(map(len, clips)) <= settings.max_count:
        return list(clips)
    size = settings.thinning_run
    runs = [clip.rows(slice(start, start + size)) for clip in clips for start in range(0, len(clip), size)]
    seen: Counter[str] = Counter()
    depth = np.empty(len(runs))
    for index in np.random.default_rng(seed).permutation(len(runs)):
        seen[runs[index].label] += len(runs[index])
        depth[index] = seen[runs[index].label]
    order = np.argsort(depth, kind="stable")
    kept = order[np.cumsum([len(runs[index]) for index in order]) <= settings.max_count]
    return [runs[index] for index in sorted(kept)]
