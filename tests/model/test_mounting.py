"""A simulated board, turned and mirrored."""

import json

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.spatial.transform import Rotation

from fusewise.adaptation.mounting import MountingMonitor
from fusewise.adaptation.orientation import CUBE, alike
from fusewise.base.samples import Windows
from fusewise.messages import Decision, Health, Remounted, SensorFault, State
from fusewise.model.graph import Graph
from fusewise.model.loading import load_model
from fusewise.model.model import Model
from fusewise.pipeline import Pipeline
from fusewise_training.demo.simulation import WINDOW, lines, simulate
from fusewise_training.export.graphs import build
from fusewise_training.features import orientation
from support.broker import until
from support.device import Device
from support.streams import accuracy, only, push, run

UPSIDE_DOWN = np.diag([1.0, -1, -1])
OTHER_ARM = np.diag([-1.0, 1, 1])
ASKEW = Rotation.from_rotvec([50, -70, 30], degrees=True).as_matrix()


def mounted(samples, turn):
    return np.hstack([samples[:, :3] @ turn.T, samples[:, 3:] @ turn.T * np.linalg.det(turn)])


def day(*activities, each=8):
    samples = np.vstack([simulate(name, each, 100) for name in activities])
    return samples, np.repeat(activities, each).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_turning_a_summary_is_summarising_the_turned_window(seed):
    rng = np.random.default_rng(seed)
    samples = rng.gamma(2, size=(60, 6)).cumsum(0) % 5
    turn = Rotation.random(rng=rng).as_matrix() * (-1) ** seed
    summarise = Graph(build(lambda values: orientation.summary(values, 60), "s", values=("N", 6, "T")))
    before, after = (summarise(np.float32(each.T[None])) for each in (samples, mounted(samples, turn)))
    turned = Graph(build(lambda s, t: orientation.turned(s, t, 6), "turned", s=("N", 55), t=("K", 3, 3)))
    assert turned(before, np.float32(turn[None])) == pytest.approx(after, abs=1e-4)
    assert np.abs(before - after).max() > 0.1


@pytest.mark.parametrize("seed", range(5))
def test_turns_are_alike_within_an_angle_and_never_to_a_mirror_image(seed):
    one, other = Rotation.random(2, seed)
    between = np.degrees((one * other.inv()).magnitude())
    one, other = one.as_matrix(), other.as_matrix()
    assert alike(one, other, between + 0.1) and not alike(one, other, between - 0.1)
    assert not alike(one, -other, 89) and not alike(one, OTHER_ARM @ one, 89)


def test_the_cube_has_every_turn_once():
    assert len({each.tobytes() for each in CUBE + 0}) == 48
    assert sorted(np.linalg.det(CUBE).round()) == [-1] * 24 + [1] * 24


@pytest.mark.parametrize("turn", [UPSIDE_DOWN, OTHER_ARM, ASKEW], ids=["upside down", "other arm", "askew"])
def test_a_remounted_board_is_turned_back_and_is_healthy_again(trained, turn):
    samples, labels = day("walking", "stairs", "cycling", "resting", "running")
    samples[4 * WINDOW :] = mounted(samples[4 * WINDOW :], turn)
    pipeline = Pipeline(trained.config, load_model(trained.config))
    messages = push(pipeline, samples)
    assert accuracy(messages, labels) == 1
    assert [each.state for each in only(State, messages) if each.state == "unknown"] == []
    (told,) = only(Remounted, messages)
    assert (told.sensors, told.mirrored) == (["acc", "gyro"], turn is OTHER_ARM)
    assert alike(pipeline.turns[0], turn.T, 15)
    assert not only(SensorFault, messages)
    assert only(Health, messages)[0].sensors == {"acc": "remounted", "gyro": "remounted"}
    health = pipeline.health(0)
    assert set(health.sensors.values()) == {"ok"} and set(health.mounting) == {"acc", "gyro"}
    assert not any(each.degraded or each.novel for each in only(Decision, messages)[told.seq :])


def test_without_turning_back_a_remounted_board_never_looks_healthy(trained):
    model = load_model(trained.config)
    unrepaired = Model(replace(model.manifest, boards=()), model.graphs, model.digest)
    samples = mounted(day("walking", "stairs", "resting")[0], ASKEW)

    def degraded(model):
        return [
            each.degraded for each in only(Decision, push(Pipeline(trained.config, model), samples))[-12:]
        ]

    assert not any(degraded(model)) and all(degraded(unrepaired))


def test_putting_it_back_is_noticed(trained):
    samples, labels = day("walking", "stairs", "walking", "stairs")
    samples[: 16 * WINDOW] = mounted(samples[: 16 * WINDOW], UPSIDE_DOWN)
    pipeline = Pipeline(trained.config, load_model(trained.config))
    messages = push(pipeline, samples)
    assert accuracy(messages, labels) == 1
    assert [each.angle > 160 or each.angle for each in only(Remounted, messages)] == [True, 0]
    assert pipeline.health(0).mounting == {}


@pytest.mark.parametrize("activity", ["resting", "walking", "cycling"])
def test_a_stream_of_one_class_stays_as_it_is(trained, activity):
    messages = run(trained.config, simulate(activity, 100, 100))
    assert not only(Remounted, messages) and not any(each.degraded for each in only(Decision, messages))


