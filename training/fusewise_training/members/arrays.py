"""The default members for an array of like sensors, which drifts.

No one view survives every kind of drift, so the members differ in what they survive. Some read the whole
array as it was recorded, and are the most accurate while it is unchanged. Some read a few sensors, and do not
mind what the others do. Some also train on aged copies. Trees do not extrapolate, as a linear member does.
"""

from fusewise_training.architecture import Member
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.augmentation import AUGMENTED, CLEAN
from fusewise_training.features.table import Layout
from fusewise_training.members.discriminant import ShrinkageLda
from fusewise_training.members.linear import block_members, lda
from fusewise_training.members.trees import SmoothedTrees

AGED = (CLEAN, AUGMENTED)
LINEAR = (("log",), ("log", "relative"), ("centred_log", "relative"), ("shape",))  # each member's families
TREES = (
    (("log", "relative"), (CLEAN,)),
    (("log", "relative"), AGED),
    (("relative",), (CLEAN,)),
    (("log",), AGED),
)


def array_members(layout: Layout) -> list[Member]:
    members = [lda(layout, view, CLEAN) for families in LINEAR if (view := layout.view(*families))]
    if view := layout.view("rank"):
        members.append(Member("linear ranks", view, lambda _: ShrinkageLda(SETTINGS.members.rank_shrinkage)))
    blocks, pairs = block_members(layout)
    members += blocks + [lda(layout, pair.view, *AGED) for pair in pairs]
    members += [
        Member(f"trees {versions[-1]}", view, _trees, versions)
        for families, versions in TREES
        if (view := layout.view(*families))
    ]
    return list(dict.fromkeys(members))


def _trees(seed: int) -> SmoothedTrees:
    settings = SETTINGS.members
    return SmoothedTrees(seed, settings.array_trees, settings.array_leaves, settings.array_tree_smoothing)
