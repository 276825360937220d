"""Watching a simulated machine, from recordings of normal alone."""

from functools import cache

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import Template
from msgspec.structs import replace

from fusewise.base.samples import Block
from fusewise.config import parse_config
from fusewise.config.decisions import AnomalySettings, StateSettings
from fusewise.messages import Anomaly, AnomalyEnded, Decision, SensorFault
from fusewise.model.loading import load_model
from fusewise.normal import chart, modes
from fusewise.pipeline import Pipeline
from fusewise.publishing.discovery import discovery
from fusewise.replaying import replay
from fusewise.teaching.normal import learn_modes
from fusewise.teaching.recorded import recorded_lesson
from fusewise_training.demo.simulation import waving
from fusewise_training.evaluation.trial import evaluate_bundle
from fusewise_training.report.normal import render_normal
from fusewise_training.train import train_normal
from support.machine import ACC, FAST, GYRO, OFF, SLOW, Watch, broken, humming, learn, running, save

FAULTS = ("frozen", "silent", "dead_axis", "wrong_scale")
RAISED = ["normal", "anomaly"]


@pytest.fixture(scope="module")
def fans(tmp_path_factory):
    """Trained on three speeds, for a window's length and hop."""

    @cache
    def fan(length_s=1, hop_s=1):
        runs = [running(60 * length_s, speed) for speed in (OFF, SLOW, FAST)]
        return learn(tmp_path_factory.mktemp("fan"), runs, length_s, hop_s)

    return fan


def coarse(samples, step=0.04):
    return (samples / step).round() * step


def alarmed(trained, **sections):
    watch = Watch(trained, **sections)
    assert watch.play(running(10, seed=1), humming(20.5)) == RAISED
    return watch


def lesson_of(watch, samples, folder):
    lesson = recorded_lesson(watch.config, save(folder / "lesson.csv", samples), label="normal")[0]
    return learn_modes(watch.config, watch.pipeline.model, [lesson])


def test_each_speed_is_a_mode(fans):
    assert len(set(zip(fans().files, fans().modes, strict=True))) == len(fans().seconds) == 3


def test_the_report_names_a_peak_only_where_there_is_one(fans):
    page = render_normal(fans())
    assert page.count("no peak") == page.count("strongest near 10.9 Hz") == 2


def test_a_machine_that_is_mostly_off_has_no_modes_of_mere_noise(tmp_path):
    on = running(60)
    on[:, 3] += np.random.default_rng(0).normal(size=60).repeat(100) * 0.05
    assert len(learn(tmp_path, [running(150, OFF) * [1, 1, 1, 0, 0, 0], on]).seconds) == 2


@pytest.mark.parametrize("window", [(1, 1), (1, 0.2), (2, 0.5), (4, 1)])
def test_a_change_of_speed_and_a_knock_raise_nothing(fans, window):
    knocked = running(40, seed=1)
    knocked[1995:2015] += np.random.default_rng(0).normal(size=(20, 6))
    assert Watch(fans(*window)).play(knocked, running(20.5, FAST, 1), running(20, OFF, 1)) == ["normal"]


