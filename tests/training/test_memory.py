"""Work is bounded by the number of values, however long the windows are."""

import numpy as np
import pytest

from fusewise.config import load_config
from fusewise.model.graph import Graph
from fusewise.recordings.cutting import cut_all
from fusewise.recordings.reading import Recording
from fusewise_training.data.batching import BATCH_VALUES, batches
from fusewise_training.data.clips import training_clips
from fusewise_training.demo import simulation
from fusewise_training.features.extraction import feature_graph
from fusewise_training.train import train
from support.boards import joined, make_config, noise
from support.settings import override

FAST = make_config(rate_hz=8000, window={"length_s": 8, "hop_s": 0.5})


def long_recording(label):
    return Recording(label, label, label, "file", False, np.float32(noise(10 * FAST.window_samples)))


def test_long_windows_are_cut_overlapped_and_batched_within_a_budget(monkeypatch):
    recordings = [long_recording("a"), long_recording("b")]
    sizes = [len(windows.times) for _, cuts in cut_all(FAST, recordings[:1]) for windows in cuts]
    assert sum(sizes) == 145 and max(sizes) <= 10
    override(monkeypatch, "windows", max_values=2**24)
    clips, overlap = training_clips(FAST, recordings)
    assert overlap == 2 and len(clips) == 2
    assert max(windows.values.size for windows in batches(clips)) <= BATCH_VALUES
    np.testing.assert_array_equal(joined(batches(clips)).times, joined([c.windows for c in clips]).times)


def test_filter_banks_give_the_same_features_one_at_a_time(monkeypatch):
    values = np.float32(noise(12, 100)).reshape(2, 6, 100)
    together, _ = feature_graph(FAST.signal, (0, 0), np.ones(6), 100, False, 0)
    monkeypatch.setattr("fusewise_training.features.convolutions.AT_ONCE", 0)
    apart, _ = feature_graph(FAST.signal, (0, 0), np.ones(6), 100, False, 0)
    assert apart != together
    assert Graph(apart)(values, values[..., 0]) == pytest.approx(Graph(together)(values, values[..., 0]))


def test_export_self_test_and_report_filter_one_long_window_at_a_time(trained, tmp_path, monkeypatch):
    counts, call = set(), Graph.__call__

    def counting(graph, *inputs):
        if graph.outputs == ["features"]:
            counts.add(len(inputs[0]))
        return call(graph, *inputs)

    monkeypatch.setattr(Graph, "__call__", counting)
    monkeypatch.setattr(
        "fusewise.model.model.CACHE_BUDGET", simulation.WINDOW
    )  # these windows now count as long
    data = simulation.write_recordings(tmp_path / "data", range(2), windows=3)
    config = load_config(trained.copy(tmp_path))
    train(config, data, features="paper", architectures=["vote-sensors"], faults=["noisy"])
    assert counts == {1}
