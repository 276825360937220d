"""Every architecture, by name."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from fusewise.errors import UserError
from fusewise.model.choices import FAULTY
from fusewise_training.architecture import Architecture, Fuser, Member
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.augmentation import AUGMENTED, CLEAN
from fusewise_training.features.table import Layout
from fusewise_training.fusers import beliefs, votes, weights
from fusewise_training.fusers.mean import SOFT_VOTE
from fusewise_training.fusers.pooling import FITTED_PRODUCT, ROBUST_PRODUCT, calibrated_product
from fusewise_training.fusers.stacking import stacked_forest
from fusewise_training.fusers.trio import STACK_TRIO
from fusewise_training.members import classic, forests
from fusewise_training.members.arrays import array_members
from fusewise_training.members.linear import (
    OWN_FAMILIES,
    block_members,
    fault_augmented,
    healthy_versions,
    lda,
    sensor_subset,
    single_sensor_members,
)
from fusewise_training.members.trees import plain_trees, trees
from fusewise_training.members.upright import upright_linear, upright_trees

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


def _blend(layout: Layout, _seed: int) -> Architecture:
    """For healthy sensors: members that differ in what they survive, with equal weights.

    Members on one sensor weigh little. They are there as witnesses, for novelty and the signature.
    """
    if layout.view("log") and not layout.view("moments"):
        return Architecture("blend", tuple(array_members(layout)), ROBUST_PRODUCT)
    view = layout.view(*OWN_FAMILIES, "relative", "joint")
    members = [lda(layout, view, *healthy_versions(layout, view))]
    members += [upright_linear(layout)] if layout.invariant else []
    members += [plain_trees(layout)] if layout.view("moments") else []
    settings = SETTINGS.members
    if len(layout.sensors) <= settings.max_single_sensors:
        witnesses = dict.fromkeys(single_sensor_members(layout), settings.witness_share)
    else:
        witnesses = dict.fromkeys(block_members(layout)[1], settings.pair_share)
    return _product("blend", witnesses | dict.fromkeys(members, 1))


def _upright(layout: Layout, seed: int) -> Architecture:
    """For a board at any angle. Each accelerometer has a member alone, and one with its gyroscope."""
    if not layout.invariant:
        return _blend(layout, seed)
    boards = [[s for s, its in enumerate(layout.references) if its == own] for own in set(layout.references)]
    parts = [own for board in boards for own in (board, [layout.references[board[0]]])]
    some = [upright_linear(layout, own) for own in parts if len(boards) <= SETTINGS.members.max_blocks]
    whole = [upright_linear(layout), upright_trees(layout)]
    return _product(
        "upright",
        dict.fromkeys(some, SETTINGS.members.witness_share) | dict(zip(whole, (1, 0.5), strict=True)),
    )


def _trees(layout: Layout, _seed: int) -> Architecture:
    return _product("trees", {plain_trees(layout): 1})


def _spectra(layout: Layout, seed: int) -> Architecture:
    if not (view := layout.view("spectrum")):
        return _trees(layout, seed)
    return _product(
        "spectra", {lda(layout, view, CLEAN, AUGMENTED): 1, trees(layout, view, CLEAN, AUGMENTED): 1}
    )


def _product(name: str, shares: dict[Member, float]) -> Architecture:
    return Architecture(name, tuple(shares), calibrated_product(list(shares.values()), [()] * len(shares)))


def _blend_trees(layout: Layout, seed: int) -> Architecture:
    def make(seed: int) -> ExtraTreesClassifier:
        return ExtraTreesClassifier(50, min_samples_leaf=2, max_leaf_nodes=400, random_state=seed)

    members = (*_blend(layout, seed).members, Member("extra trees", layout.view(), make))
    return Architecture("blend-trees", members, FITTED_PRODUCT)


def _pool(layout: Layout, _seed: int) -> Architecture:
    """For faults: members on subsets of the sensors, and fault specialists, any of which can be masked."""
    blocks, pairs = block_members(layout)
    members = list(dict.fromkeys([*single_sensor_members(layout), *blocks, *pairs]))
    if layout.view("moments") and len(layout.sensors) <= SETTINGS.members.max_single_sensors:
        for sensor in sorted(set(layout.references)):  # not gyroscopes, which such members did not help
            members += [plain_trees(layout, [sensor]), upright_linear(layout, [sensor])]
        members = list(dict.fromkeys(members))
    ordinary = len(members)
    for sensor, faults in enumerate(layout.faults):
        members += [replace(sensor_subset(layout, [sensor], fault), specialist_for=fault) for fault in faults]
        members += [replace(fault_augmented(layout, sensor), specialist_for=FAULTY)] if faults else []
    # An unknown kind of fault may mislead even a fault-augmented member, so its weight is halved.
    shares = [len(layout.sensors_of(m.view)) ** 2 / (1 + (m.specialist_for == FAULTY)) for m in members]
    owners = [set(layout.sensors_of(member.view)) for member in members]
    shares[:ordinary] = [
        share / owners[:ordinary].count(own) for share, own in zip(shares[:ordinary], owners, strict=False)
    ]
    partners = [
        [other for other in range(ordinary) if not owners[other] & own] if index >= ordinary else []
        for index, own in enumerate(owners)
    ]
    return Architecture("pool", tuple(members), calibrated_product(shares, partners))


def _vote_sensors(layout: Layout, _seed: int) -> Architecture:
    return Architecture("vote-sensors", tuple(single_sensor_members(layout)), SOFT_VOTE)


def _vote_hardened(layout: Layout, _seed: int) -> Architecture:
    members = tuple(fault_augmented(layout, sensor) for sensor in range(len(layout.sensors)))
    return Architecture("vote-hardened", members, FITTED_PRODUCT)


_rows |= {name: (_of_first_paper(name), text) for name, text in FIRST_PAPER.items()}
_rows |= {each.name: (_over_eight(each), text) for each, text in (SECOND_PAPER | BEYOND_SECOND_PAPER).items()}
_rows |= {name: (_alone(name), "one of the eight classifiers, alone") for name in classic.CLASSIFIERS}
_rows |= {
    "blend": (_blend, "a product of a linear member, an upright one and trees, on all sensors"),
    "blend-trees": (_blend_trees, "the same, with larger trees on every feature beside them"),
    "upright": (_upright, "members that ignore how a board is mounted"),
    "trees": (_trees, "extra trees on plain statistics"),
    "spectra": (_spectra, "a linear member and trees on the power spectrum, for machines"),
    "pool": (_pool, "a calibrated vote of the healthy sensors, with a specialist for each fault"),
    "vote-sensors": (_vote_sensors, "a soft vote of one linear member for each sensor"),
    "vote-hardened": (_vote_hardened, "a fitted product of one fault-augmented member for each sensor"),
}
