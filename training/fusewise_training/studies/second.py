"""The second paper: does fusing eight classifiers beat the best of them?"""

import numpy as np

from fusewise.base.samples import Array
from fusewise_training.architecture import Fuser
from fusewise_training.base.files import write_plot
from fusewise_training.catalogue import BEYOND_SECOND_PAPER, SECOND_PAPER
from fusewise_training.evaluation.plots import plot_ranges
from fusewise_training.evaluation.sweep import thinned
from fusewise_training.evaluation.tables import TextTable, points
from fusewise_training.features.table import FeatureTable
from fusewise_training.members.classic import CLASSIFIERS
from fusewise_training.meta.characteristics import ADVICE, characteristics
from fusewise_training.studies.nested import FOLDS, fit_classifiers, fit_fusers
from fusewise_training.studies.published import Archive
from fusewise_training.studies.runner import Runner
from fusewise_training.studies.sets import table_of

# Gains in points as published, in the order of SECOND_PAPER.
PUBLISHED = {
    "Beef": (-18.33, -38.33, -23.33, -25.00, -48.33, -5.00, -11.67),
    "ChlorineConcentration": (-16.39, -52.52, -15.46, -0.02, -5.27, 0.00, -0.14),
    "Earthquakes": (-2.59, -24.07, -1.73, 0.00, -1.95, -0.43, -4.76),
    "ECG5000": (-0.66, -25.30, -0.76, -1.68, -2.78, 0.08, -0.52),
    "FaceFour": (-1.78, -32.02, -2.69, -10.63, -26.68, -1.78, -2.69),
    "FordA": (-14.83, -24.36, -15.14, -2.48, -3.35, -0.06, -6.38),
    "LargeKitchenAppliances": (-8.13, -22.27, -5.73, -4.80, -14.13, 0.93, -2.40),
    "Meat": (0.00, -22.50, 0.00, -7.50, -10.00, 0.00, -5.83),
    "OliveOil": (-5.00, -10.00, -5.00, -11.67, -16.67, -3.33, -5.00),
    "OSULeaf": (-15.63, -28.95, -12.89, -4.08, -35.28, 0.00, -3.42),
    "Symbols": (-1.27, -12.06, -2.25, -3.24, -19.31, 0.39, -0.78),
    "SyntheticControl": (0.17, -30.67, -1.33, 0.00, -17.17, 1.67, 1.00),
    "Trace": (-9.00, -32.00, -13.00, -3.50, -19.00, -5.00, -2.50),
    "TwoLeadECG": (-1.38, -31.24, -1.63, -0.17, -0.52, -0.26, -0.09),
    "Worms": (-9.28, -20.94, -2.71, -5.81, -25.13, -1.52, -1.95),
}
FUSERS: list[Fuser] = [*SECOND_PAPER, *BEYOND_SECOND_PAPER]
NAMES = [fuser.name for fuser in FUSERS]
SEVEN = len(SECOND_PAPER)
TRAITS = {
    "soft": ("abstract", "soft"),
    "class_conscious": ("class-indifferent", "class-conscious"),
    "trained": ("fixed", "trained"),
}


def study(archive: Archive, runner: Runner, names: list[str], rows: int | None, seed: int) -> list[TextTable]:
    tables = {}
    for name in names:
        x, y = archive.ucr(name)
        tables[name] = thinned(table_of(y, series=x), rows, seed)
    units = {f"{name}, fold {k + 1}": (tables[name], k, seed) for name in names for k in range(FOLDS)}
    folds = runner.run(fit_classifiers, units)
    scored = runner.run(fit_fusers, {unit: (fold, NAMES, seed) for unit, fold in folds.items()}).values()
    singles, fused = (
        np.array([each[key] for each in scored]).reshape(len(names), FOLDS, -1)
        for key in ("singles", "fused")
    )
    gains = fused.mean(axis=1) - singles.mean(axis=1).max(axis=1, keepdims=True)
    strict = (fused - singles.max(axis=2, keepdims=True)).mean(axis=1)
    published = np.array([PUBLISHED[name] for name in names]) / 100
    series = {"Here: mean and range over the sets": 100 * gains, "Published": 100 * published}
    write_plot(
        runner.folder / "fusion-gains.png",
        plot_ranges(NAMES, series, "Gain over the best classifier, points"),
    )
    return [
        _by_set(names, gains, published),
        _ours(names, gains, singles.mean(axis=1)),
        _by_fuser(gains, strict, published),
        _by_trait(gains[:, :SEVEN], published),
        *_by_characteristic(tables, gains),
    ]


def _by_set(names: list[str], gains: Array, published: Array) -> TextTable:
    rows = [
        [name, *(f"{points(a)} ({points(b)})" for a, b in zip(ours[:SEVEN], theirs, strict=True))]
        for name, ours, theirs in zip(names, gains, published, strict=True)
    ]
    return TextTable("Gain over the best classifier, in points (published)", ["Set", *NAMES[:SEVEN]], rows)


def _ours(names: list[str], gains: Array, singles: Array) -> TextTable:
    rows = [
        [name, list(CLASSIFIERS)[single.argmax()], f"{single.max():.1%}", *map(points, gain[SEVEN:])]
        for name, gain, single in zip(names, gains, singles, strict=True)
    ]
    return TextTable(
        "Fusers beyond the paper", ["Set", "Best classifier", "Its accuracy", *NAMES[SEVEN:]], rows
    )


def _by_fuser(gains: Array, strict: Array, published: Array) -> TextTable:
    means = [*map(points, published.mean(axis=0)), *[""] * (len(NAMES) - SEVEN)]
    rows = [
        [
            name,
            points(gain.mean()),
            theirs,
            f"{points(gain.min())} to {points(gain.max())}",
            f"{np.sum(gain > -1e-9)} of {len(gain)}",
            points(per_fold.mean()),
        ]
        for name, gain, theirs, per_fold in zip(NAMES, gains.T, means, strict.T, strict=True)
    ]
    header = ["Fuser", "Mean gain", "Published", "Range", "Not negative", "Against each fold's best"]
    return TextTable("Each fuser", header, rows)


def _by_trait(gains: Array, published: Array) -> TextTable:
    rows = []
    for trait, words in TRAITS.items():
        for has, word in enumerate(words):
            columns = [getattr(fuser, trait) == has for fuser in SECOND_PAPER]
            rows.append([word, points(gains[:, columns].mean()), points(published[:, columns].mean())])
    return TextTable("By trait", ["Fusers", "Mean gain", "Published"], rows)


def _by_characteristic(tables: dict[str, FeatureTable], gains: Array) -> list[TextTable]:
    found = [characteristics(table.x, table.y) for table in tables.values()]
    rows = []
    for index, (name, (split, *_)) in enumerate(ADVICE.items()):
        high = np.array([each[index].high for each in found])
        for side, sets in {"<": ~high, "≥": high}.items():
            if sets.any():
                rows.append(
                    [f"{name} {side} {split}", str(sets.sum()), *map(points, gains[sets].mean(axis=0))]
                )
    values = [[name, *(f"{c.value:.4g}" for c in each)] for name, each in zip(tables, found, strict=True)]
    return [
        TextTable("Mean gain by data characteristic", ["Sets with", "Count", *NAMES], rows),
        TextTable("The sets' characteristics", ["Set", *ADVICE], values),
    ]
