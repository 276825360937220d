"""The architectures that `train` fits by default. They differ in what they survive."""

from dataclasses import replace

from sklearn.ensemble import ExtraTreesClassifier

from fusewise.model.choices import FAULTY
from fusewise_training.architecture import Architecture, Member
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.augmentation import AUGMENTED, CLEAN
from fusewise_training.features.table import Layout
from fusewise_training.fusers.mean import SOFT_VOTE
from fusewise_training.fusers.pooling import FITTED_PRODUCT, ROBUST_PRODUCT, calibrated_product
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


def blend(layout: Layout, _seed: int) -> Architecture:
    """For healthy sensors: members that differ in what they survive, with equal weights.

    Members on one sensor weigh little. They are there because their disagreement feeds the novelty score
    and the recommender.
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


def upright(layout: Layout, seed: int) -> Architecture:
    """For a board at any angle. Each accelerometer has a member alone, and one with its gyroscope."""
    if not layout.invariant:
        return blend(layout, seed)
    boards = [[s for s, its in enumerate(layout.references) if its == own] for own in set(layout.references)]
    parts = [own for board in boards for own in (board, [layout.references[board[0]]])]
    some = [upright_linear(layout, own) for own in parts if len(boards) <= SETTINGS.members.max_blocks]
    whole = {upright_linear(layout): 1, upright_trees(layout): 0.5}
    return _product("upright", dict.fromkeys(some, SETTINGS.members.witness_share) | whole)


def plain_forest(layout: Layout, _seed: int) -> Architecture:
    return _product("trees", {plain_trees(layout): 1})


def spectra(layout: Layout, seed: int) -> Architecture:
    if not (view := layout.view("spectrum")):
        return plain_forest(layout, seed)
    return _product(
        "spectra", {lda(layout, view, CLEAN, AUGMENTED): 1, trees(layout, view, CLEAN, AUGMENTED): 1}
    )


def _product(name: str, shares: dict[Member, float]) -> Architecture:
    return Architecture(name, tuple(shares), calibrated_product(list(shares.values()), [()] * len(shares)))


def blend_trees(layout: Layout, seed: int) -> Architecture:
    def make(seed: int) -> ExtraTreesClassifier:
        return ExtraTreesClassifier(50, min_samples_leaf=2, max_leaf_nodes=400, random_state=seed)

    members = (*blend(layout, seed).members, Member("extra trees", layout.view(), make))
    return Architecture("blend-trees", members, FITTED_PRODUCT)


def pool(layout: Layout, _seed: int) -> Architecture:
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
    # The ordinary members of one subset of sensors divide its share among them.
    shares[:ordinary] = [
        share / owners[:ordinary].count(own) for share, own in zip(shares[:ordinary], owners, strict=False)
    ]
    partners = [
        [other for other in range(ordinary) if not owners[other] & own] if index >= ordinary else []
        for index, own in enumerate(owners)
    ]
    return Architecture("pool", tuple(members), calibrated_product(shares, partners))


def vote_sensors(layout: Layout, _seed: int) -> Architecture:
    return Architecture("vote-sensors", tuple(single_sensor_members(layout)), SOFT_VOTE)


def vote_hardened(layout: Layout, _seed: int) -> Architecture:
    members = tuple(fault_augmented(layout, sensor) for sensor in range(len(layout.sensors)))
    return Architecture("vote-hardened", members, FITTED_PRODUCT)
