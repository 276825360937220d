"""The filter that turns decisions into `state`, and the scores of that."""

import numpy as np
import pytest
from msgspec.structs import replace

from fusewise.adaptation.filtering import StateFilter
from fusewise.config import load_config
from fusewise.config.decisions import StateSettings
from fusewise.messages import State
from fusewise.model.bundle import pack, unpack
from fusewise.model.loading import load_model
from fusewise.recordings.reading import read_recordings
from fusewise_training.data.dwell import mean_dwell_s
from fusewise_training.demo import simulation
from fusewise_training.evaluation.trial import evaluate_bundle
from fusewise_training.train import train
from support.boards import AXES, csv_text, make_config, noise
from support.streams import only, run

WINDOWS = {"a": [1, 0, 0], "b": [0, 1, 0], "c": [0, 0, 1], "~": [0.4, 0.3, 0.3], "?": [1, 0, 0]}


def states(text, dwell_s=None, hop_s=1):
    """One letter for each window of a second: a class, ~ for a doubtful a, or ? for a novel window."""
    own = StateFilter("abc", dwell_s, hop_s, 1, 0.5)
    return "".join(own.step(WINDOWS[w], "novel" if w == "?" else None)[0][0] for w in text)


@pytest.mark.parametrize("blip", "b~?")
def test_one_window_changes_nothing_where_classes_last(blip):
    assert states(f"aaaa{blip}aaabbb") == "uaaaaaaaabb"


def test_where_classes_are_brief_the_state_follows_at_once():
    assert states("aabcca", dwell_s=2) == "aabcca"


def test_overlapping_windows_are_not_independent_evidence():
    assert states("a" * 20 + "bbbb" + "a" * 4 + "b" * 10, hop_s=0.1)[19:] == "a" * 14 + "b" * 5


@pytest.mark.parametrize("doubt", "~?")
def test_doubt_that_lasts_is_unknown_and_never_adds_up_to_certainty(doubt):
    assert states("aaaa" + doubt * 40).endswith("u" * 30)


def test_the_end_of_a_file_is_no_change_of_class(tmp_path):
    config = make_config()
    for index in range(12):
        (tmp_path / f"{'ab'[index % 2]}.{index}.csv").write_text(csv_text(noise(100)))
    assert mean_dwell_s(config, read_recordings(config, tmp_path)) is None
    rows = [[*row, "ab"[n // 150 % 2]] for n, row in enumerate(noise(1650))]
    (tmp_path / "long.csv").write_text(csv_text(rows, [*AXES, "label"]))
    assert mean_dwell_s(config, read_recordings(config, tmp_path / "long.csv")) == pytest.approx(3.3)


def brief_activities(folder, person, rounds):
    """Three windows of each activity, in turn."""
    folder.mkdir(exist_ok=True)
    parts = {
        name: np.split(simulation.simulate(name, 3 * rounds, person), rounds)
        for name in simulation.ACTIVITIES
    }
    rows = [[*row, name, person] for n in range(rounds) for name in parts for row in parts[name][n].tolist()]
    (folder / f"{person}.csv").write_text(csv_text(rows, [*AXES, "label", "group"]))
    return folder


def test_stickiness_learnt_from_brief_activities_beats_a_hold(briefly, tmp_path):
    (tmp_path / "device.toml").write_text(simulation.CONFIG.format(port="-"))
    config = load_config(tmp_path / "device.toml")
    for person in range(4):
        brief_activities(tmp_path / "old", person, 4)
    train(config, tmp_path / "old", architectures=["blend"], faults=["noisy"], report=False)
    assert load_model(config).manifest.dwell_s == pytest.approx(6, rel=0.1)
    new = brief_activities(tmp_path / "new", 100, 2)
    learnt = evaluate_bundle(config, new).state
    held = evaluate_bundle(replace(config, state=StateSettings(hold_s=4)), new).state
    assert (learnt.accuracy, learnt.delay_s, learnt.missed, learnt.activities) == (1, 2, 0, 10)
    assert (held.accuracy, held.delay_s) == (pytest.approx(2 / 3), 4)
    assert (held.wrong, held.unknown, held.false_changes) == (pytest.approx(9 / 30), pytest.approx(1 / 30), 0)


def test_a_class_with_a_hold_of_its_own_is_not_filtered(trained, tmp_path):
    config = load_config(trained.copy(tmp_path))
    manifest, graphs = unpack(config.bundle.read_bytes())
    config.bundle.write_bytes(pack(replace(manifest, dwell_s=None), graphs))
    samples = np.vstack(
        [
            simulation.simulate(name, count, 100)
            for name, count in [("walking", 6), ("running", 1), ("walking", 4)]
        ]
    )
    for holds, expected in (({}, ["walking"]), ({"running": 0}, ["walking", "running", "walking"])):
        messages = run(replace(config, state=StateSettings(class_hold_s=holds)), samples)
        assert [one.state for one in only(State, messages) if one.state != "unknown"] == expected


def test_with_windows_of_a_minute_a_fairly_sure_change_shows_within_one():
    own = StateFilter("abc", None, 15, 60, 0.5)
    said = [own.step(row, None)[0] for row in [[0.8, 0.1, 0.1]] * 40 + [[0.1, 0.8, 0.1]] * 3]
    assert said[39] == "a" and said[-1] == "b"
