"""Members that ignore how a board is mounted."""

from collections.abc import Collection

from fusewise_training.architecture import Member
from fusewise_training.data.augmentation import CLEAN, REMOUNTED
from fusewise_training.features.table import Layout, View
from fusewise_training.members.linear import OWN_FAMILIES, lda
from fusewise_training.members.trees import PLAIN_FAMILIES, trees

VERSIONS = (CLEAN, REMOUNTED)  # the second teaches mirror images, which the upright frame does not undo


def upright_linear(layout: Layout, sensors: Collection[int] | None = None) -> Member:
    families = (*OWN_FAMILIES, "joint", "upright_moments", "upright_filter_bank", "upright_course")
    return lda(layout, _invariant(layout, families, sensors), *VERSIONS)


def upright_trees(layout: Layout) -> Member:
    families = (*PLAIN_FAMILIES, "upright_moments", "upright_course")
    return trees(layout, _invariant(layout, families, None), *VERSIONS)


def _invariant(layout: Layout, families: Collection[str], sensors: Collection[int] | None) -> View:
    """A sensor that is no vector has nothing to ignore."""
    vectors = {layout.owners[column] for column in layout.invariant}
    view = layout.view(*families, sensors=sensors)
    return tuple(
        column for column in view if column in layout.invariant or layout.owners[column] not in vectors
    )
