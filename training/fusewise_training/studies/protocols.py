"""Two ways to score a recommender: the first paper's, which leaks test rows, and one that does not."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_predict

from fusewise.base.samples import Array
from fusewise_training.meta.recommender import FORMS, fit_recommender, reducer_of, upsampled
from fusewise_training.meta.reducers import Search, Signatures
from fusewise_training.studies.runner import Result

DRAWS = 5
CHOOSERS = [
    *FORMS.values(),
    "gains, or aggregation in a new domain",
    "always aggregation",
    "the domain's usual winner",
    "the domain's best on average",
]


def paper_protocol(form: str, signatures: Signatures, labels: Array, search: Search, seed: int) -> Result:
    """Reduce on all rows, up-sample, and only then split: copies of a row land on both sides."""
    x = reducer_of(form, signatures, labels, search, seed)(signatures.x)
    drawn, predicted = [], []
    for draw in range(seed * DRAWS, (seed + 1) * DRAWS):
        rows, folds = upsampled(labels, draw), KFold(3, shuffle=True, random_state=draw)
        predicted.append(
            cross_val_predict(RandomForestClassifier(random_state=draw), x[rows], labels[rows], cv=folds)
        )
        drawn.append(rows)
    rows = np.concatenate(drawn)
    return {"rows": rows, "true": labels[rows], "said": np.concatenate(predicted)}


def held_out_protocol(
    signatures: Signatures, labels: Array, accuracies: Array, test: Array, search: Search, seed: int
) -> Result:
    """`chosen[test rows, CHOOSERS]`, from nothing but the other rows."""
    known, labels, accuracies = signatures.rows(~test), labels[~test], accuracies[~test]
    learned = [
        fit_recommender(form, known, labels, accuracies, search, seed)
        .scores(signatures.x[test])
        .argmax(axis=1)
        for form in FORMS
    ]
    familiar = np.isin(signatures.domains[test], known.domains)
    learned.append(np.where(familiar, learned[-1], 0))  # what `advise` does
    constants = []
    for domain in signatures.domains[test]:
        own = known.domains == domain if domain in known.domains else ...  # a new domain: all of them
        constants.append([0, np.bincount(labels[own]).argmax(), accuracies[own].mean(axis=0).argmax()])
    return {"chosen": np.column_stack([*learned, np.array(constants)])}
