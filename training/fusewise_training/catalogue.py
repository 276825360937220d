"""Every architecture, by name."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points

import numpy as np

from fusewise.errors import UserError
from fusewise_training import defaults
from fusewise_training.architecture import Architecture, Fuser, Member
from fusewise_training.features.table import Layout
from fusewise_training.fusers import beliefs, votes, weights
from fusewise_training.fusers.mean import SOFT_VOTE
from fusewise_training.fusers.stacking import stacked_forest
from fusewise_training.fusers.trio import STACK_TRIO
from fusewise_training.members import classic, forests

Builder = Callable[[Layout, int], Architecture]

FIRST_PAPER = {
    "aggregation": "one forest on all features",
    "vote-shuffled": "a vote of forests on thirds of the shuffled columns",
    "vote-views": "a vote of forests on thirds of the columns, in order",
    "vote-classifiers": "a vote of logistic regression, a tree and a forest",
    "stack-shuffled": "a forest over forests on thirds of the shuffled columns",
    "stack-views": "a forest over forests on thirds of the columns, in order",
    "stack-classifiers": "a forest over logistic regression, a tree and a forest",
    "adaboost": "AdaBoost over forests",
}

SECOND_PAPER = {
    votes.MAJORITY_VOTE: "the class that most of eight classifiers name",
    votes.HIGHEST_RANK: "the class with the best rank from any of the eight",
    votes.BORDA_COUNT: "the class with the best sum of ranks from the eight",
    beliefs.BAYES_BELIEF: "the product of beliefs from the eight's confusion matrices",
    beliefs.KNOWLEDGE_SPACE: "what was true in training when the eight said the same",
    weights.LOGISTIC_REGRESSION: "one weight for each of the eight, by logistic regression",
    beliefs.FUZZY_INTEGRAL: "Sugeno's integral of the eight's scores",
}
BEYOND_SECOND_PAPER = {
    weights.SINGLE_BEST: "the most accurate of the eight",
    weights.GREEDY_AVERAGE: "a weighted mean of the eight, chosen greedily",
    STACK_TRIO: "the mean of three stackers over the eight",
}

PLUGINS = "fusewise.architectures"  # entry points: functions that call `register`

_rows: dict[str, tuple[Builder, str]] = {}


def register(name: str, builder: Builder, summary: str) -> None:
    """Add an architecture. `builder(layout, seed)` gives its members and fuser for some sensors' features."""
    if name in _rows:
        raise UserError(f"the catalogue already has an architecture called {name!r}; choose another name")
    _rows[name] = builder, summary


def names() -> list[str]:
    _load_plugins()
    return list(_rows)


def summary(name: str) -> str:
    return _rows[name][1]


def build(names: Iterable[str], layout: Layout, seed: int) -> list[Architecture]:
    """The architectures of these names, each once."""
    _load_plugins()
    built = []
    for name in dict.fromkeys(names):
        if name not in _rows:
            hint = "".join(f"did you mean {close!r}? " for close in get_close_matches(name, _rows, n=1))
            raise UserError(f"no architecture is called {name!r}; {hint}`fusewise architectures` lists them")
        made = _rows[name][0](layout, seed)
        built.append(Architecture(name, tuple(made.members), made.fuser))
    return built


def first_paper(layout: Layout, seed: int, trees: int = forests.TREES) -> dict[str, Architecture]:
    view = layout.view("paper")
    shuffled = tuple(np.random.default_rng(seed).permutation(view).tolist())
    ensembles = {
        "shuffled": forests.thirds(shuffled, trees),
        "views": forests.thirds(view, trees),
        "classifiers": forests.three_kinds(view, trees),
    }
    fusers = {"vote": votes.MAJORITY_VOTE, "stack": stacked_forest(trees)}
    rows = [
        Architecture("aggregation", (forests.forest(view, trees),), SOFT_VOTE),
        *(Architecture(f"{how}-{who}", ensembles[who], fusers[how]) for how in fusers for who in ensembles),
        Architecture("adaboost", (forests.boosted(view, trees),), SOFT_VOTE),
    ]
    return {row.name: row for row in rows}


@cache
def _load_plugins() -> None:
    for point in entry_points(group=PLUGINS):
        point.load()()


def _of_first_paper(name: str) -> Builder:
    return lambda layout, seed: first_paper(layout, seed)[name]


def _over_eight(fuser: Fuser) -> Builder:
    return lambda layout, _: Architecture(fuser.name, classic.eight(layout.view("paper")), fuser)


def _alone(name: str) -> Builder:
    def builder(layout: Layout, _: int) -> Architecture:
        member = Member(name, layout.view("paper"), classic.CLASSIFIERS[name])
        return Architecture(name, (member,), SOFT_VOTE)

    return builder


_rows |= {name: (_of_first_paper(name), text) for name, text in FIRST_PAPER.items()}
_rows |= {each.name: (_over_eight(each), text) for each, text in (SECOND_PAPER | BEYOND_SECOND_PAPER).items()}
_rows |= {name: (_alone(name), "one of the eight classifiers, alone") for name in classic.CLASSIFIERS}
_rows |= {
    "blend": (defaults.blend, "a product of a linear member, an upright one and trees"),
    "blend-trees": (defaults.blend_trees, "the same, with larger trees on every feature beside them"),
    "upright": (defaults.upright, "members that ignore how a board is mounted"),
    "trees": (defaults.plain_forest, "extra trees on plain statistics"),
    "spectra": (defaults.spectra, "a linear member and trees on the power spectrum, for machines"),
    "pool": (defaults.pool, "a calibrated vote of the healthy sensors, with a specialist for each fault"),
    "vote-sensors": (defaults.vote_sensors, "a soft vote of one linear member for each sensor"),
    "vote-hardened": (
        defaults.vote_hardened,
        "a fitted product of one fault-augmented member for each sensor",
    ),
}
