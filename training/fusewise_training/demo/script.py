"""What the demo's wearer does, and what befalls the board."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from fusewise.base.samples import Array
from fusewise_training.demo.simulation import WINDOW, simulate, waving

STRANGER = 9  # a person whom training never saw
# Each activity, and its number of windows.
FAULT = [("resting", 4), ("walking", 8), ("stairs", 7), ("running", 7), ("cycling", 7)]
REMOUNTING = [("walking", 6), ("stairs", 7)]
ROUND = [("walking", 8), ("waving", 6), ("running", 8), ("cycling", 8), ("resting", 8), ("stairs", 8)]
UNTRAINED = "waving"

TRUTH = [name for name, windows in FAULT + REMOUNTING for _ in range(windows)]
FROZEN = range(8, 26)
TURNED = sum(windows for _, windows in FAULT)  # the first window with the board upside down
MISHAPS = {
    FROZEN.start: "the gyroscope freezes",
    FROZEN.stop: "the gyroscope comes back",
    TURNED: "the board is put back on upside down",
}
UPSIDE_DOWN = np.array([1, -1, -1, 1, -1, -1])  # half a turn about x


def performance() -> Array:
    """The samples of TRUTH."""
    samples = np.vstack([simulate(name, windows, STRANGER) for name, windows in FAULT + REMOUNTING])
    first, last = FROZEN.start * WINDOW, FROZEN.stop * WINDOW
    samples[first:last, 3:] = samples[first - 1, 3:]
    samples[TURNED * WINDOW :] *= UPSIDE_DOWN
    return samples


def rounds() -> Iterator[tuple[str, Array]]:
    """Activities and their samples, for ever after. The board stays upside down."""
    for number in count():
        for name, least in ROUND:
            windows = least + number % 3
            samples = waving(windows, number) if name == UNTRAINED else simulate(name, windows, STRANGER)
            yield name, samples * UPSIDE_DOWN
