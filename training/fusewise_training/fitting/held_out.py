"""One fold as a test set: its windows, its recordings, and a bundle whose members never saw it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.model.loading import load_model
from fusewise.model.model import Model
from fusewise.recordings.reading import Recording
from fusewise_training.data.batching import first_batches
from fusewise_training.data.clips import Clip
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.bundling import Parts, make_bundle

SLACK = 0.1  # of a window: hops are whole samples, so one may end this much early or late for its turn


@dataclass(frozen=True)
class HeldOutFold:
    model: Model
    clips: list[Clip]  # their windows do not overlap
    recordings: list[Recording]


def hold_out_fold(parts: Parts) -> HeldOutFold:
    """The fold with the most classes."""
    training_set, cache = parts.training_set, parts.cache
    fold = int(np.argmax([len(set(training_set.table.y[test])) for test in cache.tests]))
    own = [clip for clip, held in _sides(training_set, fold) if held]
    masks = apart(training_set.config, own)
    clips = [clip.rows(mask) for clip, mask in zip(own, masks, strict=True) if mask.any()]
    members = {member: cache.fitted[member][fold] for member in parts.members}
    bundle = make_bundle(parts, members, first_batches(clips), fold)
    return HeldOutFold(load_model(training_set.config, bundle), clips, recordings_of(training_set, fold))


def apart(config: Config, clips: Sequence[Clip]) -> list[Array]:
    """For each clip, a mask of the windows that lie end to end in their recording."""
    masks = []
    for _, same in groupby(clips, lambda clip: id(clip.recording or clip)):
        times = [clip.windows.times for clip in same]
        masks += np.split(ends_apart(config, np.concatenate(times)), np.cumsum([*map(len, times)])[:-1])
    return masks


def ends_apart(config: Config, ends: Array) -> Array:
    """The same for one recording's windows, from the times at which they end."""
    mask, due = np.ones(len(ends), bool), -np.inf
    if config.window and not config.trigger:
        for row, end in enumerate((ends / config.window.length_s).tolist()):
            if end < due - SLACK:
                mask[row] = False
            else:
                due = (due if end <= due + SLACK else end) + 1
    return mask


def recordings_of(training_set: TrainingSet, fold: int) -> list[Recording]:
    """All that the fold's groups recorded; of a class that is split in time, the fold's part."""
    sides, time_split = _sides(training_set, fold), training_set.split.time_split
    groups = {clip.group for clip, held in sides if held and clip.label not in time_split}
    cut: dict[Recording | None, list[tuple[Clip, bool]]] = {}
    for clip, held in sides:
        cut.setdefault(clip.recording, []).append((clip, held))
    found: list[Recording] = []
    for one in training_set.recordings:
        if one.label not in time_split:
            found += [one] * (one.group in groups)
        elif training_set.config.window:
            found += _held_part(training_set.config, one, cut.get(one, []))
    return found


def _sides(training_set: TrainingSet, fold: int) -> list[tuple[Clip, bool]]:
    """Each clip, and whether it is in the fold."""
    folds, starts = training_set.folds, np.cumsum([0, *map(len, training_set.clips)])[:-1]
    return list(zip(training_set.clips, (folds[starts] == np.unique(folds)[fold]).tolist(), strict=True))


def _held_part(config: Config, recording: Recording, sides: list[tuple[Clip, bool]]) -> Iterator[Recording]:
    """From the fold's first window to its last, less any rows that another fold's windows reach."""
    period, length = config.signal.period, config.window_samples
    ends: dict[bool, list[int]] = {True: [], False: []}
    for clip, held in sides:
        ends[held] += (np.rint((clip.windows.times - recording.start) / period).astype(int) + 1).tolist()
    if not ends[True]:
        return
    low, high = min(ends[True]), max(ends[True])
    first = max([0, low - length, *(end for end in ends[False] if end < low)])
    stop = min([high, *(end - length for end in ends[False] if end > high)])
    if first < stop:
        yield replace(
            recording,
            values=recording.values[first:stop],
            start=recording.start + first * period,
            place=(recording.place[0], recording.place[1] + first),
            whole=False,
        )
