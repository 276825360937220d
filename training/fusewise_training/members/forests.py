"""The first paper's members: forests over views, two other classifiers, and boosted forests."""

from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fusewise_training.architecture import Member
from fusewise_training.features.table import View

TREES = 100
ROUNDS = 5
BOOSTED_DEPTH = 16  # an unpruned forest makes no mistake on its training rows, and boosting stops at once


def forest(view: View, trees: int = TREES) -> Member:
    return Member(f"forest-{trees}", view, lambda seed: RandomForestClassifier(trees, random_state=seed))


def thirds(view: View, trees: int = TREES) -> tuple[Member, ...]:
    """A forest on each third of the columns; fewer where there are not three."""
    parts = np.array_split(view, min(3, len(view)))
    return tuple(forest(tuple(sorted(part.tolist())), trees) for part in parts)


def three_kinds(view: View, trees: int = TREES) -> tuple[Member, ...]:
    def logistic(_: int) -> Any:
        return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, tol=1e-3))

    cart = Member("cart", view, lambda seed: DecisionTreeClassifier(random_state=seed))
    return Member("logistic", view, logistic), cart, forest(view, trees)


def boosted(view: View, trees: int = TREES) -> Member:
    def make(seed: int) -> Any:
        each = RandomForestClassifier(max(trees // 2, 1), max_depth=BOOSTED_DEPTH)
        return AdaBoostClassifier(each, n_estimators=ROUNDS, random_state=seed)

    return Member(f"boosted-forests-{trees}", view, make)