@pytest.mark.parametrize(
    ("rate", "channel", "hz"), [(100, 1, 35), (100, 5, 4), (8000, 2, 120), (8000, 3, 2500)]
)
def test_a_tone_is_found_and_named(tmp_path, rate, channel, hz):
    watch = Watch(learn(tmp_path, [running(21, rate=rate)], rate=rate))
    assert watch.play(humming(10, channel, hz, rate=rate)) == ["anomaly"]
    change = watch.all(Anomaly)[0].changes[0]
    assert (change.channel, change.direction) == (watch.config.channels[channel], "up")
    assert change.sensor == ("acc", "gyro")[channel // 3]
    assert hz / 8 < change.band_hz[0] < hz < change.band_hz[1] < hz * 2


def test_an_alarm_ends_with_its_cause(fans):
    watch = alarmed(fans())
    assert watch.pipeline.health(0).changes
    assert watch.play(running(30, seed=2)) == ["normal"]
    assert len(watch.all(AnomalyEnded)) == 1 and not watch.pipeline.health(0).changes


def test_a_score_that_hovers_does_not_flicker(fans):
    samples, plain = humming(900, size=0.006), Watch(fans())
    plain.play(samples)
    watch = Watch(fans(), anomaly=AnomalySettings(sensitivity=float(1 / np.median(plain.scores))))
    watch.play(samples)
    assert np.diff(watch.scores > 1).sum() > 40
    assert 1 <= len(watch.all(Anomaly)) <= 2


@pytest.mark.parametrize("how", FAULTS)
@pytest.mark.parametrize("window", [(1, 1), (1, 0.2), (4, 1)])
def test_a_sensor_fault_raises_no_alarm_and_the_rest_watch_on(fans, window, how):
    watch = Watch(fans(*window))
    assert watch.play(running(20.5, seed=1), broken(running(25, seed=2), how)) == ["normal"]
    assert [each.sensor for each in watch.all(SensorFault)] == ["acc"]
    assert watch.play(broken(humming(25, channel=4), how)) == ["anomaly"]
    assert watch.all(Anomaly)[0].changes[0].sensor == "gyro"


@pytest.mark.parametrize("how", FAULTS)
def test_a_sensor_fault_ends_no_alarm_even_with_a_new_bundle(fans, how, tmp_path):
    watch = alarmed(fans())
    watch.play(broken(running(40, seed=2), how))
    other = learn(tmp_path, [running(30, seed=5)])
    watch.pipeline.replace(load_model(watch.config, other.bundle))
    watch.play(broken(running(40, seed=2), how))
    assert watch.state == "anomaly" and watch.pipeline.health(0).changes[0].channel == "ay"
    assert watch.play(running(30, seed=3))[-1] == "normal"
    assert len(watch.all(Anomaly)) == len(watch.all(AnomalyEnded)) == 1


def test_an_alarm_outlasts_a_pin_and_an_outage(fans):
    watch = alarmed(fans())
    watch.pipeline.pin("modes-without-acc")
    assert "normal" not in watch.play(running(30, seed=2))
    watch.pipeline.close(0, 61.0)
    assert watch.state == "anomaly"


def test_an_outage_during_a_hold_is_not_normal(fans):
    watch = Watch(fans(), state=StateSettings(class_hold_s={"anomaly": 60}))
    assert watch.play(running(10, seed=1), humming(20)) == ["normal"]
    watch.pipeline.close(0, 30.0)
    assert watch.state == "unknown"


@pytest.mark.parametrize("how", ["frozen", "dead_axis"])
def test_a_coarse_sensor_may_be_flat_only_while_the_machine_is_off(tmp_path, how):
    watch = Watch(learn(tmp_path, [coarse(running(60, speed)) for speed in (OFF, SLOW)]))
    assert watch.play(coarse(running(30, OFF, 1)), coarse(running(30, seed=1))) == ["normal"]
    assert not watch.all(SensorFault)
    hum = coarse(humming(60, channel=0, size=0.08))
    watch.play(hum, broken(hum, how))
    assert watch.all(SensorFault) and watch.state == "anomaly" and not watch.all(AnomalyEnded)


def test_a_stop_is_an_alarm_though_it_leaves_a_coarse_sensor_flat(tmp_path):
    watch = Watch(learn(tmp_path, [coarse(running(60), 0.1)]))
    assert watch.play(coarse(running(10), 0.1), coarse(running(20, OFF), 0.1)) == RAISED


def test_a_constant_channel_alarms_only_while_it_moves(tmp_path):
    still = [1, 1, 1, 1, 1, 0]
    watch = Watch(learn(tmp_path, [running(60) * still]))
    states = watch.play(running(20, seed=1) * still, running(20, seed=2), running(40, seed=3) * still)
    assert states == [*RAISED, "normal"] and not watch.all(SensorFault)


def test_a_lesson_ends_only_the_alarm_that_it_explains_and_can_be_undone(fans, tmp_path):
    watch = alarmed(fans())
    assert not watch.pipeline.teach(lesson_of(watch, running(20, 15), tmp_path), fresh=True)
    watch.pipeline.teach(lesson_of(watch, humming(30, seed=1), tmp_path), fresh=True)
    assert watch.state == "normal" and "anomaly" not in watch.play(humming(40, seed=2))
    watch.pipeline.teach(None)
    assert watch.play(humming(15)) == ["anomaly"]


def test_sensitivity_scales_the_score_of_either_kind_of_bundle(fans, trained):
    def decisions(config, bundle, samples, sensitivity):
        config = replace(config, anomaly=AnomalySettings(sensitivity))
        block = Block(0, np.arange(len(samples)) / config.rate_hz, samples.astype(np.float32))
        said = Pipeline(config, load_model(config, bundle)).push(block)
        return [each for each in said if isinstance(each, Decision) and not each.degraded]

    for case in (
        (fans().config, fans().bundle, np.vstack([running(10, seed=1), humming(10)])),
        (trained.config, trained.bundle.read_bytes(), np.vstack([trained.stream(3)[0], waving(4, 0)])),
    ):
        plain, keen = decisions(*case, 1.0), decisions(*case, 4.0)
        assert all(each.novel == (each.anomaly > 1) for each in plain + keen)
        assert sum(each.novel for each in keen) > sum(each.novel for each in plain)
        assert keen[1].anomaly == pytest.approx(4 * plain[1].anomaly, abs=0.01)


def test_home_assistant_shows_the_problem_and_what_changed(fans):
    def shown(watch):
        entities = discovery("fan", watch.pipeline.info())["components"]
        said = {"state": watch.pipeline.state(0), "health": watch.pipeline.health(0)}
        return [
            Template(entities[key]["value_template"]).render(value_json=msgspec.to_builtins(said[topic]))
            for key, topic in (("problem", "state"), ("changes", "health"), ("anomaly_score", "health"))
        ]

    watch = Watch(fans())
    assert shown(watch)[:2] == ["None", "nothing"]
    watch.play(running(10, seed=1))
    assert shown(watch)[:2] == ["OFF", "nothing"]
    watch.play(humming(20))
    problem, changed, score = shown(watch)
    assert problem == "ON" and changed.startswith("acc ay: 33.6 to 36.7 Hz up by") and float(score) > 1


def test_evaluate_reads_labels_as_modes_or_as_faults(fans, tmp_path):
    assert evaluate_bundle(fans().config, fans().config.bundle.parent / "normal").accuracy == 1
    save(tmp_path / "normal.csv", running(30, seed=1))
    save(tmp_path / "hum.csv", humming(30))
    trial = evaluate_bundle(fans().config, tmp_path)
    assert trial.classes == RAISED and trial.accuracy > 0.9


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(
            st.floats(0.5, 15),
            st.sampled_from([OFF, SLOW, FAST]),
            st.sampled_from([None, *FAULTS]),
            st.sampled_from([ACC, slice(0, 6)]),
        ),
        min_size=1,
        max_size=6,
    )
)
def test_no_run_of_sensor_faults_raises_an_alarm_or_ends_one(fans, stretches):
    runs = [  # a gyroscope's gain cannot be told from the machine's movement
        (running(seconds, speed, seed), how, ACC if how == "wrong_scale" else sensor)
        for seed, (seconds, speed, how, sensor) in enumerate(stretches)
    ]
    watch = Watch(fans())
    watch.play(running(10, seed=1), *(broken(run, how, sensor) if how else run for run, how, sensor in runs))
    assert not watch.all(Anomaly) and np.isfinite(watch.scores).all()
    watch = alarmed(fans())
    watch.play(*(broken(run, how or "silent", sensor) for run, how, sensor in runs))
    assert watch.state == "anomaly"