def test_a_posture_that_training_lacked_is_novel_and_turns_nothing_for_good(trained):
    samples, _ = day("walking", "resting", "walking", each=30)
    samples[30 * WINDOW : 60 * WINDOW] = mounted(samples[30 * WINDOW : 60 * WINDOW], ASKEW)
    messages = run(trained.config, samples)
    assert all(each.novel for each in only(Decision, messages)[30:60])
    assert list(dict.fromkeys(each.state for each in only(State, messages))) == ["walking", "unknown"]
    assert not only(Remounted | SensorFault, messages)
    assert not any(each.degraded for each in only(Decision, messages))


def test_a_frozen_accelerometer_is_no_remounting(trained):
    samples, labels = day("walking", "resting", "walking", "stairs", each=12)
    samples[4 * WINDOW :, :3] = [-1, 0, 0]
    messages = run(trained.config, samples)
    assert not only(Remounted, messages) and accuracy(messages, labels) == 1
    assert np.mean([each.novel for each in only(Decision, messages)]) < 0.15


def test_a_board_is_turned_back_without_its_gyroscope(trained):
    samples, labels = day("walking", "stairs", "cycling", "walking")
    samples[2 * WINDOW :, 3:] = 0
    samples[4 * WINDOW :] = mounted(samples[4 * WINDOW :], UPSIDE_DOWN)
    messages = run(trained.config, samples)
    assert only(Remounted, messages) and accuracy(messages, labels) > 0.9
    assert only(State, messages)[-1].state == "walking"


@pytest.mark.parametrize("turn", [UPSIDE_DOWN, ASKEW], ids=["upside down", "askew"])
@pytest.mark.parametrize(("sensor", "channel"), [("acc", 0), ("acc", 2), ("gyro", 4)])
def test_a_dead_axis_is_found_on_a_remounted_board_and_turns_nothing(trained, turn, sensor, channel):
    samples = mounted(day("walking", "stairs", "cycling", "walking", "stairs")[0], turn)
    samples[20 * WINDOW :, channel] = 0
    messages = run(trained.config, samples)
    assert [(each.sensor, each.condition) for each in only(SensorFault, messages)] == [(sensor, "dead_axis")]
    assert len(only(Remounted, messages)) == 1


@pytest.mark.parametrize("batch", [1, 7])
def test_batches_change_no_message(trained, batch):
    samples = mounted(day("resting", "walking", "stairs")[0], ASKEW)
    model = load_model(trained.config)
    few, many = (push(Pipeline(trained.config, model, batch=size), samples) for size in (batch, 256))
    assert [type(each) for each in few] == [type(each) for each in many]
    assert [each.mounting for each in only(Health, few)] == [each.mounting for each in only(Health, many)]
    assert [(d.label, d.architecture) for d in only(Decision, few)] == [
        (d.label, d.architecture) for d in only(Decision, many)
    ]


def test_the_mounting_outlives_a_restart_but_not_a_damaged_file(trained, tmp_path):
    def decisions_after(samples):
        device.start().board.write(b"\n" + lines(mounted(samples, ASKEW)))

        def printed():
            whole = (device.folder / "out").read_text().split("\n")[:-1]
            return [each for each in map(json.loads, whole) if each["topic"] == "decision"]

        until(lambda: len(printed()) == len(samples) // WINDOW)
        assert device.stop() == 0
        return printed()

    with Device(trained.config_path, tmp_path) as device:
        state = {"XDG_STATE_HOME": str(tmp_path / "state")}
        device.start = lambda start=device.start: start(**state)
        assert decisions_after(day("walking", "stairs")[0])[0]["degraded"]
        again = decisions_after(simulate("resting", 3, 100))
        assert [(each["label"], each["degraded"]) for each in again] == [("resting", False)] * 3
        (kept,) = tmp_path.rglob("mounting.json")
        kept.write_text(json.dumps(json.loads(kept.read_text()) | {"turns": [[[0] * 3] * 3]}))
        assert decisions_after(simulate("walking", 3, 100))[0]["degraded"]


def test_the_upright_architecture_needs_no_turning_back(trained):
    model, (samples, labels) = load_model(trained.config), trained.stream()
    turns = Rotation.random(len(labels), rng=0).as_matrix()
    tumbling = np.vstack(
        [mounted(part, turn) for part, turn in zip(np.split(samples, len(labels)), turns, strict=True)]
    )

    def fixed_at(name):
        pipeline = Pipeline(trained.config, Model(replace(model.manifest, boards=()), model.graphs, ""))
        pipeline.pin(name)
        return accuracy(push(pipeline, tumbling), labels)

    assert fixed_at("upright") == 1 > fixed_at("vote-sensors")


@pytest.mark.parametrize("degrees", [30, 35, 40])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_board_that_is_tilted_at_rest_has_no_faulty_sensor(trained, axis, degrees):
    tilt = Rotation.from_rotvec(np.eye(3)[axis] * degrees, degrees=True).as_matrix()
    samples = np.vstack([simulate("walking", 8, 100), mounted(simulate("resting", 40, 100), tilt)])
    assert not only(SensorFault, run(trained.config, samples))


def test_one_window_is_never_mirrored(trained):
    """It may be a gesture that was made the other way round."""
    samples = np.float32(mounted(simulate("walking", 3, 100), OTHER_ARM))
    values = samples.reshape(3, WINDOW, 6).transpose(0, 2, 1)
    windows = Windows(values, np.ones((3, 2), "f4"), np.zeros((3, 6), "f4"), np.arange(3))
    turned, _ = MountingMonitor(
        trained.config.signal, (model := load_model(trained.config)).manifest.boards, model.graphs, 1
    ).follow(windows)
    assert (turned.values == values).all((1, 2)).tolist() == [True, False, False]
