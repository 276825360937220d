"""An architecture is some members and a fuser."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from spox import Var

from fusewise.base.samples import Array
from fusewise_training.data.augmentation import CLEAN
from fusewise_training.features.table import View

Rule = Callable[[Var, Var], Var]  # (probabilities[N, M, C], weights[N, M]) -> probabilities[N, C]


@dataclass(frozen=True)
class Member:
    """A classifier over a view. Equal members are fitted once, so one name must mean one classifier."""

    name: str
    view: View = field(repr=False)
    make: Callable[[int], Any] = field(compare=False, repr=False)  # seed -> a scikit-learn classifier
    learns_from: tuple[str, ...] = (CLEAN,)  # the versions of the feature table that it is fitted on
    # A fault specialist is used only while its sensor has this condition.
    specialist_for: str | None = field(default=None, compare=False)
    present: bool = False  # its target is the class at the window's end, not at its middle


@dataclass(frozen=True)
class Fuser:
    """`fit(probabilities[N, M, C], y[N], seed)` sees out-of-fold outputs and returns the rule as a graph."""

    name: str
    fit: Callable[[Array, Array, int], Rule] = field(compare=False, repr=False)
    trained: bool
    soft: bool  # uses ranks or scores, not labels alone
    class_conscious: bool  # a class's result depends only on the members' support for that class
    maskable: bool = True  # a member of weight zero has no effect


@dataclass(frozen=True)
class Architecture:
    name: str
    members: tuple[Member, ...]
    fuser: Fuser

    def about_the_present(self) -> Architecture:
        """A copy whose members predict the class at the window's end, so that `state` lags less."""
        members = tuple(replace(member, present=True) for member in self.members)
        return Architecture(f"{self.name} now", members, self.fuser)

    @property
    def present(self) -> bool:
        return self.members[0].present
