"""Training's windows, cut by the device's own windower."""

import logging

import numpy as np

from fusewise.config import Config
from fusewise.recordings.reading import Recording
from fusewise.samples import Array, Windows
from fusewise.windows.triggers import make_windower
from fusewise.windows.windower import Sliding, Windower

log = logging.getLogger(__name__)

SHORTEST = 0.5  # of a window: a whole file that is shorter than one, but not than this, is padded


def cut(config: Config, recording: Recording) -> list[Windows]:
    values, lacking = recording.values, config.window_samples - len(recording.values)
    if recording.whole and not config.trigger and 0 < lacking <= (1 - SHORTEST) * config.window_samples:
        values = np.pad(values, [(lacking // 2, lacking - lacking // 2), (0, 0)], mode="edge")
    end = recording.start + (len(values) - 1) / (config.rate_hz or 1)
    windows = _through(make_windower(config), values, end)
    if not windows and config.trigger and lacking < 0:  # such as a class for lying still, or for clean air
        log.warning("%s: nothing in it sets off the trigger, so it is cut end to end", recording.name)
        return _through(Sliding(config), values, end)
    return windows


def _through(windower: Windower, values: Array, end: float) -> list[Windows]:
    return [cut for cut in windower.push(values, end) + windower.finish() if isinstance(cut, Windows)]
