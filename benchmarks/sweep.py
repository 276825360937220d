"""The eight-architecture sweep beside a plain scikit-learn loop: python benchmarks/sweep.py

Same forests, same folds, one core each, timed in CPU seconds. The loop's stackers learn from inner folds
that are the outer fold's four training folds, which is also what ours learn from.
"""

import argparse
import os
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits

from fusewise_training.catalogue import first_paper
from fusewise_training.evaluation.sweep import folds_of, sweep, thinned
from fusewise_training.studies.published import Archive
from fusewise_training.studies.sets import sets_of


def columns(view):
    return FunctionTransformer(lambda x: x[:, view])


def plain_loop(table, folds, trees):
    scores = []
    for fold in np.unique(folds):
        train, test = table.rows(folds != fold), table.rows(folds == fold)
        for name, architecture in first_paper(table.layout, 0, trees).items():
            members = [
                (str(index), make_pipeline(columns(each.view), each.make(0)))
                for index, each in enumerate(architecture.members)
            ]
            if name.startswith("vote"):
                model = VotingClassifier(members)
            elif name.startswith("stack"):
                forest, inner = (
                    RandomForestClassifier(trees, random_state=0),
                    PredefinedSplit(folds[folds != fold]),
                )
                model = StackingClassifier(members, forest, stack_method="predict_proba", cv=inner)
            else:
                ((_, model),) = members
            scores.append(np.mean(model.fit(train.x, train.y).predict(test.x) == test.y))
    return np.reshape(scores, (-1, 8))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="hapt")
    parser.add_argument("--rows", type=int, default=1500)
    parser.add_argument("--trees", type=int, default=100)
    given = parser.parse_args()
    if "FUSEWISE_DATA" not in os.environ:
        print("skipped: FUSEWISE_DATA is not set", file=sys.stderr)
        return
    name, table = next(sets_of(Archive(Path(os.environ["FUSEWISE_DATA"])), given.source))
    table = thinned(table, given.rows, 0)
    folds, seconds = folds_of(table, 5, 0), []
    print(f"{name}: {len(table.y)} rows, {given.trees} trees, 5 folds")
    runs = {
        "plain loop": lambda: plain_loop(table, folds, given.trees),
        "fusewise": lambda: sweep(table, folds, given.trees, 0),
    }
    for who, run in runs.items():
        with threadpool_limits(1):
            start = time.process_time()
            accuracies = run().mean(axis=0)
            seconds.append(time.process_time() - start)
        print(f"{who:10} {seconds[-1]:6.1f} s  accuracies {accuracies.round(3)}")
    print(f"{seconds[0] / seconds[1]:.2f} times as fast")


if __name__ == "__main__":
    main()
