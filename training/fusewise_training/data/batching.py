"""Windows in batches of bounded size, so that memory does not grow with their length."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fusewise.base.samples import Windows
from fusewise_training.data.clips import Clip, joined

BATCH = 64  # windows that are worked on at once

BATCH_VALUES = 2**20  # or fewer, if they would hold more values than this


def batches(clips: Sequence[Clip]) -> Iterator[Windows]:
    """The clips' windows in order, in batches of one length."""
    for (channels, length), alike in groupby(clips, lambda clip: clip.windows.values.shape[1:]):
        size = min(BATCH, max(1, BATCH_VALUES // (channels * length)))
        parts, room = [], size
        for windows in (clip.windows for clip in alike):
            while count := min(room, len(windows.times)):
                parts.append(windows.rows(slice(count)))
                windows, room = windows.rows(slice(count, None)), room - count
                if not room:
                    yield joined(parts)
                    parts, room = [], size
        if parts:
            yield joined(parts)


def first_batches(clips: Sequence[Clip]) -> Iterator[Windows]:
    """The first batches, up to BATCH windows in all or a little over."""
    count = 0
    for windows in batches(clips):
        yield windows
        if (count := count + len(windows.times)) >= BATCH:
            return
