"""Windows that span a change of class. A device meets them at every change, so training must too."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise.recordings.reading import Recording
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.clips import Clip, cut_clips


class _Widened(NamedTuple):
    """A recording, with as many of the rows around it as its windows may reach."""

    original: Recording
    wider: Recording
    labels: Array | None  # of each row of `wider`, "" if unlabelled; None if there are no rows around it


def can_span(config: Config, recordings: Sequence[Recording]) -> bool:
    """False if a class is split in time, since its neighbour in the file may be in another fold."""
    groups: dict[str, set[str]] = {}
    for one in recordings:
        groups.setdefault(one.label, set()).add(one.group)
    return config.sliding and min(map(len, groups.values())) > 1


def spanning_clips(
    config: Config, recordings: Sequence[Recording], as_read: Sequence[Recording], overlap: int
) -> list[Clip]:
    """Each window has the class of its middle. Only its own group's rows, and unlabelled ones, are in it.

    `as_read` has the recordings before any copies were left out; those rows are not unlabelled.
    """
    kept, read = _by_stretch(recordings), _by_stretch(as_read)
    widened = (_widen(config, one, kept[_stretch(one)], read[_stretch(one)], overlap) for one in recordings)
    by_wider: dict[Recording | None, _Widened] = {each.wider: each for each in widened}
    # All in one call, since each call follows the gas baselines through the whole file.
    clips = cut_clips(config, [each.wider for each in by_wider.values()], overlap)
    return [part for clip in clips for part in _by_last_label(config, clip, by_wider[clip.recording])]


def _stretch(recording: Recording) -> tuple[int, int]:
    return id(recording.stretches), recording.place[0]


def _first_row(recording: Recording) -> int:
    return recording.place[1]


def _end_row(recording: Recording) -> int:
    return recording.place[1] + len(recording.values)


def _by_stretch(recordings: Sequence[Recording]) -> dict[tuple[int, int], list[Recording]]:
    """The recordings of each unbroken stretch of a file, in order. They do not overlap."""
    found: dict[tuple[int, int], list[Recording]] = {}
    for one in sorted(recordings, key=_first_row):
        found.setdefault(_stretch(one), []).append(one)
    return found


def _within(ordered: Sequence[Recording], first: int, stop: int) -> Sequence[Recording]:
    """Those that have any of these rows."""
    return ordered[bisect_right(ordered, first, key=_end_row) : bisect_left(ordered, stop, key=_first_row)]


def _widen(
    config: Config, one: Recording, kept: Sequence[Recording], read: Sequence[Recording], overlap: int
) -> _Widened:
    rows, length = one.stretches[one.place[0]], config.window_samples
    if len(one.values) == len(rows):
        return _Widened(one, one, None)
    first, stop = _first_row(one), _end_row(one)
    near = np.arange(max(0, first - length), min(len(rows), stop + length))
    labels: np.typing.NDArray[np.object_] = np.full(len(near), "", object)  # None where a row is barred
    for others, usable in ((read, False), (kept, True)):
        for other in _within(others, first - 2 * length, stop + 2 * length):
            if usable and other.group != one.group:
                continue
            # Another group's windows may reach into the unlabelled rows around it.
            reach, begin = length * (other.group != one.group), other.place[1] - near[0]
            rows_of = slice(max(begin - reach, 0), max(begin + len(other.values) + reach, 0))
            labels[rows_of] = other.label if usable else None
    barred = near[np.equal(labels, np.array(None))]
    # A window that ends in this class, after unlabelled rows, may as well count as it.
    after_unlabelled = not any(labels[: first - near[0]])
    lead = int(length * (1 - SETTINGS.windows.min_labelled_share)) if after_unlabelled else length // 2
    hop = max(1, round(length / overlap))
    low = max([0, first - lead, *barred[barred < first][-1:] + 1])
    low = min(first, low + -low % hop)  # on the grid of a device that began with the file
    high = min([len(rows), stop + (length - 1) // 2, *barred[barred >= stop][:1]])
    start = one.start + (low - first) * config.signal.period
    wider = replace(one, values=rows[low:high], start=start, place=(one.place[0], low))
    return _Widened(one, wider, labels[low - near[0] :])


def _by_last_label(config: Config, clip: Clip, source: _Widened) -> Iterator[Clip]:
    """The clip, split wherever the label of a window's last row changes."""
    if source.labels is None:
        yield clip
        return
    last_rows = np.rint((clip.windows.times - source.wider.start) / config.signal.period).astype(int)
    now = source.labels[last_rows]
    now[now == ""] = clip.label
    for part in np.split(np.arange(len(now)), np.flatnonzero(now[1:] != now[:-1]) + 1):
        yield Clip(clip.label, clip.group, clip.windows.rows(part), source.original, now[part[0]])
