"""The cache of out-of-fold predictions, which fusers, calibration, episodes and scores all use."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product

import numpy as np

from fusewise.base.samples import Array
from fusewise.model.graph import Graph
from fusewise_training.architecture import Architecture, Member
from fusewise_training.base.progress import on_cores
from fusewise_training.data.augmentation import CLEAN
from fusewise_training.features.table import FeatureTable
from fusewise_training.fusers.exporting import export_fuser
from fusewise_training.members.fitted import Fitted, fit_member


class OutOfFoldCache:
    """A member is fitted once per fold, whichever architectures share it. `folds[N]` is each row's fold."""

    def __init__(self, table: FeatureTable, folds: Array, seed: int, jobs: int = -1) -> None:
        self.table, self.seed, self.jobs = table, seed, jobs
        self.tests = [folds == fold for fold in np.unique(folds)]
        self.fitted: dict[Member, list[Fitted]] = {}
        self._outputs: dict[tuple[Member, str], Array] = {}
        self._fusers: dict[Architecture, list[Graph]] = {}

    def fit(self, members: Iterable[Member], done: Callable[[], object] = lambda: None) -> None:
        """Fit those that are new. `done` is called after each fit."""
        new = [member for member in dict.fromkeys(members) if member not in self.fitted]
        if not new:
            return

        def fit(job: tuple[Array, Member]) -> Fitted:
            return fit_member(job[1], self.table, self.seed, ~job[0])

        for fitted in on_cores(fit, product(self.tests, new), self.jobs):
            self.fitted.setdefault(fitted.member, []).append(fitted)
            done()

    def predict(self, member: Member, x: Array) -> Array:
        """[N, C] for any version of the table's rows, each from the fit that never saw its group."""
        result = np.empty((len(x), len(self.table.classes)), np.float32)
        for fitted, test in zip(self.fitted[member], self.tests, strict=True):
            result[test] = fitted.probabilities(x[test])
        return result

    def outputs(self, members: Sequence[Member]) -> Array:
        """[N, M, C] for the table's own rows; for a fault specialist, with its fault injected."""
        self.fit(members)
        keys = [(member, member.learns_from[-1] if member.specialist_for else CLEAN) for member in members]
        for member, version in keys:
            if (member, version) not in self._outputs:
                self._outputs[member, version] = self.predict(member, self.table.version(version))
        return np.stack([self._outputs[key] for key in keys], axis=1)

    def fuser(self, architecture: Architecture, rows: Array | slice = slice(None)) -> bytes:
        """The architecture's fuser as a graph, fitted on the out-of-fold outputs for these rows."""
        y = self.table.target(architecture.present)
        return export_fuser(architecture.fuser, self.outputs(architecture.members)[rows], y[rows], self.seed)

    def fusers(self, architecture: Architecture) -> list[Graph]:
        """For each fold, the fuser that was fitted without it."""
        if architecture not in self._fusers:
            self._fusers[architecture] = (
                [Graph(self.fuser(architecture, ~test)) for test in self.tests]
                if architecture.fuser.trained
                else [Graph(self.fuser(architecture))] * len(self.tests)
            )
        return self._fusers[architecture]

    def correct(self, architecture: Architecture) -> Array:
        """[N]: whether each row's held-out answer is its class."""
        return np.asarray(self.fused(architecture).argmax(1) == self.table.target(architecture.present))

    def fused(self, architecture: Architecture) -> Array:
        """[N, C], each row through a fuser that was fitted without its group."""
        outputs = self.outputs(architecture.members)
        regular = [member.specialist_for is None for member in architecture.members]
        weights = np.tile(np.array(regular, np.float32), (len(outputs), 1))
        result = np.empty_like(outputs[:, 0])
        for graph, test in zip(self.fusers(architecture), self.tests, strict=True):
            result[test] = graph(outputs[test], weights[test])
        return result
