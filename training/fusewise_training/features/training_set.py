"""From recordings to a training set: windows, folds, and features for each version of the windows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.model.graph import Graph
from fusewise.model.model import extract
from fusewise.recordings.reading import Recording, describe, read_recordings
from fusewise_training.base.progress import in_parallel, log
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.augmentation import AUGMENTED, CLEAN, COARSE, REMOUNTED, alter
from fusewise_training.data.batching import batches
from fusewise_training.data.boards import find_boards
from fusewise_training.data.clips import Clip, cut_clips, thin, training_clips
from fusewise_training.data.dwell import mean_dwell_s
from fusewise_training.data.faults import FAULTS, check_faults, faults_of
from fusewise_training.data.holdout import hold_out
from fusewise_training.data.spanning import can_span, spanning_clips
from fusewise_training.data.splits import Split, split
from fusewise_training.features.extraction import feature_graph
from fusewise_training.features.table import FeatureTable


@dataclass(frozen=True)
class TrainingSet:
    config: Config
    table: FeatureTable
    folds: Array  # [N]
    clips: list[Clip]  # the table's rows, in order
    overlap: int  # how many windows cover each sample
    spread: Array  # [C], each channel's standard deviation, by which faults are sized
    boards: tuple[int, ...]  # for each sensor; those of one board have the same number
    graph: bytes  # that made the features
    group_names: list[str]
    split: Split
    tests: list[Clip] = field(default_factory=list)  # from test folders; never trained on
    copies: list[str] = field(default_factory=list)  # a note of the samples that were left out as copies
    test_caveats: list[str] = field(default_factory=list)
    dwell_s: float | None = None  # how long a class lasts, where the recordings show it
    recordings: list[Recording] = field(default_factory=list)  # that `clips` were cut from
    test_recordings: list[Recording] = field(default_factory=list)  # and `tests`
    as_read: list[Recording] = field(default_factory=list)  # all of both, before copies were left out

    @property
    def caveats(self) -> list[str]:
        """For people to read beside the held-out scores."""
        return self.copies + self.split.caveats

    @property
    def faults(self) -> list[str]:
        return [name for name in self.table.altered if name in FAULTS]

    def altered(
        self, windows: Windows, version: str, rng: np.random.Generator, only: int | None = None
    ) -> Windows:
        return alter(self.config, self.spread, self.boards, windows, version, rng, only)


def load_training_set(
    config: Config,
    recordings: Path | str,
    features: str = "default",
    pattern: str | None = None,
    seed: int = 0,
    faults: Collection[str] = tuple(FAULTS),
) -> TrainingSet:
    check_faults(faults)
    if features not in ("default", "paper"):
        raise UserError(f"no set of features is called {features!r}; choose from default, paper")
    found = read_recordings(config, Path(recordings), pattern)
    if all(recording.held_out for recording in found):
        raise UserError(
            f"{recordings} holds only test recordings, such as {found[0].name}, and those are never trained "
            "on. Add training recordings beside them; or, to train on these, move them out of the test set"
        )
    for line in describe(found):
        log.info("%s", line)
    held = hold_out(config, found)
    try:
        clips, overlap = training_clips(config, held.training)
    except UserError as error:  # the copies may be why there is too little
        raise UserError(". ".join([str(error), *held.copies])) from error
    if can_span(config, held.training):
        clips = spanning_clips(config, held.training, found, overlap)
    by_file = any(recording.grouped_by == "file" for recording in held.training)
    training_set = assemble(config, clips, overlap, features, seed, faults, by_file)
    tests, caveats = cut_clips(config, held.tests), held.caveats
    if held.tests and not tests:
        caveats = ["There is no test figure: the test folders hold no whole window."]
    if unknown := sorted({clip.label for clip in tests} - set(training_set.table.classes)):
        caveats.append(f"Only the test folders have {', '.join(unknown)}, so those windows count as wrong.")
    return replace(
        training_set,
        tests=tests,
        copies=held.copies,
        test_caveats=caveats,
        dwell_s=mean_dwell_s(config, held.training),
        recordings=held.training,
        test_recordings=held.tests,
        as_read=found,
    )


def assemble(
    config: Config,
    clips: Sequence[Clip],
    overlap: int,
    features: str,
    seed: int,
    faults: Collection[str],
    by_file: bool = False,
) -> TrainingSet:
    """`by_file` says that some groups are only files, not people or days."""
    clips, folds, time_split = split(thin(clips, seed), overlap, seed)
    counts = [len(clip) for clip in clips]
    classes, y = np.unique([clip.label for clip in clips], return_inverse=True)
    names, groups = np.unique([clip.group for clip in clips], return_inverse=True)
    spread, scale = _magnitudes(config, clips)
    boards = find_boards(config, clips)
    _log_boards(config, boards)
    onnx, layout = feature_graph(
        config.signal, boards, scale, config.window_samples, features == "paper", seed
    )
    layout = replace(layout, faults=tuple(tuple(f for f in its if f in faults) for its in layout.faults))
    possible = {fault for sensor in config.sensors for fault in faults_of(sensor)}
    versions = [
        CLEAN,
        AUGMENTED,
        COARSE,
        *[REMOUNTED] * bool(layout.invariant),
        *(fault for fault in FAULTS if fault in possible and fault in faults),
    ]
    graph = Graph(onnx, arena=True, few_shapes=True)

    def compute(version: str) -> Array:
        rng = np.random.default_rng([seed, versions.index(version)])
        altered = (alter(config, spread, boards, chunk, version, rng) for chunk in batches(clips))
        return np.concatenate([extract(graph, windows) for windows in altered])

    title = f"Computing {len(layout.owners)} features"
    x, *others = in_parallel(title, compute, versions)
    altered = dict(zip(versions[1:], others, strict=True))
    y, now = (
        y.repeat(counts),
        np.searchsorted(classes, [clip.now or clip.label for clip in clips]).repeat(counts),
    )
    spans = np.mean(now != y) >= SETTINGS.windows.min_spanning_share
    table = FeatureTable(
        layout, tuple(classes.tolist()), x, y, groups.repeat(counts), altered, now if spans else None
    )
    how = Split("time" if time_split else "file" if by_file else "group", tuple(time_split))
    return TrainingSet(
        config, table, folds.repeat(counts), clips, overlap, spread, boards, onnx, names.tolist(), how
    )


def _log_boards(config: Config, boards: Sequence[int]) -> None:
    names: dict[int, list[str]] = {}
    for sensor, board in zip(config.sensors, boards, strict=True):
        if sensor.is_vector:
            names.setdefault(board, []).append(sensor.name)
    if len(names) > 1:
        log.info("%d boards: %s", len(names), ", ".join(map(" + ".join, names.values())))


def _magnitudes(config: Config, clips: Sequence[Clip]) -> tuple[Array, Array]:
    """Each channel's standard deviation, and a power of two near its typical size to normalise it by."""
    thinned = (clip.windows.values[..., :: max(1, clip.windows.values.shape[2] // 16)] for clip in clips)
    samples = np.concatenate(
        [values.transpose(1, 0, 2).reshape(len(config.channels), -1) for values in thinned], 1
    )
    spread = samples.std(1, dtype=np.float64)
    scale = spread.copy()
    for sensor, where in zip(config.sensors, config.signal.slices, strict=True):
        if sensor.is_vector:
            spread[where] = scale[where] = np.sqrt((spread[where] ** 2).mean())
        elif sensor.traits.multiplicative:
            usual = np.median(np.abs(samples[where]), 1)
            scale[where] = np.where(usual > 1e-3 * spread[where], usual, spread[where])
    return spread.astype(np.float32), 2 ** np.round(np.log2(np.where(scale > 1e-12, scale, 1)))
