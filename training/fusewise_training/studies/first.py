"""The first paper: can a dataset's signature predict its best architecture?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusewise.base.samples import Array
from fusewise.config.kinds import ACCELEROMETER, FEATURES, GAS, GYROSCOPE
from fusewise_training.base.files import write_plot
from fusewise_training.evaluation.plots import plot_bars
from fusewise_training.evaluation.scores import confusion, per_class
from fusewise_training.evaluation.sweep import score_repeatedly
from fusewise_training.evaluation.tables import TextTable
from fusewise_training.meta.metadataset import Domain, MetaDataset, Row
from fusewise_training.meta.recommender import FORMS
from fusewise_training.meta.reducers import Search
from fusewise_training.studies.protocols import CHOOSERS, held_out_protocol, paper_protocol
from fusewise_training.studies.published import Archive
from fusewise_training.studies.runner import Runner
from fusewise_training.studies.sets import DOMAIN_OF, sets_of

DOMAINS = {
    "activity": Domain((ACCELEROMETER.name, GYROSCOPE.name), (16, 16)),
    "gas": Domain((GAS.name, GAS.name), (8, 8)),
    "faces": Domain((FEATURES.name,), (42,)),  # the first two frames, which every set has
}
PUBLISHED = {"sffs": "93%", "pca": "91%"}
PUBLISHED_F = {
    "aggregation": "0.85",
    "vote-shuffled": "0.96",
    "stack-shuffled": "0.91",
    "stack-views": "0.93",
    "adaboost": "0.99",
}
SHUFFLES = 3
HELD_OUT_FOLDS = 5


@dataclass(frozen=True)
class Effort:
    repeats: int  # of 3-fold validation
    trees: int
    rows: int | None  # drawn from a set for each repeat


def measure(
    archive: Archive, runner: Runner, sources: Sequence[str], effort: Effort, seed: int
) -> MetaDataset:
    sets = {name: (source, table) for source in sources for name, table in sets_of(archive, source)}
    units = {
        name: (table, effort.repeats, effort.trees, effort.rows, seed) for name, (_, table) in sets.items()
    }
    results = runner.run(score_repeatedly, units)
    rows = []
    for name, (source, table) in sets.items():
        domain = DOMAIN_OF[source]
        x = table.x[:, : sum(DOMAINS[domain].widths)]
        rows.append(Row.measured(name, source, domain, x, results[name]["scores"]))
    return MetaDataset(DOMAINS, rows)


def study(meta: MetaDataset, runner: Runner, search: Search, seed: int) -> list[TextTable]:
    return [_labels(meta), *_as_published(meta, runner, search, seed), *_held_out(meta, runner, search, seed)]


def _domains(meta: MetaDataset) -> dict[str, Array]:
    of_row = np.array([row.domain for row in meta.rows])
    return {name: of_row == name for name in meta.domains if name in of_row}


def _labels(meta: MetaDataset) -> TextTable:
    labels, accuracies, domains = meta.labels, meta.accuracies, _domains(meta)
    rows = [
        [name, *(f"{np.sum(labels[own] == i)} ({accuracies[own, i].mean():.1%})" for own in domains.values())]
        for i, name in enumerate(meta.architectures)
    ]
    return TextTable("Sets with each label (mean accuracy)", ["Architecture", *domains], rows)


def _as_published(meta: MetaDataset, runner: Runner, search: Search, seed: int) -> list[TextTable]:
    random = np.random.default_rng(seed)
    labellings = [meta.labels, *(random.permutation(meta.labels) for _ in range(SHUFFLES))]
    units = {
        f"{form} {index}": (form, meta.signatures, labels, search, seed)
        for form in PUBLISHED
        for index, labels in enumerate(labellings)
    }
    results, domains = runner.run(paper_protocol, units), _domains(meta)
    overall, scores = [], []
    for form, published in PUBLISHED.items():
        real, *shuffled = (results[f"{form} {index}"] for index in range(len(labellings)))
        correct = real["said"] == real["true"]
        by_chance = np.mean([each["said"] == each["true"] for each in shuffled])
        by_domain = (f"{correct[own[real['rows']]].mean():.1%}" for own in domains.values())
        overall.append([FORMS[form], published, f"{correct.mean():.1%}", f"{by_chance:.1%}", *by_domain])
        scores.append(per_class(confusion(real["true"], real["said"], len(meta.architectures)))["f_score"])
    by_label = [
        [name, *(f"{each[index]:.2f}" for each in scores), PUBLISHED_F.get(name, "")]
        for index, name in enumerate(meta.architectures)
        if index in labellings[0]
    ]
    return [
        TextTable(
            "The paper's protocol", ["Reducer", "Published", "Here", "Shuffled labels", *domains], overall
        ),
        TextTable("F-score by label", ["Label", "SFFS + T", "PCA", "Published (SFFS + T)"], by_label),
    ]


def _held_out(meta: MetaDataset, runner: Runner, search: Search, seed: int) -> list[TextTable]:
    labels, accuracies, domains = meta.labels, meta.accuracies, _domains(meta)
    splits = {
        "Sets held out": np.random.default_rng(seed).permutation(len(labels)) % HELD_OUT_FOLDS,
        "A whole source held out": np.array([row.source for row in meta.rows]),
    }
    tables, regrets = [], {}
    for title, parts in splits.items():
        tests = {f"{title}: {part}": parts == part for part in np.unique(parts)}
        if len(tests) < 2:
            continue
        units = {
            name: (meta.signatures, labels, accuracies, test, search, seed) for name, test in tests.items()
        }
        chosen = np.empty((len(labels), len(CHOOSERS)), int)
        for name, result in runner.run(held_out_protocol, units).items():
            chosen[tests[name]] = result["chosen"]
        regret = 100 * (
            accuracies.max(axis=1, keepdims=True) - np.take_along_axis(accuracies, chosen, axis=1)
        )
        rows = [
            [
                name,
                f"{np.mean(predicted == labels):.1%}",
                *(f"{lost[own].mean():.3f}" for own in [..., *domains.values()]),
            ]
            for name, predicted, lost in zip(CHOOSERS, chosen.T, regret.T, strict=True)
        ]
        tables.append(TextTable(title, ["Chooser", "Label accuracy", "Regret, points", *domains], rows))
        regrets[title] = regret.mean(axis=0)
    axis = "Accuracy lost to the best architecture, points"
    write_plot(runner.folder / "recommender-regret.png", plot_bars(CHOOSERS, regrets, axis))
    return tables
