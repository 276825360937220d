"""A lesson from labelled recordings."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.messages import NORMAL
from fusewise.recordings.cutting import cut_all
from fusewise.recordings.entries import Entry, find_entries
from fusewise.recordings.labels import tidy
from fusewise.recordings.reading import Recording, read_recordings, split_into_recordings
from fusewise.teaching.lesson import MAX_LABEL, Lesson, Stretch, make_lesson


def recorded_lesson(
    config: Config, path: Path, pattern: str | None = None, label: str | None = None
) -> tuple[Lesson, list[str]]:
    """The lesson, and any warnings. A `label` replaces those of the recordings."""
    if label:
        recordings = [
            each
            for entry in find_entries(config, path, pattern)
            for each in _relabelled(config, entry, label)
        ]
    else:
        recordings = [each for each in read_recordings(config, path, pattern) if not each.held_out]
    stretches, origins = [], {}
    for recording, batches in cut_all(config, recordings):
        if len(name := recording.label) > MAX_LABEL:
            raise UserError(f"{recording.name}: a label may have {MAX_LABEL} characters, not {len(name)}")
        if recording.name not in origins:
            content = zlib.crc32((recording.stretches or [recording.values])[0].tobytes())
            origins[recording.name] = f"recording {content:08x}"
        for start, rows, baselines in _pieces(config, recording, list(batches)):
            stretches.append(Stretch.of(name, origins[recording.name], start, rows, baselines))
    if not stretches:
        needed = f"a whole window of {config.signal.window_s:g} s of one class"
        raise UserError(f"{path} has nothing to learn from: it needs {needed}, outside any test folder")
    lesson = make_lesson(config, stretches, normal={each.label.casefold() for each in stretches} == {NORMAL})
    short = sorted({each.label for each in recordings} - set(lesson.labels))
    warnings = [f"{name} has no whole window, and is left out." for name in short]
    return lesson, warnings


def _relabelled(config: Config, entry: Entry, label: str) -> list[Recording]:
    """The rows that have any label; or all of them, if there are no spans and none has."""
    pieces = entry.load(config)
    cells = [piece.texts.get("label", [""] * len(piece.values)) for piece in pieces]
    labelled = [np.array([bool(tidy(cell)) for cell in own]) for own in cells]
    take_all = not (entry.spans or any(rows.any() for rows in labelled))
    pieces = [
        piece._replace(texts={"label": np.array(["", label], object)[(rows | take_all).astype(int)]})
        for piece, rows in zip(pieces, labelled, strict=True)
    ]
    return [each for each in split_into_recordings(config, pieces, entry.origin) if each.label]


def _pieces(
    config: Config, recording: Recording, batches: list[Windows]
) -> Iterator[tuple[int, Array, Array]]:
    """The first row, the rows and their baselines: of the whole recording, or of each triggered window."""
    rate, baselined, count = config.signal.rate_hz, config.signal.baselined, len(recording.values)
    if batches and not config.trigger and count >= config.window_samples:
        levels = np.concatenate([windows.baseline[:, baselined] for windows in batches])
        latest = np.minimum(np.arange(count) // config.hop_samples, len(levels) - 1)
        yield round(recording.start * rate), recording.values, levels[latest]
        return
    for values, present, baseline, time in (
        each for windows in batches for each in zip(*windows, strict=True)
    ):
        rows = np.where(present[config.signal.owners] < ADAPTATION.min_present, np.nan, values.T)
        yield round(time * rate) + 1 - len(rows), rows, np.tile(baseline[baselined], (len(rows), 1))
