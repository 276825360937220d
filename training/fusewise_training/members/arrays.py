"""The default members for an array of like sensors, which drifts."""

from fusewise_training.architecture import Member
from fusewise_training.data.augmentation import CLEAN
from fusewise_training.features.table import Layout
from fusewise_training.members.linear import block_members, lda

VIEWS = (("log",), ("relative",), ("centred_log",), ("log", "relative"))  # each member's feature families


def array_members(layout: Layout) -> list[Member]:
    members = [lda(layout, view, CLEAN) for each in VIEWS if (view := layout.view(*each))]
    return list(dict.fromkeys(members + block_members(layout)[1]))
