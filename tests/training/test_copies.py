"""The same samples are never on both sides of a split, and equal samples are not always copies."""

import numpy as np
import pytest

from fusewise.recordings.reading import Recording
from fusewise_training.data.copies import without_copies
from fusewise_training.demo.simulation import simulate
from support.boards import AXES, make_config, noise

IMU = make_config()
TABLE = make_config(sensors=[{"name": "all", "kind": "features", "channels": AXES}], window=None)
WALK, OTHER = simulate("walking", 8, 0), simulate("walking", 8, 1)
TIME = np.arange(3000)[:, None]


def kept(*files, config=IMU):
    """How many rows of each file are kept."""
    recordings = [Recording(str(n), "a", str(n), "file", False, np.float32(x)) for n, x in enumerate(files)]
    left, notes = without_copies(config, recordings)
    counts = [sum(len(each.values) for each in left if each.name == str(n)) for n in range(len(files))]
    assert bool(notes) == (counts != [len(rows) for rows in files])
    return counts


def flicker(seed, share=0.03):
    """A coarse sensor at rest, whose last digit changes now and then."""
    return 512 + (np.random.default_rng(seed).random((3000, 1)) < share) * np.eye(6)[0]


def hum(seed):
    """Some harmonics, whose period is no whole number of samples."""
    return sum(20 / k * np.sin(k * (TIME / 2.128 + seed)) for k in (1, 2, 3, 5))


COPIES = {
    "renamed": (WALK, 0),
    "fewer decimals": (WALK.round(2), 0),
    "fewer digits": (np.vectorize(lambda value: float(f"{value:.4g}"))(WALK), 0),
    "through another unit": ((WALK * 9.80665).round(3) / 9.80665, 0),
    "trimmed": (WALK[137:611], 0),
    "overlapping": (np.vstack([WALK[533:], OTHER[:300]]).round(3), 300),
    "spliced in": (np.vstack([OTHER[:300], WALK[401:460], OTHER[300:]]), 800),
    "with rows lost": (np.delete(WALK, [200, 450], axis=0), 0),
    "with cells emptied": (np.where(noise(800) > 2.8, np.nan, WALK), 0),
}


@pytest.mark.parametrize("how", COPIES)
def test_a_copy_is_left_out(how):
    copy, fresh = COPIES[how]
    assert kept(WALK, copy, simulate("walking", 8, 2)) == [800, fresh, 800]


def test_copies_that_are_many_short_coarse_or_within_a_file_are_left_out():
    assert kept(WALK.round(2), *[WALK] * 5) == [800, 0, 0, 0, 0, 0]
    assert kept(WALK[:8], WALK[:8]) == [8, 0]
    assert kept(flicker(0), flicker(0)[100:]) == [3000, 0]
    assert kept(np.vstack([WALK, WALK])) == [800]


def test_overlapping_cuts_of_one_recording_end_up_in_one_group():
    cuts = [
        Recording(str(at), "a", str(at), "column", False, np.float32(WALK[at : at + 400]))
        for at in (0, 200, 400)
    ]
    left, _ = without_copies(IMU, cuts)
    assert {each.group for each in left} == {"0"}
    np.testing.assert_array_equal(np.vstack([each.values for each in left]), np.float32(WALK))


ALIKE = {
    "flat": lambda _: np.zeros((3000, 6)),
    "seldom flickering": flicker,
    "often flickering": lambda seed: flicker(seed, 0.5),
    "a switch": lambda _: np.tile(TIME // 25 % 2 * 1023, 6),
    "a staircase": lambda seed: np.tile((TIME + 7 * seed) // 3, 6),
    "a pure tone": lambda seed: np.sin((TIME + seed) * np.pi / 20 + np.arange(6)).round(3),
    "a steady machine": lambda seed: (np.sin(TIME * np.pi / 5) + noise(3000, seed=seed) / 500).round(3),
    "a coarse hum": lambda seed: (hum(seed) + noise(3000, 1, seed) / 7).round() * np.eye(6)[0],
    "coarse at rest": lambda seed: simulate("resting", 30, seed).round(2),
}


@pytest.mark.parametrize("signal", ALIKE)
def test_signals_that_are_merely_alike_are_kept(signal):
    assert kept(*map(ALIKE[signal], range(6))) == [3000] * 6


def test_rows_that_stand_alone_are_copies_in_any_order_unless_they_are_coarse():
    rows = np.vstack([noise(200), np.zeros((9, 6))])
    shuffled = np.random.default_rng(0).permutation(rows)
    assert kept(rows, shuffled, noise(200, seed=1), config=TABLE) == [209, 9, 200]
    assert kept(*(noise(300, seed=seed).round() for seed in range(4)), config=TABLE) == [300] * 4
