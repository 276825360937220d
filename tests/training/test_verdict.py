"""Intervals, counts of windows, and the verdict that is drawn from them."""

import numpy as np
import pytest

from fusewise.config import parse_config
from fusewise_training.demo import simulation
from fusewise_training.evaluation.scores import Scores, score_names
from fusewise_training.evaluation.verdict import verdict
from fusewise_training.evaluation.wording import classifier_name, percent, span
from fusewise_training.features.table import Layout
from fusewise_training.features.training_set import load_training_set
from fusewise_training.fitting.held_out import apart
from fusewise_training.fitting.intervals import interval, units_of
from fusewise_training.members.linear import lda


def scores(people, **answers):
    """Each of the `people` gives these lists of answers, which are named after their true class."""
    rows = [(true, said, f"p{n}") for n in range(people) for true in answers for said in answers[true]]
    return Scores(**score_names(*zip(*rows, strict=True), list(answers)))


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize(("people", "a", "b"), [(3, 8, 2), (6, 9, 1), (20, 4, 1)])
def test_an_interval_covers_the_truth_though_people_differ(people, a, b, balanced):
    rng, groups = np.random.default_rng(0), np.repeat(range(people), 200)
    true = np.tile(np.repeat(range(4), [110, 60, 20, 10]), people)
    units, bounds = units_of(true, groups), []
    for _ in range(200):
        correct = rng.random(len(true)) < rng.beta(a, b, people)[groups]
        bounds.append(interval(correct, true, units, len(true), balanced))
    low, high = np.transpose(bounds)
    assert np.mean((low <= a / (a + b)) & (a / (a + b) <= high)) >= 0.92
    assert np.median(high - low) < 1 / np.sqrt(people)


def test_overlapped_copies_do_not_narrow_an_interval():
    def bounds(copies):
        true = np.repeat(range(3), 10 * copies)
        return interval(np.repeat(np.arange(30) % 5 > 0, copies), true, units_of(true, 0 * true), 30)

    assert bounds(8) == pytest.approx(bounds(1))


def test_windows_are_counted_without_overlap(tmp_path):
    config = parse_config(simulation.CONFIG.format(port="/dev/null"), tmp_path)
    for person, name in [(person, name) for person in range(2) for name in ("resting", "walking")]:
        simulation.write_csv(tmp_path / f"p{person}/{name}.csv", simulation.simulate(name, 6, person))
    found = load_training_set(config, tmp_path, "paper", "{group}/{label}.csv", faults=())
    assert len(found.table.y) > 50
    assert np.concatenate(apart(config, found.clips)).sum() == 24


def test_a_perfect_score_from_a_minute_is_not_trusted():
    found = scores(1, a="a" * 9, b="b" * 9, c="c" * 9)
    said = verdict(found, "time")
    assert found.interval[0] < 0.85 and found.interval[1] == pytest.approx(1)
    assert not said.trusted and "100% cannot be trusted" in said.quality and "only 27 windows" in said.quality
    assert "every class with other people or on other days" in said.advice


def test_rare_weak_classes_are_named_beside_a_high_accuracy():
    said = verdict(scores(20, a="a" * 900, b="bbbbaaaaa", c="cbb"))
    assert said.quality.startswith("The model is poor") and "99% hides rare classes" in said.quality
    assert said.findings == [
        "Weak, at under 80% correct: c (33%) and b (44%).",
        "Most confused: c is taken for b (67%); b is taken for a (56%).",
    ]
    assert said.advice.startswith("Record next: more of c and b;")


def test_a_good_model_is_called_good_and_a_guess_a_guess():
    found = scores(20, a="a" * 30, b="b" * 30)
    assert verdict(found).trusted and "very good" in verdict(found).quality
    assert not verdict(found, at_chance=True).trusted


def test_a_class_that_was_never_learnt_is_asked_for_and_not_called_weak():
    said = verdict(scores(5, a="a" * 30, new="a" * 30), unlearnt=["new"])
    assert said.findings == ["No class that it learnt scores under 80%."]
    assert "new, which training never saw" in said.advice


def test_figures_claim_no_more_than_is_known():
    assert [percent(0.8412), percent(0.8412, (0.8, 0.88)), percent(0.9999)] == ["84%", "84.1%", "99.9%"]
    assert span((0.9991, 0.9999)) == "99–100%"


def test_a_classifier_on_many_sensors_has_a_short_name():
    layout = Layout.plain(**{f"sensor{n}": 1 for n in range(16)})
    names = [classifier_name(lda(layout, tuple(range(count)), "clean"), layout) for count in (16, 8)]
    assert names[0] == "a linear classifier on all sensors" and names[1].endswith("sensor3 and 4 more")
