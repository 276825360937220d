"""Training's windows, cut by the device's own windower."""

import numpy as np

from fusewise.config import Config
from fusewise.recordings.reading import Recording
from fusewise.samples import Windows
from fusewise.windows.triggers import make_windower

SHORTEST = 0.5  # of a window: a whole file that is shorter than one, but not than this, is padded


def cut(config: Config, recording: Recording) -> list[Windows]:
    values, lacking = recording.values, config.window_samples - len(recording.values)
    if recording.whole and not config.trigger and 0 < lacking <= (1 - SHORTEST) * config.window_samples:
        values = np.pad(values, [(lacking // 2, lacking - lacking // 2), (0, 0)], mode="edge")
    windower = make_windower(config)
    end = recording.start + (len(values) - 1) / (config.rate_hz or 1)
    return [cut for cut in windower.push(values, end) + windower.finish() if isinstance(cut, Windows)]
