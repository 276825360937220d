"""The windows of recordings, cut by the device's own windower.

A device knows nothing of labels. So its gas baselines, and the triggers that depend on them, are
followed through the whole of a file, unlabelled rows included.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.recordings.reading import Recording
from fusewise.windows.baseline import Baseline
from fusewise.windows.triggers import Exposure, make_windower
from fusewise.windows.windower import Cuts, Sliding, Windower

log = logging.getLogger(__name__)

BATCH_VALUES = 2**22  # in the sliding windows that are cut at once, roughly
MIN_PADDED_SHARE = 0.5  # of a window: a whole file of at least this length is padded to one


def cut(config: Config, recording: Recording) -> list[Windows]:
    return [windows for _, batches in cut_all(config, [recording]) for windows in batches]


def cut_all(
    config: Config, recordings: Iterable[Recording], hop_s: float | None = None
) -> Iterator[tuple[Recording, Iterator[Windows]]]:
    """Each recording, with its windows in batches. Sliding windows start every `hop_s`, if that is given."""
    for _, same_file in groupby(recordings, lambda each: id(each.stretches or each)):
        own = list(same_file)
        file = _File(config, own[0].stretches or [own[0].values], hop_s)
        yield from ((recording, file.cut(recording)) for recording in own)


class _File:
    """Cuts the recordings of one file, whose unbroken `stretches` the device would meet in turn."""

    def __init__(self, config: Config, stretches: Sequence[Array], hop_s: float | None) -> None:
        self._config = config
        if hop_s and config.window:
            self._config = replace(config, window=replace(config.window, hop_s=hop_s))
        self._rate = config.signal.rate_hz
        self._baselined = config.signal.baselined
        self._step = max(1, config.window_samples // Windower.UPDATES)
        self._levels = _baselines(config, stretches, self._step) if len(self._baselined) else []
        self._exposures = _exposures(config, stretches) if config.trigger in ("onset", "exposure") else []

    def cut(self, recording: Recording) -> Iterator[Windows]:
        config, values = self._config, recording.values
        lacking = config.window_samples - len(values)
        if not config.trigger:
            most_padding = (1 - MIN_PADDED_SHARE) * config.window_samples
            if recording.whole and 0 < lacking <= most_padding:
                values = np.pad(values, [(lacking // 2, lacking - lacking // 2), (0, 0)], mode="edge")
            yield from self._through(Sliding(config), recording, values)
            return
        if self._exposures:
            found = list(self._exposed(recording))
        else:
            found = list(self._through(make_windower(config), recording, values))
        yield from found
        if not found and lacking <= 0:  # such as a class for lying still, or for clean air
            log.warning("%s: nothing in it sets off the trigger, so it is cut end to end", recording.name)
            for windows in self._through(Sliding(config), recording, values):
                yield from self._outside_exposures(windows, recording).split(len(windows.times))

    def _through(self, windower: Windower, recording: Recording, values: Array) -> Iterator[Windows]:
        config, size = self._config, len(values)
        if not config.trigger:
            size = max(1, BATCH_VALUES // (values.shape[1] * config.window_samples)) * config.hop_samples
        for first in range(0, len(values), size):
            rows = values[first : first + size]
            cuts = windower.push(rows, recording.start + (first + len(rows) - 1) / self._rate)
            cuts += windower.finish() if first + size >= len(values) else []
            for windows in _windows(cuts):
                yield self._rebased(windows, recording) if self._levels else windows

    def _rebased(self, windows: Windows, recording: Recording) -> Windows:
        """With the file's baselines, in place of those that began at the recording's first row."""
        stretch, first = recording.place
        levels, length = self._levels[stretch], self._config.window_samples
        ends = self._ends(windows, recording)
        starts = np.maximum(ends - length, 0)
        updates = np.minimum((first + starts) // self._step, len(levels) - 1)
        windows.baseline[:, self._baselined] = np.nan_to_num(levels[updates])
        for row in np.flatnonzero(windows.present.min(1) < 1):  # an empty channel takes its baseline
            samples = recording.values[starts[row] : ends[row]]
            empty = np.isnan(samples).all(0)
            windows.values[row, empty] = windows.baseline[row, empty][:, None]
        return windows

    def _ends(self, windows: Windows, recording: Recording) -> Array:
        """One past each window's last row in the recording."""
        ends: Array = np.rint((windows.times - recording.start) * self._rate).astype(int) + 1
        return ends

    def _outside_exposures(self, windows: Windows, recording: Recording) -> Windows:
        """An exposure's window can reach into the recordings beside it; no other may share those rows."""
        stretch, first = recording.place
        ends, clear = first + self._ends(windows, recording), np.ones(len(windows.times), bool)
        for start, window in self._exposures[stretch] if self._exposures else []:
            clear &= (ends <= start) | (ends - self._config.window_samples >= start + window.values.shape[2])
        return windows.rows(clear)

    def _exposed(self, recording: Recording) -> Iterator[Windows]:
        """An exposure belongs to the recording in which the response was half-way to its peak."""
        stretch, first = recording.place
        for start, window in self._exposures[stretch]:
            rest = window.baseline[0, self._baselined, None]
            change = np.abs(window.values[0, self._baselined] - rest)
            response = (change / np.maximum(np.abs(rest), change.max(1, keepdims=True) + 1e-12)).sum(0)
            if first <= start + np.argmax(response >= response.max() / 2) < first + len(recording.values):
                end = start + window.values.shape[2] - 1
                yield window._replace(times=np.array([recording.start + (end - first) / self._rate]))


def _baselines(config: Config, stretches: Sequence[Array], step: int) -> list[Array]:
    """For each stretch, the gas channels' resting levels after every `step` rows."""
    baseline, levels = Baseline(config, step), []
    for rows in stretches:
        # The device follows a stretch only up to where its next window would start.
        windows = max(0, (len(rows) - config.window_samples) // config.hop_samples + 1)
        last = len(rows) if config.trigger else windows * config.hop_samples if windows else -1
        level, own = baseline.level, []
        for first in range(0, min(last, len(rows) - step) + 1, step):
            baseline.update(rows[first : first + step])
            own.append(baseline.level)
        if not own:  # a file that is padded to one window starts at its first readings
            level = np.where(np.isnan(level), rows[:step, baseline.columns].mean(0), level)
        levels.append(np.array(own or [level]))
    return levels


class _Located(Exposure):
    """Gives each window's first row in place of its time."""

    def _windows(self, values: Array, starts: Array) -> Windows:
        return super()._windows(values, starts)._replace(times=starts)


def _exposures(config: Config, stretches: Sequence[Array]) -> list[list[tuple[int, Windows]]]:
    """For each stretch, the windows that the device's gas trigger cuts, each after its first row."""
    windower = _Located(config)
    cuts = (windower.push(rows, 0) + windower.finish() for rows in stretches)
    return [[(int(window.times[0]), window) for window in _windows(own)] for own in cuts]


def _windows(cuts: Cuts) -> list[Windows]:
    return [cut for cut in cuts if isinstance(cut, Windows)]