def test_modes_find_a_tone_that_is_normal_at_another_speed(fans, tmp_path, monkeypatch):
    monkeypatch.setattr(modes, "MAX_MODES", 1)
    merged = learn(tmp_path, [running(60, speed) for speed in (OFF, SLOW, FAST)])
    faint = humming(60, size=0.02, hz=19)
    assert Watch(fans()).play(faint)[-1] == "anomaly" and Watch(merged).play(faint) == ["normal"]


def test_averaging_finds_a_tone_that_no_window_shows(fans, tmp_path, monkeypatch):
    faint = humming(90, size=0.008)
    assert Watch(fans()).play(faint)[-1] == "anomaly"
    monkeypatch.setattr(chart, "smoothing", lambda *_: 1.0)
    assert Watch(learn(tmp_path, [running(60, speed) for speed in (OFF, SLOW, FAST)])).play(faint) == [
        "normal"
    ]


@pytest.mark.parametrize(("length_s", "faint"), [(2, 0.06), (4, 0.03)])
def test_seams_between_bursts_hide_no_faint_tone(tmp_path, length_s, faint):
    def bursts(size, seed):
        """Of a strong hum, each 1 s long and begun at any phase."""
        samples = humming(120, hz=47, size=size, seed=seed, rate=200)
        phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 120).repeat(200)
        samples[:, 1] += 2 * np.sin(2 * np.pi * 60 * np.arange(len(samples)) / 200 + phases)
        return samples

    watch = Watch(learn(tmp_path, [bursts(0, 0)], length_s, length_s / 4, rate=200))
    assert watch.play(bursts(0, 1)[:6000]) == ["normal"]
    assert watch.play(bursts(faint, 2)[:8000]) == ["anomaly"]


