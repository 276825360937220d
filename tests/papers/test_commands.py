import json
from importlib.metadata import EntryPoint

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fusewise.cli import main
from fusewise_training import catalogue
from fusewise_training.architecture import Architecture, Fuser, Member
from fusewise_training.demo import simulation
from fusewise_training.evaluation.comparison import compare
from fusewise_training.evaluation.scores import confusion, per_class
from fusewise_training.export.graphs import largest
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fusers.mean import SOFT_VOTE
from fusewise_training.fusers.votes import normalised
from support.tables import blobs

CONFIG = """
name = "pair"
bundle = "pair.fusewise"
rate_hz = 1
sources = [{name = "wrist", url = "/dev/null"}, {name = "ankle", url = "/dev/zero"}]
sensors = [
    {name = "w", kind = "features", channels = ["wrist.a", "wrist.b", "wrist.c"]},
    {name = "a", kind = "features", channels = ["ankle.a", "ankle.b"]},
]
"""
NAMES = ["[bold]sit", "$\\oops$", "walk"]  # text that markup and plots must leave alone


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def pair(tmp_path):
    """A config and recordings in which the ankle knows nothing."""
    table = blobs(180, wrist=3, ankle=2)
    table.x[:, 3:] = np.random.default_rng(1).normal(size=(180, 2))
    rows = sorted(zip(table.groups, table.y, table.x.tolist(), strict=True), key=lambda row: row[:2])
    lines = [f"p{group},{NAMES[y]},{','.join(map(str, x))}" for group, y, x in rows]
    (tmp_path / "data").mkdir()
    (tmp_path / "data/all.csv").write_text(
        "\n".join(["group,label,wrist.a,wrist.b,wrist.c,ankle.a,ankle.b", *lines])
    )
    (tmp_path / "pair.toml").write_text(CONFIG)
    return tmp_path / "pair.toml", tmp_path / "data"


def lda(view):
    return Member("lda", view, lambda _: LinearDiscriminantAnalysis())


def add_boldest():
    fuser = Fuser("max", lambda *_: lambda p, _: normalised(largest(p, 1)), False, True, True, maskable=False)

    def build(layout, _):
        views = (layout.view("paper", sensors=[index]) for index in range(len(layout.sensors)))
        return Architecture("boldest", tuple(map(lda, views)), fuser)

    catalogue.register("boldest", build, "the surest sensor")


def test_architectures_lists_the_contracts_names_first():
    listed = json.loads(run("architectures", "--json").stdout)
    assert " ".join(each["name"] for each in listed[:15]) == (
        "aggregation vote-shuffled vote-views vote-classifiers stack-shuffled stack-views stack-classifiers "
        "adaboost majority-vote highest-rank borda-count bayes-belief behavior-knowledge-space "
        "logistic-regression fuzzy-integral"
    )
    assert "behavior-knowledge-space" in run("architectures").stdout


def test_a_users_architecture_is_found_trained_and_pinned(pair, monkeypatch):
    monkeypatch.setattr(catalogue, "_rows", dict(catalogue._rows))
    monkeypatch.setattr(catalogue, "add_boldest", add_boldest, raising=False)
    point = EntryPoint("boldest", "fusewise_training.catalogue:add_boldest", catalogue.PLUGINS)
    monkeypatch.setattr(catalogue, "entry_points", lambda group: [point])
    catalogue._load_plugins.cache_clear()
    config, data = pair
    run("train", config, data, "--architectures", "boldest,fuzzy-integral")
    for name in ("boldest", "fuzzy-integral"):
        decisions = list(
            map(json.loads, run("replay", config, data / "all.csv", "--pin", name).stdout.splitlines())
        )
        assert {each["architecture"] for each in decisions} == {name}
        assert np.mean([each["label"] == NAMES[i // 10 % 3] for i, each in enumerate(decisions)]) > 0.6


def test_evaluate_tells_which_source_matters(pair, tmp_path):
    result = run("evaluate", *pair, "--architectures", "svm,vote-sensors", "--out", tmp_path / "out")
    found = json.loads((tmp_path / "out/evaluation.json").read_text())
    assert found["sources"]["wrist alone"] > found["sources"]["ankle alone"] + 0.25
    assert not found["fusion_helps"]
    assert found["verdict"] in result.stdout
    assert all(name in result.stdout for name in NAMES)
    best = found["architectures"][0]
    assert list(best["per_group"]) == [f"p{index}" for index in range(6)]
    assert best["gain"] == pytest.approx(best["accuracy"] - found["best_single_accuracy"])
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == {
        "architectures",
        "sources",
        "confusion",
    }


def test_fusion_is_said_to_help_when_no_member_knows_enough():
    table = blobs(1200, classes=6, a=2, b=2, c=2)
    members = tuple(lda(table.layout.view(sensors=[index])) for index in range(3))
    rows = [Architecture("vote", members, SOFT_VOTE), Architecture("first", members[:1], SOFT_VOTE)]
    found = compare(OutOfFoldCache(table, table.groups % 3, 0), rows, {}, list("uvwxyz"), [])
    assert found.fusion_helps
    assert found.verdict.startswith("Fusion helps: vote is ") and "points ahead of" in found.verdict


def test_scores_by_class():
    scores = per_class(confusion(np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 1, 1]), 3))
    assert scores["precision"] == pytest.approx([1, 2 / 3, 0])
    assert scores["recall"] == pytest.approx([2 / 3, 1, 0])
    assert scores["f_score"] == pytest.approx([0.8, 0.8, 0])
    assert scores["false_alarm_rate"] == pytest.approx([0, 1 / 3, 0])


def test_evaluate_scores_a_bundle_on_a_stranger(trained, tmp_path):
    new = simulation.write_recordings(tmp_path / "new", [100], windows=6)
    found = json.loads(run("evaluate", trained.config_path, new, "--bundle", "--json").stdout)
    assert found["windows"] == 6 * len(simulation.ACTIVITIES)
    assert found["accuracy"] > 0.8
    assert "windows, F-score" in run("evaluate", trained.config_path, new, "--bundle", trained.bundle).stdout
    assert "gone" in run("evaluate", trained.config_path, new, "--bundle", tmp_path / "gone", status=2).stderr


def test_a_new_domain_is_unlike_until_it_is_added(pair, tmp_path):
    before = json.loads(run("recommend", *pair, "--json").stdout)
    assert before["unlike"]
    assert [each["value"] for each in before["characteristics"][:2]] == [3, 180]
    assert "unlike anything" in run("recommend", *pair).stdout

    add = ["study", "add", *pair, "--meta", tmp_path / "meta", "--repeats", 1, "--trees", 5, "--domain"]
    assert "a new name" in run(*add, "gas", status=2).stderr
    assert "96 datasets" in run(*add, "limbs").stdout
    run("study", "rebuild", tmp_path / "meta", "--form", "pca")
    after = json.loads(run("recommend", *pair, "--json", "--meta", tmp_path / "meta").stdout)
    assert (after["unlike"], after["nearest"]) == (False, "pair")
