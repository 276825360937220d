"""Helpers for writing ONNX graphs with spox."""

from collections.abc import Callable
from functools import cache

import numpy as np
import spox
import spox.opset.ai.onnx.ml.v5 as ml
import spox.opset.ai.onnx.v21 as op
from numpy.typing import ArrayLike
from onnx import ModelProto, helper
from spox import Var

Shape = tuple[int | str, ...]

IR_VERSION = 10  # onnx writes a newer one than onnxruntime reads
DOMAIN = "fusewise"  # of the functions that a graph defines


def build(function: Callable[..., Var], output: str, **inputs: Shape) -> bytes:
    """The graph of `function`, whose float32 inputs have these names and shapes."""
    arguments = {name: spox.argument(spox.Tensor(np.float32, shape)) for name, shape in inputs.items()}
    result = function(*arguments.values())
    model = spox.build(arguments, {output: result})
    model.ir_version = IR_VERSION
    _wrap_forests(model)
    onnx: bytes = model.SerializeToString()
    return onnx


def _wrap_forests(model: ModelProto) -> None:
    """Put each forest in a function, which saves a device two fifths of the forest's memory.

    onnxruntime keeps a second copy of a graph's own nodes, but discards a function once it has inlined it.
    """
    opsets = list(model.opset_import)
    for node in model.graph.node:
        if node.op_type == "TreeEnsemble":
            name, ends = f"forest{len(model.functions)}", (list(node.input), list(node.output))
            model.functions.append(helper.make_function(DOMAIN, name, *ends, [node], opsets))
            node.CopyFrom(helper.make_node(name, *ends, domain=DOMAIN))
    if model.functions:
        model.opset_import.append(helper.make_opsetid(DOMAIN, 1))


def floats(value: ArrayLike) -> Var:
    return _scalar(value) if isinstance(value, int | float) else op.const(np.asarray(value, np.float32))


@cache  # making a constant takes a millisecond, and the same few are used hundreds of times
def _scalar(value: float) -> Var:
    return op.const(np.float32(value))


@cache
def ints(*values: int) -> Var:
    return op.const(np.asarray(values, np.int64))


def take(x: Var, indices: ArrayLike, axis: int = 1) -> Var:
    places, rank = np.asarray(indices, np.int64), len(x.unwrap_tensor().shape or ())
    if rank == 2 and axis == places.ndim == 1 and places.size and places.min() >= 0:
        # The same as Gather, which takes ten times as long to pick single numbers.
        return ml.array_feature_extractor(x, op.const(places))
    return op.gather(x, op.const(places), axis=axis)


def total(x: Var, axis: int, keep: bool = False) -> Var:
    return op.reduce_sum(x, ints(axis), keepdims=keep)


def mean(x: Var, axis: int, keep: bool = False) -> Var:
    return op.reduce_mean(x, ints(axis), keepdims=keep)


def largest(x: Var, axis: int, keep: bool = False) -> Var:
    return op.reduce_max(x, ints(axis), keepdims=keep)


def smallest(x: Var, axis: int, keep: bool = False) -> Var:
    return op.reduce_min(x, ints(axis), keepdims=keep)


def ratio(top: Var, bottom: Var) -> Var:
    """A division that is safe where a non-negative `bottom` is zero."""
    return op.div(top, op.max([bottom, floats(1e-12)]))


def width_of(x: Var) -> int:
    """The size of the second axis."""
    shape = x.unwrap_tensor().shape
    assert shape is not None and isinstance(shape[1], int)
    return shape[1]
