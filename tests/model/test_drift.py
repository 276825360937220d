"""The drift monitor, on made-up distances and agreements."""

import numpy as np
import pytest

from fusewise.adaptation.drift import DriftMonitor
from fusewise_training.architecture import Architecture
from fusewise_training.features.table import FeatureTable, Layout
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fitting.drift import usual_agreement
from fusewise_training.fusers.mean import SOFT_VOTE
from fusewise_training.members.linear import single_sensor_members

# A window's distance, its members' agreement, and their usual agreement.
USUAL, DRIFTED, STRANGE = (0.0, 1.0, 1.0), (4.0, 0.6, 1.0), (1e6, 0.0, 1.0)


def after(*stretches, hop_fraction=1.0):
    monitor = DriftMonitor(hop_fraction)
    for window, count in stretches:
        for _ in range(count):
            monitor.step(*window)
    return monitor


def test_drift_begins_where_the_score_reaches_one():
    monitor = after((USUAL, 100))
    assert monitor.score == 0
    for _ in range(200):
        monitor.step(*DRIFTED)
        assert monitor.drifting == (monitor.score >= 1)
    assert monitor.drifting


@pytest.mark.parametrize(
    "window",
    [(9.0, 0.95, 1.0), (0.0, 0.4, 1.0), (9.0, 0.6, 0.6), (float("nan"), 0.4, 1.0)],
    ids=["a harmless change", "a hard class", "members that never agreed", "no distance"],
)
def test_one_sign_alone_is_not_drift(window):
    assert after((window, 2000)).score < 0.5


def test_bursts_of_something_new_are_not_drift():
    monitor = DriftMonitor(1)
    for window in ([STRANGE] * 60 + [USUAL] * 300) * 5:
        monitor.step(*window)
        assert not monitor.drifting


def test_drift_ends_well_below_the_alarm():
    monitor = after((DRIFTED, 300), (USUAL, 80))
    assert monitor.drifting and monitor.score < 1
    assert not after((DRIFTED, 300), (USUAL, 150)).drifting


def test_overlapping_windows_do_not_count_twice():
    assert after((DRIFTED, 200), hop_fraction=0.25).score == pytest.approx(after((DRIFTED, 50)).score)


def test_under_drift_only_windows_that_members_agree_on_are_answered():
    monitor = after((DRIFTED, 300))
    assert [monitor.step(4.0, share, 1.0) for share in (0.9, 0.7, 0.3)] == [None, "drift", "drift"]


def test_without_drift_half_of_the_members_are_enough():
    monitor = DriftMonitor(1)
    assert [monitor.step(0.0, share, 1.0) for share in (0.7, 0.5, 0.3)] == [None, None, "unsure"]
    assert monitor.step(0.0, 0.3, 0.35) is None  # these members seldom agree


def test_a_member_that_knows_nothing_usually_agrees_by_chance():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    x = (rng.normal(size=(400, 2)) + np.outer(y, [8, 0])).astype(np.float32)
    folds = np.arange(400) // 100
    table = FeatureTable(Layout.plain(good=1, useless=1), ("a", "b"), x, y, folds)
    architecture = Architecture("vote", tuple(single_sensor_members(table.layout)), SOFT_VOTE)
    good, useless = usual_agreement(OutOfFoldCache(table, folds, 0, jobs=1), architecture)
    assert good > 0.98
    assert useless == pytest.approx(0.5, abs=0.1)
