import numpy as np
import pytest
from onnx import checker, load_from_string
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fusewise.model.graph import Graph
from fusewise_training.architecture import Member
from fusewise_training.export.classifiers import ExportError, regressor
from fusewise_training.export.graphs import build, take
from fusewise_training.members import classic, forests
from fusewise_training.members.fitted import check_member, export_member, fit_member
from fusewise_training.members.neighbours import Neighbours, SupportVectors
from support.tables import blobs

VIEW = (0, 2, 3, 6)
MEMBERS = [*classic.eight(VIEW), *forests.three_kinds(VIEW, 10), forests.boosted(VIEW, 10)]
TABLE, NEW = blobs(200, classes=4), blobs(300, classes=4, seed=1)


def exported(member, table):
    fitted = fit_member(member, table, 0)
    return fitted, export_member(fitted, 7)


@pytest.mark.parametrize("member", MEMBERS, ids=lambda member: member.name)
def test_a_missing_class_a_lone_row_repeated_rows_and_a_constant_column(member):
    table = TABLE.rows(np.r_[np.flatnonzero(TABLE.y % 3 == 0), 2])  # classes 0 and 3, and one row of 2
    table.x[:] = table.x.round()
    table.x[:, 0] = 5
    fitted, onnx = exported(member, table)
    check_member(fitted, onnx, np.vstack([NEW.x, NEW.x.round()]))
    assert not Graph(onnx)(NEW.x)[:, 1].any()


def test_trees_branch_as_scikit_learn_does_one_step_either_side_of_a_threshold():
    fitted, onnx = exported(Member("tree", (0,), lambda _: DecisionTreeClassifier()), TABLE)
    at = fitted.estimator.tree_.threshold.astype(np.float32)
    x = np.concatenate([at, np.nextafter(at, np.float32(99)), np.nextafter(at, np.float32(-99))])
    check_member(fitted, onnx, np.tile(x[:, None], 7))


def test_trees_that_are_a_single_leaf():
    fitted, onnx = exported(forests.forest(VIEW, 20), TABLE.rows([0, 1]))
    assert any(tree.tree_.node_count == 1 for tree in fitted.estimator)
    check_member(fitted, onnx, NEW.x)


def test_a_regressor_with_several_targets():
    model = ExtraTreesRegressor(10, min_samples_leaf=3, random_state=0).fit(TABLE.x, TABLE.x[:, :3] * 5)
    graph = Graph(build(lambda x: regressor(model, x), "y", x=("N", 7)))
    np.testing.assert_allclose(graph(NEW.x), model.predict(NEW.x), atol=1e-5)


@pytest.mark.parametrize("columns", [[4], [6, 0, 0], [-1, 2], []])
def test_columns_are_taken_as_in_numpy(columns):
    graph = Graph(build(lambda x: take(x, columns), "y", x=("N", 7)))
    for x in NEW.x, NEW.x[:0]:
        np.testing.assert_array_equal(graph(x), x[:, columns], strict=True)


def test_other_estimators_go_through_skl2onnx():
    member = Member("lda", VIEW, lambda _: make_pipeline(MinMaxScaler(), LinearDiscriminantAnalysis()))
    check_member(*exported(member, TABLE), NEW.x)


def test_a_wrong_export_is_caught():
    fitted, _ = exported(forests.forest(VIEW, 10), TABLE)
    _, other = exported(forests.forest(VIEW, 11), TABLE)
    with pytest.raises(ExportError, match="member forest-10: ONNX and scikit-learn differ"):
        check_member(fitted, other, NEW.x)


def test_neighbours_are_scikit_learns_where_nothing_ties():
    ours, theirs = (kind().fit(TABLE.x, TABLE.y) for kind in (Neighbours, KNeighborsClassifier))
    np.testing.assert_allclose(ours.predict_proba(NEW.x), theirs.predict_proba(NEW.x))


@pytest.mark.parametrize("classes", [2, 4])
def test_the_svm_names_the_class_that_svc_does(classes):
    table = blobs(200, classes)
    ours = SupportVectors().fit(table.x, table.y).predict_proba(NEW.x).argmax(axis=1)
    assert np.mean(ours == SVC(gamma="auto").fit(table.x, table.y).predict(NEW.x)) > 0.98


def test_boosting_goes_past_one_round():
    hard = blobs(600, classes=6, only=2)
    assert len(fit_member(forests.boosted((0, 1), 20), hard, 0).estimator.estimators_) == forests.ROUNDS


def test_a_forest_is_exported_inside_a_function_and_the_model_is_valid():
    model = load_from_string(exported(Member("tree", VIEW, lambda _: DecisionTreeClassifier()), TABLE)[1])
    checker.check_model(model, full_check=True)
    assert "TreeEnsemble" not in {node.op_type for node in model.graph.node}
    assert [node.op_type for each in model.functions for node in each.node] == ["TreeEnsemble"]
