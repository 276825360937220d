"""Trees and forests as compact graphs.

skl2onnx writes a weight for every class at every leaf, node by node in Python. Here one node finds
the leaf that a row reaches in each tree, and a table holds each distinct leaf once.
"""

from typing import Any

import numpy as np
import spox
import spox.opset.ai.onnx.v21 as op
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from spox import Var

from fusewise.base.samples import Array
from fusewise_training.export.graphs import IR_VERSION, floats, mean


def forest(estimator: Any, x: Var) -> Var:
    """[N, K]: the mean of the leaves that a row reaches, be they class shares or regression targets."""
    trees = [tree.tree_ for tree in getattr(estimator, "estimators_", [estimator])]
    leaves = np.concatenate([tree.value[tree.children_left < 0] for tree in trees]).astype(np.float32)
    leaves = leaves.reshape(len(leaves), -1)
    as_bytes = leaves.view(f"V{leaves[0].nbytes}").ravel()  # sorts far faster than rows do
    _, first, entries = np.unique(as_bytes, return_index=True, return_inverse=True)
    reached = _reach(trees, entries, x, estimator.n_features_in_)
    return mean(op.gather(floats(leaves[first]), op.cast(reached, to=np.int32)), 1)


def _reach(trees: list[Any], entries: Array, x: Var, width: int) -> Var:
    """[N, trees]: the entry of the leaf reached."""
    sizes = np.array([tree.node_count for tree in trees])
    roots, owner = sizes.cumsum() - sizes, np.repeat(np.arange(len(trees)), sizes)
    left, right, feature, threshold = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold")
    )
    leaf = left < 0
    branch = ~leaf
    branch[roots] = True  # a tree that is one leaf gets a branch with that leaf on both sides
    left, right = ((side.clip(0) + roots[owner])[branch] for side in (left, right))
    as_leaf, as_branch = leaf.cumsum() - 1, branch.cumsum() - 1
    number = np.where(leaf, as_leaf, as_branch)
    # scikit-learn compares float32 values with float64 thresholds. Rounding those down keeps every branch.
    splits = threshold[branch].astype(np.float32)
    splits = np.where(splits > threshold[branch], np.nextafter(splits, np.float32(-np.inf)), splits)

    node = helper.make_node(
        "TreeEnsemble",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=len(trees),
        nodes_splits=numpy_helper.from_array(splits),
        nodes_modes=numpy_helper.from_array(np.zeros(len(splits), np.uint8)),  # less than or equal
        leaf_weights=numpy_helper.from_array(entries.astype(np.float32)),
    )
    for name, values in {
        "tree_roots": as_branch[roots],
        "nodes_featureids": feature[branch].clip(0),
        "nodes_truenodeids": number[left],
        "nodes_trueleafs": leaf[left],
        "nodes_falsenodeids": number[right],
        "nodes_falseleafs": leaf[right],
        "leaf_targetids": owner[leaf],
    }.items():
        node.attribute.add(name=name, type=AttributeProto.INTS, ints=values.astype(int).tolist())
    graph = helper.make_graph(
        [node],
        "forest",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, width])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, len(trees)])],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
    return spox.inline(helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION))(x)["y"]
