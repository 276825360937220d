from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from scipy.spatial.transform import Rotation

from fusewise.config import load_config
from fusewise.errors import UserError
from fusewise.messages import Decision, Health, NoData, SensorFault, SensorRecovered, State, Swap
from fusewise.model.loading import load_model
from fusewise.pipeline import Pipeline
from fusewise_training.demo.simulation import WINDOW, lines, simulate
from support.streams import ACC, GYRO, accuracy, during, only, push, run

MOVING = slice(8, 28)  # windows of the stream in which the simulated person moves

FAULTS = {
    "frozen": lambda x, rng: x[0],
    "silent": lambda x, rng: np.nan,
    "noisy": lambda x, rng: x + rng.normal(0, 0.6, x.shape),
    "offset": lambda x, rng: x + np.array([1.0, -1.2, 0.9]),
    "wrong_scale": lambda x, rng: x * 4,
    "turned": lambda x, rng: Rotation.from_euler("x", 120, degrees=True).apply(x),
    "spiky": lambda x, rng: x + 4 * (rng.random(x.shape) < 0.03) * rng.choice([-1, 1], x.shape),
    "dead_axis": lambda x, rng: x * [1, 0, 1],
    "saturated": lambda x, rng: np.clip(x, -0.5, 0.5),
    "unlike_training": lambda x, rng: x[np.arange(len(x)) // 8 * 8] + rng.normal(0, 1e-9),  # never injected
}


def broken(trained, sensor, fault):
    samples, labels = trained.stream()
    rows = during(MOVING.start, MOVING.stop)
    samples[rows, sensor] = FAULTS[fault](samples[rows, sensor], np.random.default_rng(0))
    return samples, labels


def test_a_healthy_stranger_is_recognised_with_no_swap(trained):
    samples, labels = trained.stream()
    messages = run(trained.config, samples)
    assert accuracy(messages, labels) == 1
    assert [decision.seq for decision in only(Decision, messages)] == list(range(len(labels)))
    assert not only(Swap | SensorFault, messages)
    assert [s.state for s in only(State, messages) if s.state != "unknown"] == list(dict.fromkeys(labels))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_survived(trained, fault):
    samples, labels = broken(trained, ACC, fault)
    messages = run(trained.config, samples)
    told = only(SensorFault, messages)[0]
    assert (told.sensor, told.condition) == ("acc", fault)
    assert accuracy(messages, labels, MOVING) >= 0.9
    assert only(Decision, messages)[MOVING.stop - 1].degraded


def test_a_frozen_gyroscope_is_swapped_out_at_once_and_back_again(trained):
    samples, labels = broken(trained, GYRO, "frozen")
    messages = run(trained.config, samples)
    out, back = only(Swap, messages)
    assert (out.seq, out.previous, out.reason) == (MOVING.start, "blend", "gyro: frozen")
    assert out.to.endswith("-without-gyro")
    assert (back.seq, back.to) == (MOVING.stop + 1, "blend")
    assert [event.sensor for event in only(SensorRecovered, messages)] == ["gyro"]
    assert only(Health, messages)[0].sensors == {"acc": "ok", "gyro": "frozen"}
    assert accuracy(messages, labels) == 1
    assert accuracy(run(trained.config, samples, pin="blend"), labels, MOVING) < 0.7


def test_with_every_sensor_frozen_it_says_that_it_does_not_know(trained):
    samples, _ = trained.stream()
    samples[during(8, 20)] = samples[8 * WINDOW]
    messages = run(trained.config, samples)
    assert all(d.novel and d.degraded and d.confidence <= 0.2 for d in only(Decision, messages)[8:20])
    assert "no_healthy_sensor" in [state.reason for state in only(State, messages)]


@pytest.mark.parametrize(("size", "hold_s"), [(0.05, 4), (0.5, 4), (3, 4), (3, 600)])
def test_pure_noise_on_every_sensor_names_no_activity(trained, tmp_path, size, hold_s):
    config = load_config(trained.copy(tmp_path, extra=f"[state]\nclass_hold_s = {{ unknown = {hold_s} }}\n"))
    noise = np.random.default_rng(0).normal(0, size, (30 * WINDOW, 6))
    messages = run(config, np.vstack([simulate("walking", 4, 100), noise]))
    assert only(State, messages)[0].state == "walking"
    assert only(State, messages)[-1].state == "unknown"
    assert max(decision.confidence for decision in only(Decision, messages)[6:]) <= 0.2


def test_state_says_how_sure_it_is_and_health_since_when(trained):
    samples = simulate("walking", 14, 100)
    samples[during(4, 8), GYRO] = samples[400, GYRO]
    messages = run(trained.config, samples)
    states = only(State, messages)
    assert [(s.state, s.degraded) for s in states] == [("walking", each) for each in (False, True, False)]
    assert all(0.5 < state.confidence <= 1 for state in states)
    (fault,), (recovery,) = only(SensorFault, messages), only(SensorRecovered, messages)
    assert [health.since["gyro"] for health in only(Health, messages)] == [fault.time, recovery.time]
    assert len({health.since["acc"] for health in only(Health, messages)}) == 1


def test_a_sensor_that_keeps_dropping_out_is_one_fault(trained):
    samples = simulate("walking", 30, 100)
    samples[(np.arange(len(samples)) // 130 % 2 == 1) & (np.arange(len(samples)) < 2400), GYRO] = np.nan
    events = only(SensorFault | SensorRecovered, run(trained.config, samples))
    assert [type(event) for event in events] == [SensorFault, SensorRecovered]


@pytest.mark.parametrize("fault", ["noisy", "frozen", "unlike_training"])
def test_a_reload_does_not_heal_a_sensor(trained, fault):
    samples, _ = broken(trained, ACC, fault)
    pipeline = Pipeline(trained.config, load_model(trained.config))
    assert only(SensorFault, push(pipeline, samples[:2200]))
    before = pipeline.health(0)
    pipeline.replace(load_model(trained.config))
    assert not only(SensorFault | SensorRecovered | Swap, push(pipeline, samples[2200:2700], 2200))
    assert replace(pipeline.health(0), anomaly=before.anomaly) == before


def test_an_activity_never_trained_on_is_novel(trained):
    time = np.arange(10 * WINDOW)[:, None] / 50
    shaking = np.sin(2 * np.pi * 7 * time + np.arange(6)) * [0.5, 0.4, 0.3, 2, 1, 2] + [0, 0, 1, 0, 0, 0]
    samples = np.vstack(
        [simulate("walking", 4, 100), shaking + np.random.default_rng(0).normal(0, 0.02, (1000, 6))]
    )
    messages = run(trained.config, samples)
    assert np.mean([decision.novel for decision in only(Decision, messages)[4:]]) >= 0.8
    assert (only(State, messages)[-1].state, only(State, messages)[-1].reason) == ("unknown", "novel")


def test_a_resting_sensor_with_coarse_rounding_is_healthy(trained):
    samples = np.vstack([simulate("walking", 3, 100), simulate("resting", 20, 100)])
    samples[:, GYRO] = (
        np.round(samples[:, GYRO] / 0.04 * np.where(np.arange(2300) < 300, 1, 0.3)[:, None]) * 0.04
    )
    assert not samples[-WINDOW:, GYRO].any()
    assert not only(SensorFault, run(trained.config, samples))


def test_a_wrong_unit_at_start_up_is_named(trained):
    samples = simulate("walking", 8, 100) * [9.81, 9.81, 9.81, 1, 1, 1]
    messages = run(trained.config, samples)
    assert [(fault.sensor, fault.condition) for fault in only(SensorFault, messages)] == [
        ("acc", "wrong_unit")
    ]
    assert "acc seems to send m/s2" in only(Health, messages)[-1].warnings[0]
    assert accuracy(messages, ["walking"] * 8) == 1


@pytest.mark.parametrize("seed", range(4))
def test_how_bytes_are_split_changes_nothing(trained, seed):
    samples, _ = broken(trained, GYRO, "noisy")
    data, pipeline = lines(samples), Pipeline(trained.config, load_model(trained.config))
    cuts = [0, *np.sort(np.random.default_rng(seed).integers(len(data), size=4**seed * 5)), len(data)]
    live = [message for a, b in pairwise(cuts) for message in pipeline.feed(0, data[a:b], 0)]
    whole = only(Decision, run(trained.config, np.round(samples, 4)))
    assert len(whole) == len(only(Decision, live))
    for ours, theirs in zip(only(Decision, live), whole, strict=True):
        assert ours.confidence == pytest.approx(theirs.confidence, abs=2e-3)
        assert msgspec.structs.replace(ours, time=theirs.time, confidence=theirs.confidence) == theirs


def test_pinning_and_reloading_lose_no_window(trained):
    samples, _ = trained.stream()
    pipeline = Pipeline(trained.config, load_model(trained.config))
    messages = push(pipeline, samples[:750])
    pipeline.pin("vote-sensors-without-acc")
    messages += push(pipeline, samples[750:1550], 750)
    pipeline.replace(load_model(trained.config))
    messages += push(pipeline, samples[1550:2050], 1550)
    pipeline.pin(None)
    messages += push(pipeline, samples[2050:], 2050)
    assert [decision.seq for decision in only(Decision, messages)] == list(range(30))
    swaps = [(swap.seq, swap.to, swap.reason) for swap in only(Swap, messages)]
    assert swaps == [(7, "vote-sensors-without-acc", "pinned"), (20, "blend", "unpinned")]
    with pytest.raises(UserError, match=r"no architecture 'best'\. It has blend, "):
        pipeline.pin("best")


def test_silence_is_announced(trained):
    pipeline = Pipeline(trained.config, load_model(trained.config))
    pipeline.feed(0, lines(simulate("walking", 3, 100)), 6.0)
    assert pipeline.state(6).state == "walking"
    messages = pipeline.tick(60.0)
    assert len(only(NoData, messages)) == 1
    assert (only(State, messages)[0].state, only(State, messages)[0].reason) == ("unknown", "no_data")


def test_a_board_that_never_speaks_has_no_healthy_sensor(trained):
    pipeline = Pipeline(trained.config, load_model(trained.config))
    messages = pipeline.tick(0.0) + pipeline.tick(5.5)
    assert [(fault.sensor, fault.condition) for fault in only(SensorFault, messages)] == [
        ("acc", "silent"),
        ("gyro", "silent"),
    ]
    assert only(State, messages)[-1] == State(5.5, "unknown", "no_data", 0.0, True)
    messages = pipeline.feed(0, lines(simulate("walking", 3, 100)), 9.0)
    assert len(only(SensorRecovered, messages)) == 2
    assert not any(decision.degraded for decision in only(Decision, messages))


@pytest.mark.parametrize("interval_s", [0.1, 5, 600])
def test_a_device_with_no_rate_notices_silence_by_its_own_pace(interval_s):
    config = load_config(Path(__file__).with_name("format1.toml"))
    pipeline = Pipeline(config, load_model(config))
    for row in range(6):
        pipeline.feed(0, b"%g,%g\n" % (5 + row / 50, 5 - row / 50), now := row * interval_s)
    assert not pipeline.tick(now + 2 * interval_s) and pipeline.state(now).state == "high"
    messages = pipeline.tick(now + 4 * interval_s + 2)
    assert only(State, messages)[-1].reason == "no_data" and only(SensorFault, messages)


def test_with_overlapping_windows_a_freeze_is_seen_before_it_fills_one(trained, tmp_path):
    path = trained.copy(tmp_path)
    path.write_text(path.read_text().replace("hop_s = 2.0", "hop_s = 0.4"))
    samples = simulate("walking", 12, 100)
    samples[during(4, 8), GYRO] = samples[400, GYRO]
    messages = run(load_config(path), samples)
    (fault,), (recovery,) = only(SensorFault, messages), only(SensorRecovered, messages)
    assert 8 < fault.time < 9.5 and 18 < recovery.time < 21
    assert accuracy(messages, ["walking"] * 56) > 0.95
