"""Searching for the rotation, or mirror image, that makes a board's windows look like training's."""

import math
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
COARSE_STEPS = 2
ROWS_AT_ONCE = 200  # pairs of a window and a turn in one call: what stays in the processor's cache


def mirrored(turns: Array) -> Array:
    return np.asarray(np.linalg.det(turns) < 0)


CUBE_MIRRORED = mirrored(CUBE)


def angle(turns: Array, mirror: Array) -> Array:
    """In degrees. For a `mirror` image, that of the rotation beside the reflection, so 0 for a plain one."""
    cosine = (np.einsum("...ii", turns) - 1) / 2 + mirror
    radians = np.arccos(cosine.clip(-1, 1))
    return np.asarray(np.degrees(radians))


def describe(turn: Array) -> Mounting:
    mirror = mirrored(turn)
    return Mounting(round(float(angle(turn, mirror))), bool(mirror))


def alike(one: Array, other: Array, degrees: float) -> bool:
    """Whether a rotation of less than this angle, which is under 90 degrees, lies between them."""
    trace = np.vdot(one, other)  # of the turn from one to the other; a mirror image's is 1 at most
    return bool(trace > 1 + 2 * math.cos(math.radians(degrees)))


class Search:
    """`misfit(summaries[N or 1, D], turns[N, 3, 3])` gives `[N, classes]`, in nats above the usual."""

    def __init__(self, misfit: Callable[[Array, Array], Array], limit: float) -> None:
        self._misfit, self._cap = misfit, 2 * limit

    def promising(self, summary: Array, turn: Array) -> float:
        """The least misfit on a coarse grid: far cheaper than `best`."""
        return float(self._misfit(summary[None], np.concatenate([CUBE, NUDGES[0] @ turn])).min())

    def best(self, summaries: Sequence[Array], turn: Array, few: int | None = None) -> Array:
        """By hill climbing, from `turn` and from the best turns of the cube.

        The first `few` summaries are enough for the coarse steps, which try the most turns.
        """
        every = np.array(summaries)
        corners = self._cost(every[:few], CUBE, CUBE_MIRRORED, np.inf).argsort()[:3]
        starts = np.concatenate([turn[None], CUBE[corners]])
        mirror = mirrored(starts)[:, None]  # which no nudge changes
        for step, (nudges, margin) in enumerate(zip(NUDGES, MARGINS, strict=True)):
            tried, windows = nudges @ starts[:, None], every[:few] if step < COARSE_STEPS else every
            costs = self._cost(windows, tried, mirror, self._cap if nudges is NUDGES[-1] else np.inf)
            least = costs.min(1)
            kept = ~(least > least.min() + margin)
            starts, mirror = tried[kept, costs.argmin(1)[kept]], mirror[kept]
        found: Array = starts[0]
        if alike(found, IDENTITY, ADAPTATION.same_mounting_degrees):
            return IDENTITY
        # A turn of the cube mixes no axes, so a fault in one axis can still be diagnosed.
        square: Array = CUBE[(CUBE * found).sum((1, 2)).argmax()]
        return square if alike(found, square, ADAPTATION.square_degrees) else found

    def _cost(self, windows: Array, turns: Array, mirror: Array, cap: float) -> Array:
        """A still board shows only where gravity is, so among equals the smallest turn is preferred."""
        cost = ADAPTATION.turn_cost / 180 * angle(turns, mirror) + ADAPTATION.mirror_cost * mirror
        cost, flat = cost * math.sqrt(len(windows)), turns.reshape(-1, 3, 3)
        step = ROWS_AT_ONCE // len(flat)
        for first in range(0, len(windows), step):
            some = windows[first : first + step]
            misfits = self._misfit(some.repeat(len(flat), 0), np.tile(flat, (len(some), 1, 1))).min(1)
            cost += np.minimum(misfits, cap).reshape(-1, *cost.shape).sum(0)
        return np.asarray(cost / len(windows))
