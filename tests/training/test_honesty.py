"""What `train` and `evaluate` say about their own figures."""

import shutil

import pytest
from click.testing import CliRunner

from fusewise.cli import main
from fusewise.config import load_config
from fusewise_training.dataset import load_dataset
from fusewise_training.demo import simulation

QUICK = ["--features", "paper", "--architectures", "vote-sensors"]


def fusewise(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "device.toml").write_text(simulation.CONFIG.format(port="/dev/null"))
    return tmp_path / "device.toml"


def dataset(config, data, pattern=None):
    return load_dataset(load_config(config), data, "paper", pattern, faults=())


@pytest.mark.parametrize(("people", "by", "groups"), [(3, "group", 3), (1, "time", 1), (3, "file", 6)])
def test_the_split_is_a_fact_that_other_notes_do_not_change(config, tmp_path, people, by, groups):
    for person, name in [(person, name) for person in range(people) for name in ("resting", "walking")]:
        simulation.write_csv(tmp_path / f"data/p{person}/{name}.csv", simulation.simulate(name, 5, person))
    shutil.copytree(tmp_path / "data/p0", tmp_path / "data/p0-again")
    found = dataset(config, tmp_path / "data", "{label}.csv" if by == "file" else "{group}/{label}.csv")
    assert (found.split.by, found.split.optimistic, len(found.group_names)) == (by, by != "group", groups)
    assert "1,000 samples are copies" in found.caveats[0]
    assert "p0-again/resting.csv repeats p0/" in found.caveats[0]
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
    assert warning in fusewise("evaluate", config, data, "--bundle").stdout


def test_a_test_folder_keeps_only_what_training_lacks(trained, config, tmp_path):
    data = tmp_path / "data"
    simulation.write_recordings(data / "train", range(2), windows=3)
    simulation.write_recordings(data / "test", [0], windows=3)
    found = dataset(config, data)
    assert not found.tests and "only copies" in found.test_caveats[0] and len(found.group_names) == 2
    result = fusewise("evaluate", trained.config_path, data, "--bundle")
    assert result.exit_code == 2 and "test/person0.csv repeats train/person0.csv" in result.stderr

    simulation.write_recordings(data / "test", [2], windows=3)
    found = dataset(config, data)
    assert {clip.group for clip in found.tests} == {"person2"} and not found.test_caveats
