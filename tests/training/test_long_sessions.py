"""One long file with many changes of class."""

import numpy as np

from fusewise.recordings.reading import read_recordings
from fusewise.windows.baseline import Baseline
from fusewise_training.data.spanning import spanning_clips
from support.boards import csv_text, make_config


def test_the_work_on_gas_baselines_grows_only_with_the_length_of_the_file(tmp_path, monkeypatch):
    sensors = [{"name": "gas", "kind": "gas", "channels": ["mq2"]}]
    config = make_config({"columns": ["mq2"]}, sensors=sensors, rate_hz=10, window={"length_s": 2})
    updates, update = [], Baseline.update
    monkeypatch.setattr(Baseline, "update", lambda *args: updates.append(1) or update(*args))

    def work(changes):
        labels = np.resize(["air", "tea"], changes).repeat(50)
        rows = zip(np.random.default_rng(0).normal(100, 1, len(labels)), labels, strict=True)
        (path := tmp_path / f"{changes}.csv").write_text(csv_text(rows, ["mq2", "label"]))
        recordings = read_recordings(config, path)
        updates.clear()
        spanning_clips(config, recordings, recordings, overlap=1)
        return len(updates)

    assert work(40) < 5 * work(10)
