"""How long a class lasts in the recordings, which sets how readily the device's state changes."""

from collections.abc import Sequence
from itertools import pairwise

from fusewise.config import Config
from fusewise.recordings.reading import Recording
from fusewise_training.base.settings import SETTINGS


def mean_dwell_s(config: Config, recordings: Sequence[Recording]) -> float | None:
    """Labelled time over changes of class: the estimate for exponential durations, some censored.

    The end of a file is no change, so short clips of a lasting activity do not make it seem short. None if
    there are too few changes.
    """
    changes = sum(a.name == b.name and a.label != b.label for a, b in pairwise(recordings))
    if not config.window or changes < SETTINGS.windows.min_changes:
        return None
    return sum(len(one.values) for one in recordings) * config.signal.period / changes
