"""The scores of `state` that `train` and `evaluate` give, and which rows they are taken from."""

import json
import re

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from fusewise.cli import main
from fusewise.config import load_config
from fusewise.config.decisions import StateSettings
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise.recordings.reading import read_recordings
from fusewise_training.demo import simulation
from fusewise_training.evaluation.state import extent
from fusewise_training.evaluation.trial import evaluate_bundle
from fusewise_training.features.training_set import load_training_set
from fusewise_training.fitting import held_out, state
from fusewise_training.fitting.state import score_state
from fusewise_training.train import train
from support.boards import AXES, csv_text, make_config, noise

QUICK = ["--features", "paper", "--architectures", "vote-sensors"]


def fusewise(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).stdout


def doing(activity, windows, person=100, label=None):
    label = activity if label is None else label
    return [[*row, label, f"p{person}"] for row in simulation.simulate(activity, windows, person).tolist()]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(csv_text(rows, [*AXES, "label", "group"]))
    return path


def rows_of(values):
    """Simulated rows are noisy, so each is known by its values."""
    return {row.tobytes() for row in values.transpose(0, 2, 1).reshape(-1, len(AXES))}


@pytest.fixture
def config(tmp_path):
    (tmp_path / "device.toml").write_text(simulation.CONFIG.format(port="/dev/null"))
    return tmp_path / "device.toml"


@pytest.fixture
def decided(monkeypatch):
    """The windows that any pipeline has decided on."""
    seen, decide = [], Pipeline.decide
    monkeypatch.setattr(Pipeline, "decide", lambda self, cut: seen.append(cut.values) or decide(self, cut))
    return seen


def scores(trained, path, rows):
    """With no filter, so that the state is each window's label."""
    config = replace(trained.config, state=StateSettings(hold_s=0))
    return score_state(config, load_model(config), read_recordings(config, write(path, rows)))


def test_each_figure_on_a_file_with_known_mistakes(trained, tmp_path):
    rows = [
        *doing("running", 1, label="walking"),  # a false change, at the very first decision
        *doing("walking", 4),
        *doing("cycling", 3, label=""),  # played, and not judged
        *doing("resting", 2, label="stairs"),  # missed, and another false change
        *doing("running", 5),
    ]
    found = scores(trained, tmp_path / "a.csv", rows)
    assert (found.accuracy, found.wrong, found.unknown) == (9 / 12, 3 / 12, 0)
    assert (found.activities, found.missed, found.delay_s, found.false_changes) == (3, 1, 3, 2)
    assert extent(found) == "0.4 labelled minutes, from p100"


def test_an_activity_between_two_decisions_is_missed_and_the_background_is_none(trained, tmp_path):
    rows = doing("walking", 8)
    for row in rows[210:250]:
        row[6] = "running"
    for row in rows[600:]:
        row[6] = "unknown"
    found = scores(trained, tmp_path / "a.csv", rows)
    assert (found.activities, found.missed) == (3, 1)


def test_files_too_short_for_the_state_to_settle_are_not_scored(trained, tmp_path):
    write(tmp_path / "data/a.csv", doing("walking", 2))
    trial = evaluate_bundle(trained.config, tmp_path / "data")
    assert trial.state is None and "not scored" in trial.caveats[-1]
    write(tmp_path / "data/b.csv", doing("running", 10))
    assert extent(evaluate_bundle(trained.config, tmp_path / "data").state).startswith("0.3 of 0.4 labelled")


def test_long_recordings_are_played_in_excerpts_from_end_to_end(trained, tmp_path, monkeypatch, decided):
    monkeypatch.setattr(state, "MAX_DECISIONS", 60)
    found = scores(trained, tmp_path / "a.csv", [r for p in range(5) for r in doing("walking", 40, p)])
    assert sum(map(len, decided)) == 60 and len(found.groups) == found.stretches == 5
    assert extent(found).startswith("2.0 of 6.7 labelled minutes")


def several_groups_in_a_file(folder):
    rows = [row for p in range(3) for name in ("walking", "resting") for row in doing(name, 6, p)]
    write(folder / "all.csv", rows)


def split_in_time(folder):
    write(folder / "one.csv", doing("walking", 24, 0) + doing("resting", 3, 0, "") + doing("resting", 23, 0))
    write(folder / "two.csv", doing("walking", 21, 0))


def one_class_split_in_time(folder):
    for person in range(3):
        rows = doing("walking", 6, person) + doing("resting", 6, person)
        write(folder / f"{person}.csv", rows + doing("running", 15, person) * (person == 1))


