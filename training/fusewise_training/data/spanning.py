"""Windows that span a change of class. A device meets them at every change, so training must too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fusewise.config import Config
from fusewise.recordings.reading import Recording
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.clips import Clip, cut_clips


def can_span(config: Config, recordings: Sequence[Recording]) -> bool:
    """Not where a class is split in time, since its neighbour in the file may be in another fold."""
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
    return [
        clip
        for one in recordings
        for clip in _around(config, one, kept[_stretch(one)], read[_stretch(one)], overlap)
    ]


def _stretch(recording: Recording) -> tuple[int, int]:
    return id(recording.stretches), recording.place[0]


def _by_stretch(recordings: Sequence[Recording]) -> dict[tuple[int, int], list[Recording]]:
    found: dict[tuple[int, int], list[Recording]] = {}
    for one in recordings:
        found.setdefault(_stretch(one), []).append(one)
    return found


def _around(
    config: Config, one: Recording, kept: Sequence[Recording], read: Sequence[Recording], overlap: int
) -> Iterator[Clip]:
    rows, length = one.stretches[one.place[0]], config.window_samples
    if len(one.values) == len(rows):
        yield from cut_clips(config, [one], overlap)
        return
    first, stop = one.place[1], one.place[1] + len(one.values)
    near = np.arange(max(0, first - length), min(len(rows), stop + length))
    labels: np.typing.NDArray[np.object_] = np.full(len(near), "", object)  # None where a row is barred
    for others, usable in ((read, False), (kept, True)):
        for other in (each for each in others if not usable or each.group == one.group):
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
    for clip in cut_clips(config, [wider], overlap):
        now = labels[low - near[0] + np.rint((clip.windows.times - start) / config.signal.period).astype(int)]
        now[now == ""] = one.label
        for part in np.split(np.arange(len(now)), np.flatnonzero(now[1:] != now[:-1]) + 1):
            yield Clip(one.label, one.group, clip.windows.rows(part), one, now[part[0]])
