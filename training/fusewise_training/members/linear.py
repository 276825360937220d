"""The default members: shrinkage LDA over subsets of the sensors."""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from fusewise.model.choices import FAULTY
from fusewise_training.architecture import Member
from fusewise_training.base.settings import SETTINGS
from fusewise_training.data.augmentation import AUGMENTED, CLEAN
from fusewise_training.features.table import Layout, View
from fusewise_training.members.discriminant import ShrinkageLda

# The feature families that a fault in another sensor cannot affect.
OWN_FAMILIES = ("paper", "moments", "filter_bank", "course", "spectrum", "log", "centred_log")


def lda(layout: Layout, view: View, *versions: str) -> Member:
    """Fitted on these `versions` of the feature table. Filter banks get more shrinkage."""
    settings = SETTINGS.members
    shrinkage = settings.filter_bank_shrinkage if _has_filter_banks(layout, view) else settings.shrinkage
    who = "+".join(layout.sensors[sensor] for sensor in layout.sensors_of(view))
    trained_on = FAULTY if len(versions) > 2 else versions[-1]
    return Member(f"linear {who} {trained_on}", view, lambda _: ShrinkageLda(shrinkage), versions)


def sensor_subset(layout: Layout, sensors: Collection[int], *versions: str) -> Member:
    """A member that depends on these sensors only. Without `versions`, it is fitted on healthy data."""
    view = layout.view(*OWN_FAMILIES, sensors=sensors)
    logged = {layout.owners[column] for column in layout.view("log")}  # their raw features add nothing
    view = tuple(c for c in view if layout.families[c] != "paper" or layout.owners[c] not in logged)
    return lda(layout, view, *(versions or healthy_versions(layout, view)))


def single_sensor_members(layout: Layout) -> list[Member]:
    return [sensor_subset(layout, [sensor]) for sensor in range(len(layout.sensors))]


def fault_augmented(layout: Layout, sensor: int) -> Member:
    """A member for one sensor, fitted on clean windows and on every kind of fault."""
    faults = layout.faults[sensor] if layout.faults else ()
    return sensor_subset(layout, [sensor], *((CLEAN, *faults) if faults else ()))


def block_members(layout: Layout) -> tuple[list[Member], list[Member]]:
    """A member for each of at most four blocks of sensors, and one for each pair of blocks.

    One faulty sensor leaves three pairs usable and two leave one, however many sensors there are.
    """
    count = len(layout.sensors)
    blocks = [
        block.tolist() for block in np.array_split(range(count), min(count, SETTINGS.members.max_blocks))
    ]
    pairs = [first + second for first, second in combinations(blocks, 2)] if count > 2 else []
    return [sensor_subset(layout, block) for block in blocks], [sensor_subset(layout, pair) for pair in pairs]


def healthy_versions(layout: Layout, view: View) -> tuple[str, ...]:
    """Members that read filter banks are also fitted on the augmented windows."""
    return (CLEAN, AUGMENTED) if _has_filter_banks(layout, view) else (CLEAN,)


def _has_filter_banks(layout: Layout, view: View) -> bool:
    return any(layout.families[column].endswith("filter_bank") for column in view)
