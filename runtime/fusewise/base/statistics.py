"""A median for the daemon. numpy's own imports masked arrays, which take over a megabyte."""

import numpy as np
from numpy.typing import ArrayLike

from fusewise.base.samples import Array


def median(values: ArrayLike) -> Array:
    """Along the first axis. The values must be finite."""
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2)
