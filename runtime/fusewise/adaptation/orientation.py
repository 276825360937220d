"""Searching for the rotation, or mirror image, that makes a board's windows look like training's."""

from collections.abc import Callable, Sequence
from itertools import permutations, product

import numpy as np

from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array
from fusewise.messages import Mounting

# A *turn* is an orthogonal 3 x 3 matrix, from a board's axes to those of training.
IDENTITY = np.eye(3, dtype=np.float32)
CUBE = np.array(
    [
        IDENTITY[list(order)] * np.array(signs)
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ],
    np.float32,
)  # the 24 rotations of a cube, and their mirror images


def nudges_of(degrees: float) -> Array:
    """No rotation, and one of this angle towards each face and corner of a cube (Rodrigues' formula)."""
    axes = np.array([each for each in product((-1, 0, 1), repeat=3) if np.abs(each).sum() != 2], float)
    cross = np.cross(np.eye(3), axes[:, None]) / np.linalg.norm(axes, axis=1).clip(1)[:, None, None]
    angle = np.radians(degrees)
    return np.asarray(np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross, np.float32)


NUDGES = [nudges_of(degrees) for degrees in (30, 15, 12, 6)]
MARGINS = (12, 6, 3, 0)  # in nats; after each size of nudge, a start that is further behind is given up


def mirrored(turns: Array) -> Array:
    return np.asarray(np.linalg.det(turns) < 0)


def angle(turns: Array) -> Array:
    """In degrees. For a mirror image, that of the rotation beside the reflection, so 0 for a plain one."""
    trace = np.trace(turns, axis1=-2, axis2=-1) + 2 * mirrored(turns)
    radians = np.arccos(((trace - 1) / 2).clip(-1, 1))
    return np.asarray(np.degrees(radians))


def describe(turn: Array) -> Mounting:
    return Mounting(round(float(angle(turn))), bool(mirrored(turn)))


def alike(one: Array, other: Array, degrees: float) -> bool:
    between = one @ other.T
    return bool(angle(between) < degrees and not mirrored(between))


class Search:
    """`misfit(summaries[N or 1, D], turns[N, 3, 3])` gives `[N, classes]`, in nats above the usual."""

    def __init__(self, misfit: Callable[[Array, Array], Array], limit: float) -> None:
        self._misfit, self._cap = misfit, 2 * limit

    def promising(self, summary: Array, turn: Array) -> float:
        """The least misfit on a coarse grid: far cheaper than `best`."""
        return float(self._misfit(summary[None], np.concatenate([CUBE, NUDGES[0] @ turn])).min())

    def best(self, summaries: Sequence[Array], turn: Array) -> Array:
        """By hill climbing, from `turn` and from the best turns of the cube."""
        starts = np.concatenate([turn[None], CUBE[np.argsort(self._cost(summaries, CUBE, np.inf))[:3]]])
        for nudges, margin in zip(NUDGES, MARGINS, strict=True):
            tried = nudges @ starts[:, None]
            cap = self._cap if nudges is NUDGES[-1] else np.inf
            costs = self._cost(summaries, tried.reshape(-1, 3, 3), cap).reshape(len(starts), -1)
            starts = tried[np.arange(len(starts)), costs.argmin(1)][~(costs.min(1) > costs.min() + margin)]
        found: Array = starts[0]
        if alike(found, IDENTITY, ADAPTATION.same_mounting_degrees):
            return IDENTITY
        # A turn of the cube mixes no axes, so a fault in one axis can still be diagnosed.
        square: Array = CUBE[(CUBE * found).sum((1, 2)).argmax()]
        return square if alike(found, square, ADAPTATION.square_degrees) else found

    def _cost(self, summaries: Sequence[Array], turns: Array, cap: float) -> Array:
        """A still board shows only where gravity is, so among equals the smallest turn is preferred."""
        misfit = np.mean([self._misfit(each[None], turns).min(1).clip(max=cap) for each in summaries], axis=0)
        prior = ADAPTATION.turn_cost * angle(turns) / 180 + ADAPTATION.mirror_cost * mirrored(turns)
        return np.asarray(misfit + prior / np.sqrt(len(summaries)))
