import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from fusewise.cli import main
from fusewise.config import load_config
from fusewise.errors import UserError
from fusewise.messages import Decision, SensorFault, Swap
from fusewise.model.bundle import unpack
from fusewise.model.loading import load_model
from fusewise_training import catalogue
from fusewise_training.data.clips import Clip, thin
from fusewise_training.data.splits import split
from fusewise_training.demo import simulation
from fusewise_training.meta.reducers import Search
from fusewise_training.train import train
from support.streams import ACC, GYRO, accuracy, during, only, run

HOSTILE = "<img src=x onerror=alert(1)> $x^$"


def fusewise(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def beginner(folder, windows=30, names=("resting", "walking", "running")):
    """One file for each class, named after it."""
    (folder / "device.toml").write_text(simulation.CONFIG.format(port="/dev/null"))
    for name in names:
        simulation.write_csv(folder / "data" / f"{name}.csv", simulation.simulate(name, windows, 0))
    return folder / "device.toml", folder / "data"


def test_a_beginner_gets_a_model_a_report_and_honest_words(tmp_path):
    config, data = beginner(tmp_path)
    (data / "running.csv").rename(data / f"{HOSTILE}.csv")
    result = fusewise("train", config, data)
    assert result.exit_code == 0
    assert "Scores are optimistic" in result.stdout
    assert re.search(
        r"Held-out accuracy: 100% \(95% interval [5-8]\d–100%\); mean over classes 100% .*\n"
        r"  Scored: \d\d windows from 3 groups.*\nState on .*\n.* 0 of 3.*\n.*\n\n"
        r"The score of 100% cannot be trusted: .*\n.*\nRecord next: .*\n\n"
        r"Report: .*\nBundle: .*demo.fusewise",
        result.stdout,
    )

    page = (tmp_path / "demo.report.html").read_text()
    assert "<img src=x" not in page and "&lt;img src=x" in page
    assert "Too few groups" in page and "frozen" in page
    assert re.findall(r'(?:src|href)="(?!data:)', page) == []

    samples = simulation.simulate("walking", 10, 0)
    samples[during(4, 10), GYRO] = 0
    printed = fusewise("replay", config, simulation.write_csv(tmp_path / "new.csv", samples)).stdout
    decisions = [json.loads(line) for line in printed.splitlines()]
    assert [each["label"] for each in decisions] == ["walking"] * 10
    assert [each["architecture"] for each in decisions] == ["blend"] * 4 + ["pool-without-gyro"] * 6
    assert list(decisions[0]) == [
        "boot",
        "seq",
        "time",
        "label",
        "confidence",
        "architecture",
        "novel",
        "degraded",
        "anomaly",
    ]


@pytest.mark.parametrize(
    ("recorded", "options", "said"),
    [
        ({"windows": 4}, [], "at least 5 whole windows of 2 s, but 'resting' has 4"),
        ({"names": ["walking"]}, [], "two classes or more"),
        ({}, ["--architectures", "agregation"], "did you mean 'aggregation'"),
    ],
)
def test_a_refusal_leaves_the_old_bundle(tmp_path, recorded, options, said):
    (tmp_path / "demo.fusewise").write_bytes(b"old")
    result = fusewise("train", *beginner(tmp_path, **recorded), *options)
    assert result.exit_code == 2 and said in result.stderr
    assert (tmp_path / "demo.fusewise").read_bytes() == b"old"


def test_one_class_folder_is_one_class(tmp_path):
    config, data = beginner(tmp_path, names=[])
    for person in range(2):
        simulation.write_csv(data / f"walking/take{person}.csv", simulation.simulate("walking", 6, person))
    result = fusewise("train", config, data)
    assert result.exit_code == 2 and "the only class folder is walking" in result.stderr


@pytest.mark.parametrize("option", [{"faults": ["noise"]}, {"features": "noise"}, {"recommender": "noise"}])
def test_an_unknown_name_is_refused(tmp_path, option):
    path, data = beginner(tmp_path, windows=5)
    with pytest.raises(UserError, match="is called 'noise'; choose from"):
        train(load_config(path), data, **option)


def test_the_same_seed_gives_the_same_bundle(briefly, tmp_path):
    path, data = beginner(tmp_path, windows=5)
    bundles = [
        train(load_config(path), data, seed=seed, features="paper", report=False).bundle for seed in (1, 1, 2)
    ]
    assert bundles[0] == bundles[1] != bundles[2]


def test_the_papers_architectures_and_recommender_run_on_the_device(trained, briefly, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "fusewise_training.meta.recommender.LIVE_SEARCH", Search(candidates=6, most=3, trees=5)
    )
    config = load_config(trained.copy(tmp_path))
    names = ["aggregation", "vote-views", "stack-classifiers", "borda-count", "vote-sensors"]
    train(
        config, trained.recordings, features="paper", architectures=names, recommender="paper", report=False
    )
    assert load_model(config).recommender and set(names) <= set(catalogue.names())
    samples, labels = trained.stream()
    for name in names:
        messages = run(config, samples, pin=name)
        assert {decision.architecture for decision in only(Decision, messages)} == {name}
        assert accuracy(messages, labels) > 0.8
    samples[during(8, 30), GYRO] = 0
    assert only(Swap, run(config, samples))[-1].to.endswith("-without-gyro")


def test_a_device_with_one_sensor_mends_it(trained, briefly, tmp_path):
    path = trained.copy(tmp_path)
    path.write_text(re.sub(r'\[\[sensors\]\]\nname = "gyro".*?\n\n', "", path.read_text(), flags=re.S))
    config = load_config(path)
    train(config, trained.recordings)
    samples, labels = trained.stream()
    samples = samples[:, ACC]
    samples[during(8, 30)] += np.random.default_rng(0).normal(0, 0.15, (2200, 3))
    messages = run(config, samples)
    assert only(SensorFault, messages)[0].condition == "noisy"
    assert accuracy(messages, labels) >= 0.9 > accuracy(run(config, samples, pin="blend"), labels)


def test_an_array_of_sixteen_outlives_three_dead_sensors_and_common_drift(tmp_path):
    rng = np.random.default_rng(0)
    patterns = rng.normal(3, 0.5, (3, 32))

    def smell(labels):
        return np.exp(
            patterns[labels] + rng.normal(0, 0.3, (len(labels), 1)) + rng.normal(0, 0.1, (len(labels), 32))
        )

    names = [f"s{sensor}_{feature}" for sensor in range(16) for feature in range(2)]
    sensors = (
        f'[[sensors]]\nname = "s{i}"\nkind = "features"\nchannels = {names[2 * i : 2 * i + 2]}\n'
        for i in range(16)
    )
    (tmp_path / "nose.toml").write_text(
        'name = "nose"\nbundle = "nose.fusewise"\n[[sources]]\nurl = "-"\n' + "".join(sensors)
    )
    labels = np.arange(300) % 3
    table = np.column_stack([smell(labels), labels, np.arange(300) // 100])
    np.savetxt(
        tmp_path / "rows.csv", table, "%.5g", ",", header=",".join([*names, "label", "group"]), comments=""
    )
    config = load_config(tmp_path / "nose.toml")
    train(config, tmp_path / "rows.csv", report=False)
    assert len(unpack(config.bundle.read_bytes())[1]) < 60

    rows, truth = smell(labels[:60]), labels[:60].astype(str)
    drifted = run(config, rows * 8)
    assert accuracy(drifted, truth) >= 0.95 and not only(SensorFault, drifted)
    rows[10:, [0, 1, 10, 11]], rows[10:, [30, 31]] = 7, np.nan
    messages = run(config, rows)
    assert {fault.sensor for fault in only(SensorFault, messages)} == {"s0", "s5", "s15"}
    assert only(Decision, messages)[-1].architecture.endswith("-without-s0+s5+s15")
    assert accuracy(messages, truth) >= 0.95


def numbered(label, group, start, count):
    """A clip whose windows are known by their times."""
    from fusewise.base.samples import Windows

    zeros = np.zeros((count, 1, 1))
    return Clip(label, group, Windows(zeros, zeros[..., 0], zeros[..., 0], start + np.arange(count)))


@pytest.mark.parametrize("seed", range(10))
def test_no_group_is_on_both_sides_of_a_split(seed):
    rng = np.random.default_rng(seed)
    clips = [numbered("abc"[i % 3], f"g{i if i < 6 else rng.integers(9)}", 0, 5) for i in range(30)]
    clips, folds, time_split = split(clips, 1, seed)
    assert not time_split and len(set(folds)) > 1
    assert len({(clip.group, fold) for clip, fold in zip(clips, folds, strict=True)}) == len(
        {c.group for c in clips}
    )


def test_a_split_in_time_shares_no_sample():
    clips, folds, time_split = split(
        [numbered("a", "g", 0, 100), numbered("b", "g", 1000, 43)], overlap=4, seed=0
    )
    times = np.concatenate([clip.windows.times for clip in clips])
    of_row = folds.repeat([len(clip) for clip in clips])
    assert time_split == ["a", "b"] and set(folds) == set(range(5))
    assert np.abs(times[:, None] - times)[of_row[:, None] != of_row].min() == 4


def test_thinning_spares_the_rare_class():
    kept = thin([numbered("common", "g", 0, 40_000), numbered("rare", "g", 0, 200)], seed=0)
    assert sum(len(clip) for clip in kept if clip.label == "rare") == 200
    assert 15_900 < sum(map(len, kept)) <= 16_000
