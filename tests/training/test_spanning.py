"""Windows that span a change of class, and members about the present."""

import numpy as np
import pytest
from msgspec.structs import replace

from fusewise.config import parse_config
from fusewise.model.loading import load_model
from fusewise.model.model import Model
from fusewise.recordings.reading import read_recordings
from fusewise_training.data.spanning import can_span, spanning_clips
from fusewise_training.fitting.state import score_state
from fusewise_training.train import train

CONFIG = """
name = "gauge"
bundle = "gauge.fusewise"
rate_hz = 10
[[sources]]
url = "-"
[[sensors]]
name = "x"
kind = "generic"
channels = ["x"]
[window]
length_s = 2
hop_s = 0.2
"""


def write(path, values, labels, groups):
    rows = (
        f"{value:g},{label},{group}\n" for value, label, group in zip(values, labels, groups, strict=True)
    )
    path.write_text("x,label,group\n" + "".join(rows))
    return path


@pytest.mark.parametrize("seed", range(12))
def test_each_window_has_its_middles_class_and_keeps_to_its_group(tmp_path, seed):
    rng, config = np.random.default_rng(seed), parse_config(CONFIG, tmp_path)
    lengths = rng.integers(3, 60, 40)
    labels = rng.choice(["a", "b", "c", ""], 40).repeat(lengths)
    groups = np.sort(rng.choice(["p", "q", "r"], 40)).repeat(lengths)
    read = read_recordings(config, write(tmp_path / "all.csv", np.arange(len(labels)) * 0.5, labels, groups))
    kept = [one for one in read if rng.random() < 0.85]  # the others stand for copies
    barred = np.zeros(len(labels), bool)
    for one in set(read) - set(kept):
        barred[one.place[1] : one.place[1] + len(one.values)] = True
    spanning, owners = 0, {}
    for clip in spanning_clips(config, kept, read, overlap=int(rng.integers(1, 6))):
        for rows in np.rint(clip.windows.values[:, 0] * 2).astype(int):
            assert labels[rows[10]] in (clip.label, "") and np.mean(labels[rows] == clip.label) > 0
            assert (clip.now or clip.label) == (labels[rows[-1]] or clip.label)
            assert set(groups[rows][labels[rows] != ""]) == {clip.group} and not barred[rows].any()
            assert {owners.setdefault(row, clip.group) for row in rows} == {clip.group}
            spanning += len(set(labels[rows])) > 1
    assert spanning > 5


def test_no_window_spans_where_a_class_is_split_in_time(tmp_path):
    config, labels = parse_config(CONFIG, tmp_path), np.repeat(list("abab"), 50)
    for groups, expected in (("ppqq", True), ("pqqq", False)):
        path = write(tmp_path / "all.csv", np.sin(np.arange(200)), labels, np.repeat(list(groups), 50))
        assert can_span(config, read_recordings(config, path)) == expected


def test_members_about_the_present_follow_brief_activities(tmp_path):
    def brief(path, seed, groups):
        rng = np.random.default_rng(seed)
        classes = (rng.integers(1, 3, 90).cumsum() % 3).repeat(rng.integers(20, 45, 90))
        values = classes + rng.normal(0, 0.2, len(classes))
        return write(path, values, classes, np.arange(len(classes)) * groups // len(classes))

    config = parse_config(CONFIG, tmp_path)
    train(config, brief(tmp_path / "old.csv", 0, 3), report=False, architectures=["blend"], faults=[])
    model, new = load_model(config), read_recordings(config, brief(tmp_path / "new.csv", 1, 1))
    about_the_middle = Model(replace(model.manifest, present=None), model.graphs, model.digest)
    assert score_state(config, model, new, new).accuracy > 0.85
    assert score_state(config, about_the_middle, new, new).accuracy < 0.75
