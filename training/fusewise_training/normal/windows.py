"""The windows of recordings of normal operation, whatever their labels."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fusewise.adaptation.flatline import rounding
from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.messages import NORMAL
from fusewise.recordings.cutting import cut_all
from fusewise.recordings.loading import load
from fusewise.recordings.reading import Recording
from fusewise.recordings.takes import find_takes, list_files
from fusewise_training.base.settings import SETTINGS
from fusewise_training.normal.features import Scales


class NormalWindows:
    """They are cut afresh each time that they are gone through, so a long recording needs little memory."""

    def __init__(self, config: Config, path: Path) -> None:
        self._config, settings = config, SETTINGS.normal
        self.recordings = list(_recordings(config, path))
        lengths = max(1, sum(len(each.values) for each in self.recordings) // config.window_samples)
        # Windows end to end would show anything that repeats with their length at only one of its phases.
        as_run = min(round(1 / config.hop_fraction), settings.most_windows // lengths)
        self.overlap = int(np.clip(max(settings.target_windows // lengths, as_run), 1, settings.max_overlap))
        self.overlap = min(self.overlap, config.window_samples) if config.sliding else 1
        self.step_s = max(1, round(config.window_samples / self.overlap)) / config.signal.rate_hz
        count = math.ceil(sum(len(windows.times) for _, windows in self) / self.overlap)
        if count < settings.min_windows:
            needed = f", or {settings.min_windows * config.signal.window_s:g} s" * bool(config.window)
            raise UserError(
                f"learning what is normal needs {settings.min_windows} whole windows{needed}, but {path} has "
                f"{count}. Record more, or shorten window.length_s"
            )

    def __iter__(self) -> Iterator[tuple[str, Windows]]:
        """Batches in which every sensor is present, each with the name of its file."""
        for recording, batches in cut_all(self._config, self.recordings, self.step_s):
            for windows in batches:
                if (whole := windows.present.min(1) >= ADAPTATION.min_present).any():
                    yield recording.name, windows.rows(whole)

    def scales(self) -> Scales:
        parts = [(each.values.mean(2), each.values.std(2), each.values[0]) for _, each in self]
        means, spreads = (np.concatenate([part[at] for part in parts]).astype(float) for at in (0, 1))
        level = np.median(np.abs(means), axis=0)
        spread = np.median(spreads, axis=0) if self._config.window_samples > 1 else means.std(0)
        longest = max(self.recordings, key=lambda each: len(each.values)).values[:20_000]
        steps = np.array([rounding(own[np.isfinite(own)][None]) for own in longest.T])
        return Scales(level, spread, np.maximum.reduce([steps, 1e-3 * spread, 1e-6 * level + 1e-12]))

    def longest_runs(self) -> Array:
        """For each channel, the most equal samples in a row."""
        runs = [
            [
                np.diff(np.flatnonzero(np.diff(own, prepend=np.inf, append=np.inf))).max()
                for own in each.values.T
            ]
            for each in self.recordings
        ]
        return np.asarray(np.max(runs, axis=0))


def _recordings(config: Config, path: Path) -> Iterator[Recording]:
    for take in find_takes(config, list_files(path)):
        file = take[0].sheet.path
        name = file.relative_to(path).as_posix() if path.is_dir() else file.name
        pieces = load(config, take, strict=True)
        stretches = tuple(piece.values for piece in pieces) if config.window else ()
        for index, piece in enumerate(pieces):
            yield Recording(
                name,
                NORMAL,
                name,
                "file",
                False,
                piece.values,
                start=piece.start,
                stretches=stretches,
                place=(index, 0),
            )
