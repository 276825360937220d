"""Intel Macs stop at onnxruntime 1.23, which misreads a tree whose root has two children of one number."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from fusewise.model import graph


def two_trees():
    """The first root has leaf 1 and branch 1 for children. The second tree is leaf 3 alone."""
    node = helper.make_node(
        "TreeEnsemble",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=2,
        tree_roots=[0, 2],
        nodes_splits=numpy_helper.from_array(np.float32([0, 1, 0])),
        nodes_modes=numpy_helper.from_array(np.zeros(3, np.uint8)),
        nodes_featureids=[0, 0, 0],
        nodes_truenodeids=[1, 0, 3],
        nodes_trueleafs=[1, 1, 1],
        nodes_falsenodeids=[1, 2, 3],
        nodes_falseleafs=[0, 1, 1],
        leaf_targetids=[0, 0, 0, 1],
        leaf_weights=numpy_helper.from_array(np.float32([10, 11, 12, 13])),
    )
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, None]) for name in "xy")
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
    model = helper.make_model(
        helper.make_graph([node], "trees", [x], [y]), opset_imports=opsets, ir_version=10
    )
    return model.SerializeToString()


def test_an_old_onnxruntime_is_given_no_such_root_and_the_answers_are_right(monkeypatch):
    given, session = [], graph.ort.InferenceSession
    monkeypatch.setattr(graph, "OLD_RUNTIME", True)
    monkeypatch.setattr(
        graph.ort, "InferenceSession", lambda data, *a, **k: given.append(data) or session(data, *a, **k)
    )
    answers = graph.Graph(two_trees())(np.float32([[-1], [0.5], [5]]))
    assert answers.tolist() == [[11, 13], [10, 13], [12, 13]]
    lists = {one.name: one.ints for one in onnx.load_from_string(given[0]).graph.node[0].attribute}
    for root in lists["tree_roots"]:
        assert lists["nodes_truenodeids"][root] != lists["nodes_falsenodeids"][root]
