"""Architectures side by side on held-out groups, and whether fusion helps."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from fusewise.base.samples import Array
from fusewise.config import Config
from fusewise_training import catalogue
from fusewise_training.architecture import Architecture, Member
from fusewise_training.base.progress import in_parallel, step
from fusewise_training.evaluation.scores import Scores, score
from fusewise_training.evaluation.wording import classifier_name
from fusewise_training.features.table import Layout
from fusewise_training.features.training_set import TrainingSet, load_training_set
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fitting.held_out import apart
from fusewise_training.fitting.intervals import paired
from fusewise_training.fitting.state import StateScores
from fusewise_training.members.forests import forest
from fusewise_training.meta.labelling import ALPHA, friedman, holm


class Entry(Scores):
    name: str
    fuses: bool  # it has more than one member
    folds: list[float]  # the accuracy in each
    spread: float  # their standard deviation
    gain: float  # accuracy minus the best single classifier's
    p_value: float  # of that gain: a paired t-test over groups, with Holm's correction


class Comparison(Struct):
    classes: tuple[str, ...]
    architectures: list[Entry]  # the most accurate first
    best_single: str
    best_single_accuracy: float
    friedman_p_value: float
    sources: dict[str, float]  # the accuracy of aggregation's forest on some of the sensors
    fusion_helps: bool
    verdict: str
    caveats: list[str]
    state: StateScores | None = (
        None  # on one fold, of the bundle that `train` would make; the command adds it
    )
    state_of: str | None = None  # that bundle's architecture for healthy sensors
    split: str = "group"  # or "file" or "time", by which scores are optimistic


def parts_of(layout: Layout, sources: Mapping[str, Sequence[int]]) -> dict[str, Member]:
    """A forest for each source and sensor alone, for the rest without each source, and for all of them."""
    every = range(len(layout.sensors))
    subsets = {f"{name} alone": tuple(own) for name, own in sources.items()}
    subsets |= {f"without {name}": tuple(i for i in every if i not in own) for name, own in sources.items()}
    subsets |= {f"sensor {name} alone": (index,) for index, name in enumerate(layout.sensors)}
    named = {tuple(every): "all together"}
    for name, subset in subsets.items():
        named.setdefault(subset, name)
    return {name: forest(layout.view("paper", sensors=subset)) for subset, name in named.items() if subset}


def evaluate(
    config: Config,
    recordings: Path | str,
    architectures: Sequence[str] | None = None,
    features: str = "default",
    pattern: str | None = None,
    seed: int = 0,
) -> Comparison:
    """Compare these architectures, or all, on the folds that `train` would use."""
    check_names(architectures)
    return evaluate_on(load_training_set(config, recordings, features, pattern, seed), architectures, seed)


def check_names(architectures: Sequence[str] | None) -> None:
    """Refuse a misspelt name before the long work."""
    catalogue.build(architectures or (), Layout.plain(any=1), 0)


def evaluate_on(training_set: TrainingSet, architectures: Sequence[str] | None, seed: int) -> Comparison:
    config, layout = training_set.config, training_set.table.layout
    sources = {
        source.title: [i for i, sensor in enumerate(config.sensors) if config.source_of(sensor) == index]
        for index, source in enumerate(config.sources)
    }
    cache = OutOfFoldCache(training_set.table, training_set.folds, seed)
    built = catalogue.build(architectures or catalogue.names(), layout, seed)
    caveats = list(training_set.caveats)
    papers = set(layout.view("paper"))
    if any(not papers.issuperset(member.view) for row in built for member in row.members):
        caveats.append(
            "The papers' architectures read only the papers' features; --features paper evens that out."
        )
    separate = np.concatenate(apart(config, training_set.clips))
    found = compare(cache, built, parts_of(layout, sources), training_set.group_names, caveats, separate)
    found.split = training_set.split.by
    return found


def compare(
    cache: OutOfFoldCache,
    architectures: Sequence[Architecture],
    parts: Mapping[str, Member],
    group_names: Sequence[str],
    caveats: list[str],
    separate: Array | None = None,
) -> Comparison:
    """Every member is a candidate for best single classifier, so better features never pass for fusion.

    `separate` marks windows that do not overlap each other; all of them, if it is left out.
    """
    table = cache.table
    members = list(dict.fromkeys([*(each for row in architectures for each in row.members), *parts.values()]))
    if new := len(set(members) - set(cache.fitted)):
        with step(
            f"Fitting {new} classifiers in each of {len(cache.tests)} folds", new * len(cache.tests)
        ) as done:
            cache.fit(members, done)
    members = [member for member in members if member.specialist_for is None]
    alone = dict(zip(members, table.y == cache.outputs(members).argmax(axis=2).T, strict=True))
    single = max(members, key=lambda member: alone[member].sum())

    predicted = np.array(in_parallel("Comparing the architectures", cache.fused, architectures)).argmax(
        axis=2
    )
    correct = predicted == table.y
    by_fold = np.stack([correct[:, test].mean(axis=1) for test in cache.tests], axis=1)
    units = table.groups * len(cache.tests) + np.argmax(cache.tests, axis=0)  # a group, or its piece in time
    p_values = holm(np.array([paired(each - 1.0 * alone[single], units) for each in correct]))
    entries = [
        Entry(
            **score(table.y, labels, table.groups, table.classes, group_names, separate),
            name=each.name,
            fuses=len(each.members) > 1 and each.fuser.name != "single-best",
            folds=folds.tolist(),
            spread=float(folds.std(ddof=1)),
            gain=float(np.mean(labels == table.y) - alone[single].mean()),
            p_value=float(p_value),
        )
        for each, labels, folds, p_value in zip(architectures, predicted, by_fold, p_values, strict=True)
    ]
    entries.sort(key=lambda entry: -entry.accuracy)
    return Comparison(
        table.classes,
        entries,
        classifier_name(single, table.layout),
        float(alone[single].mean()),
        friedman(by_fold.T),
        {part: float(alone[member].mean()) for part, member in parts.items()},
        *verdict(entries),
        caveats,
    )


def verdict(entries: Sequence[Entry]) -> tuple[bool, str]:
    """From entries with the most accurate first."""
    fusing = [entry for entry in entries if entry.fuses]
    if not fusing:
        return False, "None of these architectures fuses classifiers, so there is nothing to judge."
    proven = [entry for entry in fusing if entry.gain > 0 and entry.p_value < ALPHA]
    best = (proven or fusing)[0]
    place = f"{100 * abs(best.gain):.2g} points {'ahead of' if best.gain > 0 else 'behind'}"
    facts = f"{best.name} is {place if best.gain else 'level with'} the best single classifier"
    if proven:
        return True, f"Fusion helps: {facts} (p = {best.p_value:.2g})."
    if best.gain > 0:
        return False, f"No clear gain from fusion: {facts}, which may be chance (p = {best.p_value:.2g})."
    return False, f"Fusion does not help on these recordings: at best, {facts}."
