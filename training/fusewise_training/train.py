"""From recordings to a bundle."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from fusewise.base.samples import Windows
from fusewise.config import Config
from fusewise.errors import UserError
from fusewise.model.loading import load_model
from fusewise_training.base.files import write_all
from fusewise_training.base.progress import in_parallel, step
from fusewise_training.data.augmentation import AUGMENTED
from fusewise_training.data.batching import first_batches
from fusewise_training.data.faults import FAULTS
from fusewise_training.features.training_set import TrainingSet, load_training_set
from fusewise_training.fitting import shortlist, swapping
from fusewise_training.fitting.bundling import Parts, make_bundle
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fitting.calibration import calibrate
from fusewise_training.fitting.episodes import Simulator
from fusewise_training.fitting.health.baselines import fit_baseline_statistics
from fusewise_training.fitting.health.classifier import FaultClassifier
from fusewise_training.fitting.mounting import fit_boards
from fusewise_training.fitting.trained import Trained
from fusewise_training.members.fitted import fit_member
from fusewise_training.normal.fit import TrainedNormal, fit_normal
from fusewise_training.normal.windows import NormalWindows


def train(
    config: Config,
    recordings: Path | str,
    *,
    features: str = "default",
    architectures: Sequence[str] | None = None,
    recommender: str = "gain",
    pattern: str | None = None,
    seed: int = 0,
    faults: Collection[str] = tuple(FAULTS),
    report: bool = True,
    force: bool = False,
) -> Trained:
    """Train, and write the config's bundle.

    An older bundle is replaced only by one that passes its self-test and, without `force`, beats chance.
    """
    shortlist.check_names(architectures)
    if recommender not in swapping.MARGINS:
        raise UserError(
            f"no recommender is called {recommender!r}; choose from {', '.join(swapping.MARGINS)}"
        )
    _check_writable(config)
    training_set = load_training_set(config, recordings, features, pattern, seed, faults)
    trained = fit(training_set, architectures, recommender, seed)
    load_model(config, trained.bundle)
    if trained.at_chance and config.bundle.exists() and not force:
        raise UserError(
            f"{trained.chance_note} The previous {config.bundle} is kept; "
            "to replace it anyway, train again with --force"
        )
    files = {config.bundle: trained.bundle}
    try:
        if report:
            from fusewise_training.report.page import render  # slow to import

            with step("Writing the report"), threadpool_limits(1):
                files[report_path(config)] = render(trained).encode()
    finally:  # Ctrl-C during the report does not cost the bundle
        write_all(files)
    return trained


def train_normal(config: Config, recordings: Path | str, *, report: bool = True) -> TrainedNormal:
    """Learn what is normal from recordings of nothing else, and write the config's bundle."""
    _check_writable(config)
    with step("Finding the modes of normal"), threadpool_limits(1):
        trained = fit_normal(config, NormalWindows(config, Path(recordings)))
    load_model(config, trained.bundle)
    files = {config.bundle: trained.bundle}
    if report:
        from fusewise_training.report.normal import render_normal

        files[report_path(config)] = render_normal(trained).encode()
    write_all(files)
    return trained


def _check_writable(config: Config) -> None:
    if not os.access(config.bundle.parent, os.W_OK) or config.bundle.is_dir():
        raise UserError(f"cannot write {config.bundle}; make its folder, or change `bundle` in the config")


def report_path(config: Config) -> Path:
    return config.bundle.with_suffix(".report.html")


def fit(training_set: TrainingSet, asked: Sequence[str] | None, recommender: str, seed: int) -> Trained:
    with threadpool_limits(1):  # the steps share the cores among themselves; BLAS's threads would only spin
        return _fit(training_set, asked, recommender, seed)


def _fit(training_set: TrainingSet, asked: Sequence[str] | None, recommender: str, seed: int) -> Trained:
    table = training_set.table
    cache = OutOfFoldCache(table, training_set.folds, seed)
    tried = shortlist.try_out(cache, training_set, asked)
    kept = shortlist.select(cache, training_set, tried, keep_all=bool(asked))

    fault_classifier = FaultClassifier(training_set, cache.tests, seed)
    baselines = fit_baseline_statistics(training_set, fault_classifier)
    boards = fit_boards(training_set, cache.tests, seed)
    options = swapping.list_options(cache, kept)
    episodes = Simulator(training_set, cache, fault_classifier, baselines, boards, kept, options).episodes()
    graph = None
    if len(options) > 1:
        graph = swapping.fit_recommender(episodes, recommender, seed), episodes[0].rows[None]
    present = shortlist.about_the_present(cache, kept[0])
    calibration = {
        each.name: calibrate(
            cache,
            each,
            fault_classifier.distances,
            swapping.inverse_temperatures(episodes, each.name),
            training_set.split.optimistic,
        )
        for each in filter(None, [*kept, present])
    }
    parts = Parts(
        training_set,
        cache,
        fault_classifier,
        baselines,
        kept,
        calibration,
        options,
        graph,
        swapping.MARGINS[recommender],
        boards,
        present,
    )

    members = parts.members
    final = in_parallel("Fitting on everything", lambda member: fit_member(member, table, seed), members)
    with step("Exporting, and checking each graph"):
        return Trained(
            make_bundle(parts, dict(zip(members, final, strict=True)), _unseen(training_set)), parts, tried
        )


def _unseen(training_set: TrainingSet) -> Iterator[Windows]:
    """The final fits saw every recorded row, so their exports are checked on newly augmented ones."""
    some = [clip.rows(slice(8)) for clip in training_set.clips[:: 1 + len(training_set.clips) // 32]]
    rng = np.random.default_rng(2**32)
    return (training_set.altered(windows, AUGMENTED, rng) for windows in first_batches(some))
