"""What `train` and `evaluate` say about their own figures."""

import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from fusewise.cli import main
from fusewise.config import load_config
from fusewise_training.demo import simulation
from fusewise_training.features.training_set import load_training_set
from fusewise_training.fitting.chance import at_chance
from support.boards import noise

QUICK = ["--features", "paper", "--architectures", "vote-sensors"]


def fusewise(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "device.toml").write_text(simulation.CONFIG.format(port="/dev/null"))
    return tmp_path / "device.toml"


def training_set(config, data, pattern=None):
    return load_training_set(load_config(config), data, "paper", pattern, faults=())


@pytest.mark.parametrize(("people", "by", "groups"), [(3, "group", 3), (1, "time", 1), (3, "file", 6)])
def test_the_split_is_a_fact_that_other_notes_do_not_change(config, tmp_path, people, by, groups):
    for person, name in [(person, name) for person in range(people) for name in ("resting", "walking")]:
        simulation.write_csv(tmp_path / f"data/p{person}/{name}.csv", simulation.simulate(name, 5, person))
    shutil.copytree(tmp_path / "data/p0", tmp_path / "data/p0-again")
    found = training_set(config, tmp_path / "data", "{label}.csv" if by == "file" else "{group}/{label}.csv")
    assert (found.split.by, found.split.optimistic, len(found.group_names)) == (by, by != "group", groups)
    assert "1,000 samples are copies" in found.caveats[0]
    assert "p0-again/resting.csv duplicates p0/" in found.caveats[0]
    assert len(found.caveats) == 1 + found.split.optimistic


def test_a_lone_test_folder_is_not_trained_on(config, tmp_path):
    simulation.write_recordings(tmp_path / "data/test", range(2), windows=5)
    for command in ("train", "evaluate"):
        result = fusewise(command, config, tmp_path / "data")
        assert result.exit_code == 2 and "holds only test recordings" in result.stderr


def test_people_on_both_sides_are_named_beside_the_test_figure(config, tmp_path):
    data = tmp_path / "data"
    simulation.write_recordings(data / "train", range(2), windows=3)
    simulation.write_recordings(data / "test", [1, 2], windows=2)
    warning = "The test figure is optimistic: the training and test folders both hold person1."
    printed = fusewise("train", config, data, *QUICK).stdout
    assert printed.partition("Accuracy on the test folders")[2].splitlines()[1].startswith(warning)
    assert warning in (tmp_path / "demo.report.html").read_text().partition("<h2>")[0]
    printed = fusewise("evaluate", config, data, "--bundle").stdout
    assert warning in printed and "cannot be trusted: the test folders may hold" in printed


def test_a_test_folder_keeps_only_what_training_lacks(trained, config, tmp_path):
    data = tmp_path / "data"
    simulation.write_recordings(data / "train", range(2), windows=3)
    simulation.write_recordings(data / "test", [0], windows=3)
    found = training_set(config, data)
    assert not found.tests and "only copies" in found.test_caveats[0] and len(found.group_names) == 2
    result = fusewise("evaluate", trained.config_path, data, "--bundle")
    assert result.exit_code == 2 and "test/person0.csv duplicates train/person0.csv" in result.stderr

    simulation.write_recordings(data / "test", [2], windows=3)
    found = training_set(config, data)
    assert {clip.group for clip in found.tests} == {"person2"} and not found.test_caveats


def test_a_model_at_chance_says_so_and_replaces_a_bundle_only_by_force(trained, briefly, config, tmp_path):
    for take in range(4):
        simulation.write_csv(tmp_path / f"data/{'ab'[take % 2]}.{take}.csv", noise(800, seed=take))
    command, bundle = ["train", config, tmp_path / "data", *QUICK], tmp_path / "demo.fusewise"
    first = fusewise(*command)
    assert first.exit_code == 0 and "The new model is at chance level" in first.stdout
    new, report = bundle.read_bytes(), tmp_path / "demo.report.html"
    assert "at chance level" in report.read_text()

    bundle.write_bytes(good := trained.bundle.read_bytes())
    report.write_text("old")
    refused = fusewise(*command)
    assert refused.exit_code == 2 and "is kept" in refused.stderr and "--force" in refused.stderr
    assert (bundle.read_bytes(), report.read_text()) == (good, "old")
    assert "at chance level" in fusewise(*command, "--force").stdout and bundle.read_bytes() == new


@pytest.mark.parametrize(
    ("sizes", "recalls", "chance"),
    [
        ([1900, 100], [1, 0], True),  # 95% right, by always naming the common class
        ([1900, 100], [0.8, 0.8], False),
        ([20, 20], [0.65, 0.65], True),
        ([5, 5], [1, 1], False),
        ([100] * 20, [0.2] * 20, False),
    ],
)
def test_chance_allows_for_the_number_and_balance_of_windows(sizes, recalls, chance):
    y = np.repeat(range(len(sizes)), sizes)
    right = np.concatenate([np.arange(size) < size * own for size, own in zip(sizes, recalls, strict=True)])
    assert at_chance(right, y, np.arange(len(y)) % 5, overlap=1) == chance


def test_a_few_lucky_recordings_are_chance_however_long_they_are():
    y, groups = np.repeat([0, 1], 3000), np.arange(6000) // 1000
    assert at_chance(groups % 3 > 0, y, groups, overlap=1)
