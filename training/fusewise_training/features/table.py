"""Labelled rows of features, and what their columns are."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from fusewise.base.samples import Array

View = tuple[int, ...]  # some feature columns


@dataclass(frozen=True)
class Layout:
    """For each feature column, the sensor that it comes from and the family that it belongs to.

    paper        the papers' features; every sensor has these
    moments      mean, deviation, skew, kurtosis and extremes
    filter_bank  summaries of the outputs of random filters
    course       level and deviation in parts of the window
    spectrum     the log power spectrum
    joint        moments, filters and course along and across another sensor's gravity vector
    upright_moments, upright_filter_bank, upright_course  the same in a frame that turns with the board
    diagnostics  signs of a broken sensor; read by the fault classifier
    log, relative, rank, centred_log, shape  drift-tolerant views of a sensor array
    """

    sensors: tuple[str, ...]
    owners: tuple[int, ...]
    families: tuple[str, ...]
    faults: tuple[tuple[str, ...], ...] = ()  # for each sensor, the faults that get a specialist
    invariant: frozenset[int] = frozenset()  # the columns that a rotation of the board does not change
    references: tuple[int, ...] = ()  # for each sensor, the one that gives its vertical

    @classmethod
    def plain(cls, **widths: int) -> Layout:
        """Ready-made features: so many columns for each sensor."""
        owners = tuple(index for index, width in enumerate(widths.values()) for _ in range(width))
        return cls(tuple(widths), owners, ("paper",) * len(owners))

    def view(self, *families: str, sensors: Collection[int] | None = None) -> View:
        """The columns of these families and sensors; either left out means all."""
        return tuple(
            column
            for column, (owner, family) in enumerate(zip(self.owners, self.families, strict=True))
            if (not families or family in families) and (sensors is None or owner in sensors)
        )

    def sensors_of(self, view: View) -> tuple[int, ...]:
        return tuple(sorted({self.owners[column] for column in view}))


@dataclass(frozen=True)
class FeatureTable:
    layout: Layout
    classes: tuple[str, ...]
    x: Array  # float32 [N, F]
    y: Array  # [N], indices into classes
    groups: Array  # [N]; a group is never on both sides of a split
    altered: Mapping[str, Array] = field(default_factory=dict)  # x augmented, and with each fault
    now: Array | None = None  # [N]: the class at each window's end, where that is often not `y`

    def rows(self, rows: Array) -> FeatureTable:
        altered = {name: x[rows] for name, x in self.altered.items()}
        now = None if self.now is None else self.now[rows]
        return FeatureTable(
            self.layout, self.classes, self.x[rows], self.y[rows], self.groups[rows], altered, now
        )

    def target(self, present: bool) -> Array:
        """The class at the middle of each window or, if `present`, at its end."""
        return self.now if present and self.now is not None else self.y

    def version(self, name: str) -> Array:
        """The features of the clean, the augmented or a faulty version of the same windows."""
        return self.altered.get(name, self.x)

    def columns(self, view: View) -> Array:
        return np.take(self.x, view, axis=1)
