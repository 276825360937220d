"""What each view of a sensor array survives, and the ageing that its members train on."""

import numpy as np
import pytest

from fusewise.base.samples import Windows
from fusewise.config import parse_config
from fusewise.model.graph import Graph
from fusewise_training.data.augmentation import AUGMENTED, alter
from fusewise_training.export.graphs import build
from fusewise_training.features.arrays import _ranks
from fusewise_training.features.extraction import feature_graph

SENSORS, WIDTH = 4, 3


def config_of(kind, folder):
    text = 'name = "nose"\nbundle = "nose.fusewise"\nrate_hz = 1\n'
    text += '[[sources]]\nurl = "-"\n[window]\nlength_s = 8\n'
    for index in range(SENSORS):
        channels = [f"s{index}_{channel}" for channel in range(WIDTH)]
        text += f'[[sensors]]\nname = "s{index}"\nkind = "{kind}"\nchannels = {channels}\n'
    return parse_config(text, folder)


@pytest.fixture
def values():
    return np.random.default_rng(0).uniform(1, 5, (20, SENSORS * WIDTH, 1)).repeat(8, 2).astype(np.float32)


@pytest.fixture
def view(tmp_path):
    signal = config_of("features", tmp_path).signal
    onnx, layout = feature_graph(signal, range(SENSORS), np.ones(SENSORS * WIDTH), 8, False, 0)
    return lambda family, values: Graph(onnx)(values, values[..., 0].copy())[:, layout.view(family)]


def test_shapes_survive_a_gain_for_each_sensor(view, values):
    aged = values * np.repeat(np.float32([0.5, 1, 2, 3]), WIDTH)[:, None]
    np.testing.assert_allclose(view("shape", aged), view("shape", values), atol=0.01)


def test_ranks_survive_a_monotonic_change_of_all_sensors(view, values):
    change = np.abs(view("rank", values**2 + 1) - view("rank", values))
    assert change.max() < 0.125 and np.median(change) == 0  # near ties are soft; a swap would be 0.5
    assert view("rank", values).any()
    assert not view("rank", np.ones_like(values)).any()


def test_ageing_scales_a_gas_sensors_baseline_with_its_readings(tmp_path, values):
    windows = Windows(values, np.ones((20, SENSORS), np.float32), values[..., 0] / 2, np.arange(20))
    spread, rng = np.ones(SENSORS * WIDTH), np.random.default_rng(0)
    aged = alter(config_of("gas", tmp_path), spread, range(SENSORS), windows, AUGMENTED, rng)
    assert not np.allclose(aged.values, values)
    np.testing.assert_allclose(aged.baseline, aged.values[..., 0] / 2, rtol=1e-5)


def test_rounding_does_not_reorder_ranks():
    ranks = Graph(build(_ranks, "ranks", values=("N", 4, 1)))
    tied = np.float32([[[100], [100], [0], [0]]])
    assert ranks(tied + np.float32([[1e-5], [0], [0], [1e-7]])) == pytest.approx(ranks(tied), abs=1e-3)
