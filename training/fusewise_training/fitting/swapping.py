"""Fitting the device's recommender: from the signature of recent windows to each option's gain."""

from collections.abc import Callable, Sequence
from typing import get_args

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from spox import Var

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise.model.manifest import DROP, KEEP, USE_FAULT_AUGMENTED, USE_SPECIALIST, Option, Treatment
from fusewise_training.architecture import Architecture
from fusewise_training.base.settings import SETTINGS
from fusewise_training.export.classifiers import check, regressor
from fusewise_training.export.graphs import build
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fitting.calibration import fit_inverse_temperature
from fusewise_training.fitting.episodes import Episode
from fusewise_training.meta.signature import signature

BASELINES = ("vote-sensors", "vote-hardened", "aggregation")  # in the bundle only to be pinned
MARGINS = {"gain": SETTINGS.recommender.gain_margin, "paper": SETTINGS.recommender.paper_margin}


def list_options(cache: OutOfFoldCache, architectures: Sequence[Architecture]) -> tuple[Option, ...]:
    """The default, every way to treat a suspect sensor, and the other architectures that could beat it."""
    least = cache.correct(architectures[0]).mean() - SETTINGS.recommender.max_deficit
    rivals = [
        each for each in architectures if each.name not in BASELINES and cache.correct(each).mean() >= least
    ]
    maskable = [each for each in architectures if each.fuser.maskable and len(each.members) > 1]
    with_specialists = [each for each in maskable if any(member.specialist_for for member in each.members)]
    by_treatment: dict[Treatment, Sequence[Architecture]] = {
        KEEP: list(dict.fromkeys([architectures[0], *rivals])),
        DROP: [each for each in maskable if each.name in ("pool", "upright")] or maskable,
        USE_SPECIALIST: with_specialists,
        USE_FAULT_AUGMENTED: with_specialists,
    }
    return tuple(Option(each.name, how) for how, some in by_treatment.items() for each in some)


def fit_recommender(episodes: Sequence[Episode], form: str, seed: int) -> bytes:
    """A graph from `rows[N, W, D]` to a score for each option."""
    width = episodes[0].rows.shape[1]
    summarise = Graph(build(signature, "signature", rows=("N", "W", width)))
    signatures = np.concatenate([summarise(episode.rows[None]) for episode in episodes])
    accuracy = np.array([episode.accuracy for episode in episodes])
    # An option that cannot work is never picked, so its target only has to be neutral.
    accuracy = np.where(np.isnan(accuracy), np.nanmean(accuracy, 1, keepdims=True), accuracy)
    if form == "paper":
        from fusewise_training.meta.recommender import winner_graph

        scorer = winner_graph(signatures, accuracy, seed)
    else:
        scorer = _gain_graph(signatures, accuracy - accuracy.mean(1, keepdims=True), seed)
    return build(lambda rows: scorer(signature(rows)), "gains", rows=("N", "W", width))


def inverse_temperatures(episodes: Sequence[Episode], architecture: str) -> dict[Treatment, float]:
    """An architecture's temperature scaling under each treatment, from the episodes that used it."""
    result: dict[Treatment, float] = {}
    for treatment in get_args(Treatment)[1:]:
        seen = [
            (episode.answers[index], episode.y)
            for episode in episodes
            for index, choice in enumerate(episode.choices)
            if choice and (choice.architecture.name, choice.treatment) == (architecture, treatment)
        ]
        if len(seen) >= SETTINGS.confidence.min_samples:
            result[treatment] = fit_inverse_temperature(*map(np.concatenate, zip(*seen, strict=True)))
    return result


def _gain_graph(signatures: Array, gains: Array, seed: int) -> Callable[[Var], Var]:
    """Predicting each option's gain does better under a fault than naming the winner."""
    spare = np.arange(len(gains)) % 50 == 0  # kept back, to check the export on
    forest = ExtraTreesRegressor(30, min_samples_leaf=12, max_features=0.5, random_state=seed)
    forest.fit(signatures[~spare], gains[~spare])
    alone = Graph(build(lambda x: regressor(forest, x), "gains", x=("N", signatures.shape[1])))
    check("recommender", alone(signatures[spare]), forest.predict(signatures[spare]))
    return lambda x: regressor(forest, x)
