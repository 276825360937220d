"""Model selection: which architectures are tried, and which go into the bundle."""

from collections.abc import Sequence

import numpy as np

from fusewise.base.samples import Array
from fusewise_training import catalogue
from fusewise_training.architecture import Architecture
from fusewise_training.base.progress import log, step
from fusewise_training.base.settings import SETTINGS
from fusewise_training.features.table import Layout
from fusewise_training.features.training_set import TrainingSet
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.meta.advice import advise

ALWAYS = ("blend", "pool", "vote-sensors", "vote-hardened")
REFERENCE = "aggregation"  # the papers' baseline; kept for comparison while it is small
CHALLENGER = "blend-trees"  # tried where `blend` has no trees, and kept only if best
# These are tried where there are features of that family.
FOR_FAMILY = {"upright": "upright_moments", "trees": "moments", "spectra": "spectrum"}
OPTIONAL = ("trees", "spectra")  # kept only where they come near the default


def check_names(asked: Sequence[str] | None) -> None:
    """Refuse a misspelt name before any work is done."""
    catalogue.build([name for name in asked or () if name != "all"], Layout.plain(sensor=3), 0)


def try_out(
    cache: OutOfFoldCache, training_set: TrainingSet, asked: Sequence[str] | None
) -> list[Architecture]:
    """Cross-validate those asked for; or the shortlist, and the advised one if that could win."""

    def fit(names: Sequence[str]) -> list[Architecture]:
        built = catalogue.build(names, cache.table.layout, cache.seed)
        members = [member for each in built for member in each.members]
        with step(
            f"Fitting {', '.join(names)}", len(set(members) - set(cache.fitted)) * len(cache.tests)
        ) as done:
            cache.fit(members, done)
        return built

    if asked:
        return fit(sorted(catalogue.names() if "all" in asked else asked, key=lambda name: name != ALWAYS[0]))
    suited = [name for name, family in FOR_FAMILY.items() if cache.table.layout.view(family)]
    tried = fit([*ALWAYS, *(suited or [CHALLENGER]), REFERENCE])
    advised = advise(cache.table, [sensor.kind for sensor in training_set.config.sensors])
    # The advice is among architectures on the reference's features, which differ by a point or two.
    behind = cache.correct(tried[0]).mean() - cache.correct(tried[-1]).mean()
    if (
        advised.unlike
        or advised.architecture == REFERENCE
        or behind > SETTINGS.selection.max_advice_gain - _least_gain(training_set)
    ):
        return tried
    return tried + fit([advised.architecture])


def select(
    cache: OutOfFoldCache, training_set: TrainingSet, tried: Sequence[Architecture], keep_all: bool
) -> list[Architecture]:
    """The best on healthy data first. A later one must lead by more than chance, on held-out groups."""
    small = list(tried) if keep_all else _affordable(cache, tried)
    correct = {each: cache.correct(each) for each in small}
    best = small[0]
    for challenger in small[1:]:
        gain = correct[challenger].astype(float) - correct[best]
        if gain.mean() > needed_lead(training_set, gain):
            best = challenger
    return [
        best,
        *(
            each
            for each in small
            if each != best and (keep_all or each.name in (*ALWAYS, *FOR_FAMILY, REFERENCE))
        ),
    ]


def _affordable(cache: OutOfFoldCache, tried: Sequence[Architecture]) -> list[Architecture]:
    """Those that are worth the device's memory."""
    settings, sensors = SETTINGS.selection, len(cache.table.layout.sensors)
    least = cache.correct(tried[0]).mean() - SETTINGS.recommender.max_deficit
    useful = [each for each in tried if each.name not in OPTIONAL or cache.correct(each).mean() >= least]
    own = [each for each in useful if each.name in (*ALWAYS, *FOR_FAMILY)]
    reserved = settings.reserved_nodes * len(cache.table.classes) * sensors
    budget = max(settings.max_tree_nodes[sensors > 2] - reserved, _tree_nodes(cache, own))
    small = [each for each in useful if _tree_nodes(cache, [*own, each]) <= budget]
    for each in useful:
        if each not in small:
            log.info("%s is left out: its trees would not fit the device's memory", each.name)
    return small


def about_the_present(cache: OutOfFoldCache, default: Architecture) -> Architecture | None:
    """The default's twin for `state`, if windows often end in another class than their middle's."""
    if cache.table.now is None:
        return None
    twin = default.about_the_present()
    with step("Fitting members for the window's end", len(twin.members) * len(cache.tests)) as done:
        cache.fit(twin.members, done)
    return twin


def needed_lead(training_set: TrainingSet, gain: Array) -> float:
    """The mean that each window's `gain` over the default must exceed, to replace it."""
    noise = 2 * gain.std() / np.sqrt(len(gain) / training_set.overlap)
    return max(_least_gain(training_set), float(noise))


def _least_gain(training_set: TrainingSet) -> float:
    settings = SETTINGS.selection
    # A small lead on an array's past periods does not say which architecture will last.
    drifts = training_set.config.signal.is_array
    return settings.min_optimistic_gain if training_set.split.optimistic or drifts else settings.min_gain


def _tree_nodes(cache: OutOfFoldCache, architectures: Sequence[Architecture]) -> int:
    def nodes(estimator: object) -> int:
        own = getattr(getattr(estimator, "tree_", None), "node_count", 0)
        return own + sum(map(nodes, getattr(estimator, "estimators_", ())))

    members = {member for each in architectures for member in each.members}
    return sum(nodes(cache.fitted[member][0].estimator) for member in members)
