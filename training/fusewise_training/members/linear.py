"""Our own rows of the catalogue: one for healthy sensors, and those that outlive a fault."""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from fusewise.model.choices import FAULTY
from fusewise_training.architecture import Member
from fusewise_training.data.augmentation import CLEAN, WORN
from fusewise_training.features.table import Layout, View
from fusewise_training.members.discriminant import Discriminant

OWN = ("paper", "shape", "texture", "log", "form")  # families that no other sensor can spoil
BLOCKS = 4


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
    return linear(layout, view, *(versions or healthy_versions(layout, view)))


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


def healthy_versions(layout: Layout, view: View) -> tuple[str, ...]:
    return (CLEAN, WORN) if any(layout.families[column] == "texture" for column in view) else (CLEAN,)
