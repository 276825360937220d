"""The second paper's eight classifiers, as scikit-learn's counterparts of WEKA's."""

import warnings
from collections.abc import Callable
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fusewise_training.architecture import Member
from fusewise_training.features.table import View
from fusewise_training.members.clusters import KMeansClassifier, MixtureClassifier, NaiveBayes, RbfNetwork
from fusewise_training.members.neighbours import Neighbours, SupportVectors

# A fixed number of epochs, and clusters that coincide on repeated rows, are part of these members.
warnings.filterwarnings("ignore", "Stochastic Optimizer|Number of distinct clusters", ConvergenceWarning)


def _scaled(kind: Callable[..., Any]) -> Callable[[int], Any]:
    return lambda seed: make_pipeline(StandardScaler(), kind(random_state=seed))


CLASSIFIERS: dict[str, Callable[[int], Any]] = {
    "tree": lambda seed: DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=seed),
    "perceptron": _scaled(MLPClassifier),
    "rbf-network": _scaled(RbfNetwork),
    "naive-bayes": _scaled(NaiveBayes),
    "nearest-neighbors": _scaled(Neighbours),
    "svm": _scaled(SupportVectors),
    "em-clusters": _scaled(MixtureClassifier),
    "k-means": _scaled(KMeansClassifier),
}


def eight(view: View) -> tuple[Member, ...]:
    return tuple(Member(name, view, make) for name, make in CLASSIFIERS.items())