def test_a_tone_in_a_machines_strokes_and_a_rattle_are_found(tmp_path):
    def pumping(seed, tone=0.0, rattle=0.0):
        samples, rng = running(60, seed=seed, rate=200), np.random.default_rng(seed)
        t = np.arange(len(samples)) / 200
        samples[:, 0] += (t % 1.9 < 0.7) * (rng.normal(0, 0.05, len(t)) + tone * np.sin(2 * np.pi * 62 * t))
        samples[:, 1] += (t % 0.93 < 0.05) * rng.normal(0, rattle, len(t))
        return samples

    trained = learn(tmp_path, [pumping(0)], length_s=2, hop_s=0.5, rate=200)
    assert Watch(trained).play(pumping(1)) == ["normal"]
    assert Watch(trained).play(pumping(1, tone=0.05))[-1] == "anomaly"
    assert Watch(trained).play(pumping(1, rattle=0.06))[-1] == "anomaly"


def test_deviations_from_two_modes_do_not_cancel(fans):
    record = fans().record
    ones = np.ones((2, len(record.features)))
    between = chart.Chart(record, modes.Modes(ones * [[-3], [3]], ones, ones), step_s=1)
    for side in [-0.1, 0.1] * 30:
        score = between.step(side * ones[0], ones[0] > 0, np.zeros(6, bool))
    assert score == pytest.approx(np.linalg.norm(2.9 * ones[0], chart.NORM), rel=0.01)
    assert np.abs(between.deviations()[1]) == pytest.approx(2.9 * ones[0])


def test_a_low_sensitivity_still_finds_a_gross_change(fans):
    watch = Watch(fans(2, 0.5), anomaly=AnomalySettings(0.15))
    assert watch.play(running(10, seed=1), humming(30, size=2)) == RAISED


def test_a_level_that_wandered_has_room_to_go_on(tmp_path, monkeypatch):
    warming = running(400)
    warming[:, GYRO] += np.linspace(0, 0.4, len(warming))[:, None]
    assert Watch(learn(tmp_path / "slack", [warming[:10_000]])).play(warming[10_000:]) == ["normal"]
    monkeypatch.setattr(modes, "MAX_SLACK", 1)
    assert "anomaly" in Watch(learn(tmp_path / "none", [warming[:10_000]])).play(warming[10_000:])


def test_a_level_that_only_cycles_has_no_such_room(tmp_path):
    cycling = running(240)
    cycling[:, 3] += 0.1 * np.sin(np.arange(len(cycling)) * 2 * np.pi / 2300)
    watch = Watch(learn(tmp_path, [cycling]))
    assert watch.play(cycling[:4600], cycling[:4600] + np.array([0, 0, 0, 0.4, 0, 0])) == RAISED


def test_a_link_that_loses_samples_is_a_sensor_fault_and_no_alarm(fans):
    watch, samples = Watch(fans()), running(60, seed=1)
    samples[1000:][np.random.default_rng(0).random(len(samples) - 1000) < 0.12, ACC] = np.nan
    assert watch.play(samples) == ["normal"]
    assert [(each.sensor, each.condition) for each in watch.all(SensorFault)] == [("acc", "missing")]


def test_a_learning_period_outlasts_a_new_bundle(fans, tmp_path):
    watch = Watch(fans())
    watch.pipeline.set_learning(True)
    watch.play(humming(10))
    watch.pipeline.replace(load_model(watch.config, learn(tmp_path, [running(30, seed=5)]).bundle))
    watch.play(humming(30))
    assert watch.pipeline.state(0).reason == "learning" and not watch.all(Anomaly)


def test_an_array_tells_another_gas_from_another_concentration(tmp_path):
    rng, names = np.random.default_rng(0), [f"s{index}" for index in range(6)]
    sensors = "".join(
        f'[[sensors]]\nname = "{one}"\nkind = "features"\nchannels = ["{one}"]\n' for one in names
    )
    config = parse_config(
        f'name = "nose"\nbundle = "nose.fusewise"\nsources = [{{url = "-"}}]\n{sensors}', tmp_path
    )

    def smelt(pattern):
        rows = rng.uniform(1, 8, (200, 1)) * pattern * rng.normal(1, 0.02, (200, 6))
        return save(tmp_path / "smelt.csv", rows, names)

    train_normal(config, smelt([1, 2, 3, 4, 5, 6]), report=False)
    for pattern, share in ([1, 2, 3, 4, 5, 6], 0), ([1, 2, 3, 4, 5, 3.5], 1):
        novel = [each.novel for each in replay(config, smelt(pattern)) if isinstance(each, Decision)]
        assert np.mean(novel) == pytest.approx(share, abs=0.05)


def test_many_speeds_are_told_apart_and_hide_no_fault(tmp_path):
    trained = learn(tmp_path, [running(20, speed) for speed in [*range(5, 24, 2), 16, 20]])
    watch = Watch(trained)
    assert watch.pipeline.model.manifest.normal.modes.shape[1] == 12
    assert watch.play(running(30, seed=5)) == ["normal"]
    assert watch.play(humming(30, size=0.1)) == ["anomaly"]
