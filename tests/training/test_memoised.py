"""The model that the fault drills play their windows to twice."""

import numpy as np

from fusewise.model.graph import Graph
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise_training.report.memoised import memoised
from support.streams import push


def test_a_second_device_runs_no_graph_and_says_the_same(trained, monkeypatch):
    samples = np.float32(trained.stream()[0] * [4, 4, 4, 1, 1, 1])  # a repair writes over its readings
    plain = load_model(trained.config)
    model = memoised(plain)
    first = push(Pipeline(trained.config, model), samples)
    assert first == push(Pipeline(trained.config, plain), samples)
    monkeypatch.delattr(Graph, "__call__")
    assert push(Pipeline(trained.config, model), samples) == first