def with_copies(folder):
    """Each later file has a piece of the first in its middle."""
    copied = doing("running", 6, 0)
    write(folder / "0.csv", doing("walking", 6, 0) + copied + doing("resting", 6, 0))
    for person in (1, 2):
        copy = [[*row[:-1], f"p{person}"] for row in copied[:450]]
        rows = doing("walking", 6, person) + copy + doing("resting", 6, person) + doing("running", 7, person)
        write(folder / f"{person}.csv", rows)


@pytest.mark.parametrize(
    "layout", [several_groups_in_a_file, split_in_time, one_class_split_in_time, with_copies]
)
def test_no_row_that_is_played_was_trained_on(trained, config, tmp_path, decided, layout):
    layout(tmp_path / "data")
    config, model = load_config(config), load_model(trained.config)
    found = load_training_set(config, tmp_path / "data", "paper", faults=())
    windows = np.concatenate([clip.windows.values for clip in found.clips])
    for fold in np.unique(found.folds):
        decided.clear()
        assert score_state(config, model, held_out.recordings_of(found, fold), found.as_read)
        played, own = rows_of(np.concatenate(decided)), rows_of(windows[found.folds == fold])
        assert not played & rows_of(windows[found.folds != fold])
        assert len(played & own) > 0.6 * len(own)


def test_a_gas_baseline_is_followed_through_rows_that_are_not_played(tmp_path, monkeypatch):
    sensors = [{"name": name, "kind": "gas", "channels": [name]} for name in ("ax", "ay")]
    config = make_config(rate_hz=1, sensors=sensors, window={"length_s": 8})
    config = replace(config, bundle=tmp_path / "gas.fusewise")
    levels = {"air": (300, 80), "coffee": (500, 90)}
    labels = np.repeat(list(levels), 200)
    rows = [[*(levels[name] + jitter), name] for name, jitter in zip(labels, noise(400, 2), strict=True)]
    (tmp_path / "day.csv").write_text(csv_text(rows, ["ax", "ay", "label"]))
    train(config, tmp_path / "day.csv", architectures=["vote-sensors"], faults=(), report=False)
    baselines, both = [], read_recordings(config, tmp_path / "day.csv")
    monkeypatch.setattr(Pipeline, "decide", lambda _, cut: baselines.append(cut.baseline[0, 0]) or [])
    score_state(config, load_model(config), both[1:], both)
    assert baselines[0] == pytest.approx(300, rel=0.05)


def test_a_test_folder_is_played_without_its_copies(trained, tmp_path, decided):
    old = doing("running", 6, 0)
    write(tmp_path / "train/a.csv", old)
    write(tmp_path / "test/b.csv", doing("walking", 6) + old + doing("resting", 6))
    found = evaluate_bundle(trained.config, tmp_path).state
    assert (found.stretches, found.activities) == (2, 2)
    assert not rows_of(np.concatenate(decided)) & {np.float32(row[:6]).tobytes() for row in old}


def test_train_and_evaluate_give_the_same_figures_from_one_fold_bundle(config, tmp_path, monkeypatch):
    data, made, make = tmp_path / "data", [], held_out.make_bundle
    monkeypatch.setattr(held_out, "make_bundle", lambda *given: made.append(1) or make(*given))
    simulation.write_recordings(data / "train", range(2), windows=4)
    simulation.write_recordings(data / "test", [2], windows=4)
    train(load_config(config), data, features="paper", architectures=["vote-sensors"], report=False)
    assert not made

    printed, page = fusewise("train", config, data, *QUICK), (tmp_path / "demo.report.html").read_text()
    assert len(made) == 1
    fold, test = re.findall(r"State on .*: correct (\S+) .*\n.* of 5.*\n  Scored: (.*)", printed)
    assert fold[1].endswith(("person0", "person1")) and test[1].endswith("person2")
    for accuracy, scored in (fold, test):
        assert re.search(rf"correct {accuracy} of the time .*\n.*\n\s*<small>{scored}<", page)

    assert f"correct {test[0]} " in fusewise("evaluate", config, data, "--bundle")
    assert f"with vote-sensors: correct {fold[0]} " in fusewise("evaluate", config, data, *QUICK)
    assert json.loads(fusewise("evaluate", config, data, *QUICK, "--no-state", "--json"))["state"] is None


def test_a_triggered_window_has_no_state_score(trained):
    config = trained.config
    triggered = replace(config, window=replace(config.window, trigger="burst", hop_s=None))
    recordings = read_recordings(config, trained.recordings / "person0.csv")
    assert score_state(config, load_model(config), recordings)
    assert score_state(triggered, load_model(config), recordings) is None
