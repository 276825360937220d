"""Our own rows of the catalogue: one for healthy sensors, and those that outlive a fault."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import combinations

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from fusewise.model.choices import FAULTY
from fusewise_training.architecture import Architecture, Member
from fusewise_training.fusers.mean import SOFT_VOTE
from fusewise_training.fusers.pooling import FITTED_PRODUCT, calibrated_product
from fusewise_training.members.discriminant import Discriminant
from fusewise_training.table import CLEAN, WORN, Layout, View

OWN = ("paper", "shape", "texture", "log", "form")  # families that no other sensor can spoil
ARRAY_VIEWS = (("log",), ("relative",), ("form",), ("log", "relative"))
BLOCKS = 4
FEW = 4  # up to so many sensors, each is worth hearing alone


def linear(layout: Layout, view: View, *versions: str) -> Member:
    """Filter banks are wide and noisy, and want more shrinkage than the few features of a gas array."""
    wide = any(layout.families[column] == "texture" for column in view)
    who = "+".join(layout.sensors[sensor] for sensor in layout.sensors_of(view))
    lesson = FAULTY if len(versions) > 2 else versions[-1]
    return Member(f"linear {who} {lesson}", view, lambda _: Discriminant(0.01 if wide else 0.002), versions)


def team(layout: Layout, sensors: Collection[int], *versions: str) -> Member:
    view = layout.view(*OWN, sensors=sensors)
    logged = {layout.owners[column] for column in layout.view("log")}  # their raw features add nothing
    view = tuple(c for c in view if layout.families[c] != "paper" or layout.owners[c] not in logged)
    return linear(layout, view, *(versions or _healthy(layout, view)))


def singles(layout: Layout) -> list[Member]:
    return [team(layout, [sensor]) for sensor in range(len(layout.sensors))]


def hardened(layout: Layout, sensor: int) -> Member:
    faults = layout.faults[sensor] if layout.faults else ()
    return team(layout, [sensor], *((CLEAN, *faults) if faults else ()))


def teams(layout: Layout) -> tuple[list[Member], list[Member]]:
    """Sensors fall into at most four blocks: a member for each block, and for each pair of blocks.

    One fault leaves three pairs whole and two leave one, however many sensors there are.
    """
    count = len(layout.sensors)
    blocks = [block.tolist() for block in np.array_split(range(count), min(count, BLOCKS))]
    pairs = [first + second for first, second in combinations(blocks, 2)] if count > 2 else []
    return [team(layout, block) for block in blocks], [team(layout, pair) for pair in pairs]


def blend(layout: Layout, _seed: int) -> Architecture:
    everyone = range(len(layout.sensors))
    if layout.view("log") and not layout.view("shape"):
        # An array drifts, and weights that are fitted on the past do not last: all views count alike.
        members = [linear(layout, view, CLEAN) for each in ARRAY_VIEWS if (view := layout.view(*each))]
        return Architecture("blend", tuple(dict.fromkeys(members + teams(layout)[1])), SOFT_VOTE)
    view = layout.view(*OWN, "relative", "joint")
    members = [linear(layout, view, CLEAN), linear(layout, view, *_healthy(layout, view))]
    members += singles(layout) if len(everyone) <= FEW else teams(layout)[1]
    return Architecture("blend", tuple(dict.fromkeys(members)), FITTED_PRODUCT)


def blend_trees(layout: Layout, seed: int) -> Architecture:
    def make(seed: int) -> ExtraTreesClassifier:
        return ExtraTreesClassifier(50, min_samples_leaf=2, max_leaf_nodes=400, random_state=seed)

    members = (*blend(layout, seed).members, Member("extra trees", layout.view(), make))
    return Architecture("blend-trees", members, FITTED_PRODUCT)


def pool(layout: Layout, _seed: int) -> Architecture:
    blocks, pairs = teams(layout)
    members = list(dict.fromkeys([*singles(layout), *blocks, *pairs]))
    regulars = len(members)
    for sensor, faults in enumerate(layout.faults):
        members += [replace(team(layout, [sensor], fault), stands_in_for=fault) for fault in faults]
        members += [replace(hardened(layout, sensor), stands_in_for=FAULTY)] if faults else []
    # A fault of an unknown kind may mislead even a hardened member, so that one gets half a vote.
    shares = [len(layout.sensors_of(m.view)) ** 2 / (1 + (m.stands_in_for == FAULTY)) for m in members]
    owners = [set(layout.sensors_of(member.view)) for member in members]
    partners = [
        [other for other in range(regulars) if not owners[other] & own] if index >= regulars else []
        for index, own in enumerate(owners)
    ]
    return Architecture("pool", tuple(members), calibrated_product(shares, partners))


def vote_sensors(layout: Layout, _seed: int) -> Architecture:
    return Architecture("vote-sensors", tuple(singles(layout)), SOFT_VOTE)


def vote_hardened(layout: Layout, _seed: int) -> Architecture:
    members = tuple(hardened(layout, sensor) for sensor in range(len(layout.sensors)))
    return Architecture("vote-hardened", members, FITTED_PRODUCT)


def _healthy(layout: Layout, view: View) -> tuple[str, ...]:
    return (CLEAN, WORN) if any(layout.families[column] == "texture" for column in view) else (CLEAN,)


ROWS: dict[str, tuple[Callable[[Layout, int], Architecture], str]] = {
    "blend": (blend, "linear members on all sensors together, and on some of them"),
    "blend-trees": (blend_trees, "the same, with extra trees beside them"),
    "pool": (pool, "a calibrated vote of the healthy sensors, with stand-ins trained on each fault"),
    "vote-sensors": (vote_sensors, "a soft vote of one linear member for each sensor"),
    "vote-hardened": (vote_hardened, "a fitted product of one fault-trained member for each sensor"),
}
