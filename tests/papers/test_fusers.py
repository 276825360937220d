"""Each fuser against an example worked by hand, and voting and stacking against scikit-learn's."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline

from fusewise.model.graph import Graph
from fusewise_training import catalogue
from fusewise_training.architecture import Fuser
from fusewise_training.fitting.cache import OutOfFoldCache
from fusewise_training.fusers import beliefs, votes, weights
from fusewise_training.fusers.exporting import export_fuser
from fusewise_training.fusers.trio import STACK_TRIO
from fusewise_training.members.fitted import fit_member
from support.tables import blobs

THREE = [[0.5, 0.3, 0.2], [0.5, 0.4, 0.1], [0.1, 0.6, 0.3]]  # three members, three classes


def fuse(fuser, row, outputs=None, y=(0,), mask=None):
    row = np.array([row], np.float32)
    onnx = export_fuser(fuser, row if outputs is None else np.array(outputs, np.float32), np.array(y), 0)
    return Graph(onnx)(row, np.array([mask or [1] * row.shape[1]], np.float32))[0]


def said(*labels):
    return np.eye(2)[np.array(labels)]


def near(*values, by=1e-4):
    return pytest.approx(np.array(values) / sum(values), abs=by)


# Four training rows of two members. The first is right three times, the second twice.
SEEN, TRUE = said((0, 0), (0, 1), (1, 1), (0, 0)), (0, 0, 1, 1)


def test_majority_vote():
    assert fuse(votes.MAJORITY_VOTE, THREE) == near(2, 1, 0)
    assert fuse(votes.MAJORITY_VOTE, THREE, mask=[0, 1, 1]) == near(1, 1, 0)


def test_borda_count():
    assert fuse(votes.BORDA_COUNT, THREE) == near(2 + 2 + 0, 1 + 1 + 2, 0 + 0 + 1)


def test_highest_rank():
    assert fuse(votes.HIGHEST_RANK, THREE) == near(1, 1, 0, by=0.01)
    assert fuse(votes.HIGHEST_RANK, THREE, mask=[1, 1, 0]) == near(1, 0, 0)


def test_highest_rank_favours_no_class_in_a_tie():
    outputs = np.random.default_rng(0).dirichlet(np.ones(3), (3000, 8)).astype(np.float32)
    graph = Graph(export_fuser(votes.HIGHEST_RANK, outputs, None, 0))
    wins = np.bincount(graph(outputs, np.ones((3000, 8), np.float32)).argmax(axis=1))
    assert wins.min() > 850


def test_bayes_belief():
    # When the first said 0, the truth was 0 twice and 1 once; when the second said 1, each once.
    assert fuse(beliefs.BAYES_BELIEF, said(0, 1), SEEN, TRUE) == near(2.5 * 1.5, 1.5 * 1.5)
    assert fuse(beliefs.BAYES_BELIEF, said(1, 1), SEEN, TRUE) == near(0.5 * 1.5, 1.5 * 1.5)


def test_knowledge_space():
    assert fuse(beliefs.KNOWLEDGE_SPACE, said(0, 1), SEEN, TRUE) == near(1 + 0.25, 0.25)
    assert fuse(beliefs.KNOWLEDGE_SPACE, said(0, 0), SEEN, TRUE) == near(1 + 0.5, 1)
    assert fuse(beliefs.KNOWLEDGE_SPACE, said(1, 0), SEEN, TRUE) == near(1, 1)  # never seen: the vote
    assert fuse(beliefs.KNOWLEDGE_SPACE, said(0, 1), SEEN, TRUE, mask=[1, 0]) == near(2 + 0.5, 1)


def test_knowledge_space_grows_with_rows_not_with_classes_to_the_power_of_members():
    outputs = np.random.default_rng(0).random((200, 12, 30), np.float32)
    assert (
        len(export_fuser(beliefs.KNOWLEDGE_SPACE, outputs, np.arange(200) % 30, 0)) < 100_000
    )  # 30**12 tuples are possible


def test_sugeno_integral():
    # Densities 0.2, 0.3 and 0.1 give λ = 3.109; the first two together measure 0.5 + 0.06 λ = 0.6865.
    fuser = Fuser(
        "sugeno", lambda *_: beliefs.sugeno(np.array([[0.2] * 2, [0.3] * 2, [0.1] * 2])), True, True, True
    )
    assert fuse(fuser, [[0.9, 0.1], [0.8, 0.2], [0.4, 0.6]]) == near(0.6865, 0.2, by=1e-3)


def test_fuzzy_integral_takes_f_scores_as_densities():
    # F-scores for classes 0 and 1: the first member's are 4/5 and 2/3, the second's 1/2 and 1/2.
    assert fuse(beliefs.FUZZY_INTEGRAL, said(0, 1), SEEN, TRUE) == near(4 / 5, 1 / 2)
    assert fuse(beliefs.FUZZY_INTEGRAL, said(1, 0), SEEN, TRUE) == near(1 / 2, 2 / 3)


def test_logistic_regression():
    # The first member is right four times in five, and the second says nothing about the truth.
    seen = said(*[(first, second) for first in (0, 0, 0, 0, 1, 1, 1, 1, 1, 0) for second in (0, 1)] * 200)
    true = ([0] * 10 + [1] * 10) * 200
    assert fuse(weights.LOGISTIC_REGRESSION, said(0, 1), seen, true) == near(4, 1, by=0.005)


def test_single_best():
    row = [[0.7, 0.3], [0.1, 0.9]]
    assert fuse(weights.SINGLE_BEST, row, SEEN, TRUE) == near(0.7, 0.3)
    assert fuse(weights.SINGLE_BEST, row, SEEN, TRUE, mask=[0, 1]) == near(0.1, 0.9)


def test_greedy_average():
    # One errs on one row and the other on four others: w² + 4 (1 - w)² is least at w = 4/5.
    seen = said((1, 0), (0, 1), (0, 1), (0, 1), (0, 1))
    assert fuse(weights.GREEDY_AVERAGE, said(0, 1), seen, [0] * 5) == near(4, 1)


def test_stack_trio_learns_that_a_member_is_always_wrong():
    seen, true = said(*[(1, 0), (1, 1), (0, 0), (0, 1)] * 25), [0, 0, 1, 1] * 25
    assert fuse(STACK_TRIO, said(1, 1), seen, true) == near(0.5 + 1 + 1, 0.5, by=0.02)  # the product abstains


def test_traits_are_the_papers():
    def having(trait):
        return {fuser.name for fuser in catalogue.SECOND_PAPER if getattr(fuser, trait)}

    assert having("class_conscious") == {"highest-rank", "borda-count", "fuzzy-integral"}
    assert having("soft") == having("class_conscious") | {"logistic-regression"}
    assert having("trained") == {
        "bayes-belief",
        "behavior-knowledge-space",
        "logistic-regression",
        "fuzzy-integral",
    }


@pytest.mark.parametrize("name", [name for name in catalogue.FIRST_PAPER if "-" in name])
def test_voting_and_stacking_match_scikit_learn(name):
    table, new = blobs(200, classes=5), blobs(200, classes=5, seed=1)
    architecture = catalogue.first_paper(table.layout, 0, trees=16)[name]  # sixteenths are exact in float32
    folds = table.groups % 3
    outputs = np.stack([fit_member(each, table, 0).probabilities(new.x) for each in architecture.members], 1)
    ours = Graph(OutOfFoldCache(table, folds, 0).fuser(architecture))(outputs, np.ones((200, 3), np.float32))

    members = [
        (str(index), make_pipeline(make_column_transformer(("passthrough", list(each.view))), each.make(0)))
        for index, each in enumerate(architecture.members)
    ]
    if name.startswith("vote"):
        assert (ours.argmax(1) == VotingClassifier(members).fit(table.x, table.y).predict(new.x)).all()
    else:
        forest = RandomForestClassifier(16, random_state=0)
        theirs = StackingClassifier(members, forest, stack_method="predict_proba", cv=PredefinedSplit(folds))
        np.testing.assert_allclose(ours, theirs.fit(table.x, table.y).predict_proba(new.x), atol=1e-6)
