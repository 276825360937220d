"""New activities, new conditions and drift: which answers reach `state`, and who is blamed."""

import numpy as np
import pytest

from fusewise.adaptation.doubt import Doubt
from fusewise.config import load_config, parse_config
from fusewise.messages import Decision, Drift, DriftEnded, Health, SensorFault, State
from fusewise.model.model import Typicality
from fusewise_training.demo import simulation
from fusewise_training.train import train
from support.streams import GYRO, only, run

USUAL = Typicality(distance=0.0, strange=False, agreement=1.0, usual_agreement=1.0)
ODD = USUAL._replace(distance=0.5)


def last_reason(*stretches):
    """Each stretch is a label, whether it is novel, its typicality, and a number of windows."""
    doubt = Doubt(1)
    return [doubt.step(*window) for *window, count in stretches for _ in range(count)][-1]


def test_a_lasting_new_activity_stays_novel():
    assert last_reason((0, False, USUAL, 30), (1, True, ODD, 500)) == "novel"


def test_one_odd_window_passes():
    assert last_reason((0, False, USUAL, 30), (1, True, ODD, 1)) is None


def test_a_device_that_was_never_at_home_answers_while_members_agree():
    assert last_reason((1, True, ODD, 50)) is None
    assert last_reason((1, True, ODD._replace(agreement=0.6), 5)) == "novel"
    assert last_reason((1, True, ODD._replace(strange=True), 5)) == "novel"


def test_a_class_that_was_going_on_outlives_a_nudge():
    assert last_reason((0, False, USUAL, 30), (0, True, ODD, 50)) is None
    assert last_reason((1, False, USUAL, 30), (0, False, USUAL, 3), (0, True, ODD, 50)) == "novel"


def test_rest_after_training_on_movement_alone_is_novel_and_blames_nobody(tmp_path):
    (tmp_path / "device.toml").write_text(simulation.CONFIG.format(port="-"))
    for activity in ("walking", "stairs"):
        for person in range(3):
            samples = simulation.simulate(activity, 10, person)
            simulation.write_csv(tmp_path / "data" / activity / f"{person}.csv", samples)
    config = load_config(tmp_path / "device.toml")
    train(config, tmp_path / "data", report=False, architectures=["blend", "pool"])
    messages = run(config, simulation.simulate("resting", 200, 100))
    assert not only(Drift, messages)
    assert all(each.novel and not each.degraded for each in only(Decision, messages))
    assert {each.state for each in only(State, messages)} == {"unknown"}

    walking = simulation.simulate("walking", 30, 100)
    walking[:, GYRO] /= 6  # as weak, but now the accelerometer is a witness
    assert [each.sensor for each in only(SensorFault, run(config, walking))] == ["gyro"]


@pytest.fixture(scope="module")
def array(tmp_path_factory):
    """Eight sensors of three features, and four gases."""
    folder, rng = tmp_path_factory.mktemp("array"), np.random.default_rng(0)
    patterns = rng.normal(0, 0.25, (4, 24))

    def smell(count):
        gases = np.arange(count) % 4
        return np.exp(patterns[gases] + rng.normal(0, 0.08, (count, 24))), gases

    text = 'name = "nose"\nbundle = "nose.fusewise"\n[[sources]]\nurl = "-"\n'
    for sensor in range(8):
        text += f'[[sensors]]\nname = "s{sensor}"\nkind = "features"\n'
        text += f"channels = {[f'c{3 * sensor + index}' for index in range(3)]}\n"
    config = parse_config(text, folder)
    rows, gases = smell(240)
    header = ",".join([*config.channels, "label", "group"])
    table = np.column_stack([rows, gases, np.arange(240) // 80])
    np.savetxt(folder / "rows.csv", table, "%g", ",", header=header, comments="")
    train(config, folder / "rows.csv", report=False, architectures=["blend"])
    return config, smell, np.exp(rng.normal(0, 0.7, 24))


def test_an_aged_array_says_drift_until_it_is_as_it_was(array):
    config, smell, ageing = array
    messages = run(config, np.vstack([smell(100)[0], smell(200)[0] * ageing, smell(300)[0]]))
    (began,), (ended,) = only(Drift, messages), only(DriftEnded, messages)
    assert 100 < began.seq < 300 < ended.seq and began.score >= 1
    assert [each.drifting for each in only(Health, messages) if each.time in (began.time, ended.time)] == [
        True,
        False,
    ]
    assert "drift" in {each.reason for each in only(State, messages)}


def test_a_gain_that_all_sensors_share_is_no_drift(array):
    config, smell, _ = array
    assert not only(Drift, run(config, smell(400)[0] * 1.5))
