"""Every architecture, by name."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches

import numpy as np

from fusewise.errors import UserError
from fusewise_training import robust
from fusewise_training.architecture import Architecture
from fusewise_training.fusers.mean import SOFT_VOTE
from fusewise_training.fusers.stacking import stacked_forest
from fusewise_training.fusers.votes import MAJORITY_VOTE
from fusewise_training.members import forests
from fusewise_training.table import Layout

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

_rows: dict[str, tuple[Builder, str]] = {}


def register(name: str, builder: Builder, summary: str) -> None:
    """Add an architecture. `builder(layout, seed)` gives its members and fuser for some sensors' features."""
    if name in _rows:
        raise UserError(f"the catalogue already has an architecture called {name!r}; choose another name")
    _rows[name] = builder, summary


def names() -> list[str]:
    return list(_rows)


def summary(name: str) -> str:
    return _rows[name][1]


def build(names: Iterable[str], layout: Layout, seed: int) -> list[Architecture]:
    """The architectures of these names, each once."""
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
    teams = {
        "shuffled": forests.thirds(shuffled, trees),
        "views": forests.thirds(view, trees),
        "classifiers": forests.three_kinds(view, trees),
    }
    fusers = {"vote": MAJORITY_VOTE, "stack": stacked_forest(trees)}
    rows = [
        Architecture("aggregation", (forests.forest(view, trees),), SOFT_VOTE),
        *(Architecture(f"{how}-{who}", teams[who], fusers[how]) for how in fusers for who in teams),
        Architecture("adaboost", (forests.boosted(view, trees),), SOFT_VOTE),
    ]
    return {row.name: row for row in rows}


def _of_first_paper(name: str) -> Builder:
    return lambda layout, seed: first_paper(layout, seed)[name]


_rows |= {name: (_of_first_paper(name), text) for name, text in FIRST_PAPER.items()}
_rows |= robust.ROWS
