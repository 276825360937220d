"""Fitting a member and asking it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fusewise.samples import Array
from fusewise_training.architecture import Member
from fusewise_training.table import Table


@dataclass(frozen=True)
class Fitted:
    member: Member
    estimator: Any
    classes: int  # the estimator may have seen fewer

    def probabilities(self, x: Array) -> Array:
        """[N, C] from rows of all features."""
        result = np.zeros((len(x), self.classes), np.float32)
        result[:, self.estimator.classes_] = self.estimator.predict_proba(np.take(x, self.member.view, axis=1))
        return result


def fit_member(member: Member, table: Table, seed: int) -> Fitted:
    copies = (table.x, *table.faulty) if member.hardened else (table.x,)
    x = np.concatenate([np.take(copy, member.view, axis=1) for copy in copies])
    return Fitted(member, member.make(seed).fit(x, np.tile(table.y, len(copies))), len(table.classes))
