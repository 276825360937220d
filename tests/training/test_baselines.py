"""Training and evaluation see the gas baselines that the device has on the same file."""

import numpy as np
import pytest

from fusewise.ingest.frontend import FrontEnd
from fusewise.recordings.cutting import cut
from fusewise.recordings.reading import read_recordings, stream
from fusewise_training.data.clips import cut_clips
from support.boards import csv_text, joined, make_config, noise

GAS = [{"name": name, "kind": "gas", "channels": [name]} for name in ("ax", "ay")]
RISES = {"": (0, 0), "air": (0, 0), "coffee": (200, 10), "tea": (40, 60)}


def session(path, spells, gap_at=None):
    """One file at 1 Hz, from `(label, seconds)` pairs. The sensors creep, and lag behind the label."""
    labels = [label for label, seconds in spells for _ in range(seconds)]
    level, rows = np.zeros(2), []
    for second, (label, jitter) in enumerate(zip(labels, noise(len(labels), 2) / 3, strict=True)):
        level += 0.3 * (RISES[label] - level)
        time = second + 100 * (second >= (gap_at or np.inf))
        rows.append([time, *([300, 80] + level + jitter + second / 200).round(2), label])
    path.write_text(csv_text(rows, ["time_s", "ax", "ay", "label"]))
    return path


def on_device(config, path):
    front_end = FrontEnd(config)
    return joined([each for block in stream(config, path) for each in front_end.push(block)])


def assert_among(windows, live):
    rows = live.times.searchsorted(windows.times - 0.01)
    np.testing.assert_array_equal(windows.values, live.values[rows])
    np.testing.assert_array_equal(windows.baseline, live.baseline[rows])


@pytest.mark.parametrize("gap_at", [None, 420])
def test_sliding_windows_have_the_devices_baselines(tmp_path, gap_at):
    config = make_config(rate_hz=1, sensors=GAS, window={"length_s": 60, "hop_s": 20})
    spells = [("", 120), ("coffee", 180), ("air", 120), ("tea", 180), ("", 60), ("coffee", 120)]
    path = session(tmp_path / "day.csv", spells, gap_at)
    live, recordings = on_device(config, path), read_recordings(config, path)
    trained = joined([clip.windows for clip in cut_clips(config, recordings, overlap=3)])
    assert len(trained.times) == 22 and trained.baseline[:, 0].max() < 330
    assert_among(trained, live)
    assert_among(joined(cut(config, recordings[-1])), live)


@pytest.mark.parametrize("trigger", ["onset", "exposure"])
@pytest.mark.parametrize("rest", ["", "air"])
def test_exposures_are_the_devices_and_take_the_label_of_their_rise(tmp_path, trigger, rest):
    config = make_config(rate_hz=1, sensors=GAS, window={"length_s": 60, "trigger": trigger})
    spells = [(rest, 100), ("coffee", 80), (rest, 100), ("tea", 80), (rest, 100), ("coffee", 15), (rest, 100)]
    path = session(tmp_path / "day.csv", spells)
    front_end = FrontEnd(config)
    live = [
        each for block in stream(config, path) for each in front_end.push(block) if hasattr(each, "values")
    ]
    every = cut_clips(config, read_recordings(config, path))
    rows = [tuple(row) for clip in every for window in clip.windows.values for row in window.T.tolist()]
    clips = [clip for clip in every if clip.label != "air"]
    assert len(set(rows)) > len(rows) - 5 and (len(every) > len(clips)) == bool(rest)  # no rows are shared
    assert [clip.label for clip in clips] == ["coffee", "tea", "coffee"]
    for clip, window in zip(clips, live, strict=True):
        np.testing.assert_array_equal(clip.windows.values, window.values)
        np.testing.assert_array_equal(clip.windows.baseline, window.baseline)
