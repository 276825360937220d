"""The fault drills of the report."""

import numpy as np
import pytest

from fusewise.base.samples import Windows
from fusewise.windows.windower import fill
from fusewise_training.data.clips import Clip
from fusewise_training.report.architectures import fate
from fusewise_training.report.drills import Drills, sample
from fusewise_training.report.faults import fault_table, signs


@pytest.fixture(scope="module")
def drills(trained, training):
    """With `trained` first, other workers wait for this training and do not repeat it."""
    fold = training.held_out
    return Drills(training.parts.training_set, fold.model, fold.clips)


def test_windows_come_from_all_through_each_recording():
    windows = Windows(np.zeros((10, 1, 1)), np.ones((10, 1)), np.zeros((10, 1)), np.arange(10.0))
    chosen = sample([Clip(str(n), "p", windows) for n in range(100)], 100)
    assert len({clip.label for clip in chosen}) == 100
    assert {clip.windows.times[0] for clip in chosen} == set(range(10))


def test_a_wrong_scale_keeps_one_gain_for_an_episode(drills):
    clips, rng = drills.sample[::5], np.random.default_rng(0)
    before, first, second = (
        np.concatenate([clip.windows.values for clip in each])
        for each in (clips, *(drills.damaged(clips, 0, "wrong_scale", rng) for _ in range(2)))
    )
    gains = [np.abs(each[:, :3]).sum((1, 2)) / np.abs(before[:, :3]).sum((1, 2)) for each in (first, second)]
    assert np.allclose(gains[0], gains[0][0], rtol=1e-4) and not np.isclose(gains[0][0], gains[1][0])
    assert np.array_equal(first[:, 3:], before[:, 3:])


def test_an_unplugged_sensor_is_left_out(drills):
    drill = drills.run(1, "unplugged")
    assert all(each.architecture.endswith("without-gyro") for each in drill.adaptive)
    assert {each.architecture for each in drill.fixed} == {drills.model.default.name}


def test_the_table_sets_faults_beside_healthy_sensors(drills, monkeypatch):
    monkeypatch.setattr(drills, "faults", drills.faults[:2])
    table = fault_table(drills)
    assert table.columns == ["healthy", "unplugged", "frozen"]
    assert table.rows["acc"][0] == table.rows["gyro"][0] and table.rows["acc"][0].sign == 0
    assert table.verdict.startswith("Swapping helps")


def test_only_differences_beyond_noise_are_marked():
    rows, rng = np.arange(120), np.random.default_rng(0)
    episodes = rows // 10
    noise = [rng.choice([-1, 0, 1], 120, p=[0.1, 0.8, 0.1]) for _ in range(28)]
    one_window, one_episode, throughout = -1 * (rows == 0), -1 * (episodes == 0), -1 * (rows % 3 == 0)
    found = signs([*noise, one_window, one_episode, throughout, -throughout], episodes)
    assert found == [0] * 30 + [-1, 1]


def test_a_better_architecture_that_was_left_out_says_why(training, monkeypatch):
    parts = training.parts
    other, rows = parts.architectures[0].about_the_present(), np.arange(len(parts.cache.table.y))
    for wrong, said in [(0, "no more accurate"), (1, "may not last"), (len(rows) // 2, "memory")]:
        monkeypatch.setattr(parts.cache, "correct", lambda each, n=wrong: rows >= n * (each != other))
        assert fate(parts, other).startswith("Left out") and said in fate(parts, other)


def test_an_unplugged_sensor_reads_as_on_a_device(drills):
    windows = drills.damaged(drills.sample[:3], 0, "unplugged", np.random.default_rng(0))[-1].windows
    expected = drills.sample[2].windows.values.copy()
    expected[:, :3] = np.nan
    assert np.array_equal(fill(expected, windows.baseline, np.array([3, 3])), windows.present)
    assert np.array_equal(windows.values, expected)
