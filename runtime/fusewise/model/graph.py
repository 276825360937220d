"""One ONNX graph, ready to run."""

import os

import onnxruntime as ort

from fusewise.base.samples import Array

OLD_RUNTIME = tuple(map(int, ort.__version__.split(".")[:2])) < (1, 31)  # Intel Macs get nothing past 1.23


class Graph:
    """Called with its inputs in order; returns its only output."""

    def __init__(self, onnx: bytes, arena: bool = False) -> None:
        """An `arena` keeps the memory of the largest call. It spares large graphs their page faults."""
        if OLD_RUNTIME and b"TreeEnsemble" in onnx:
            onnx = renumber_leaves(onnx)
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1  # more threads spin, and burn a core between windows
        options.enable_cpu_mem_arena = arena
        options.enable_mem_pattern = False  # it would keep a block for each size of batch
        options.log_severity_level = 4  # errors are raised; they need not be printed too
        # Otherwise a graph could name files in the working folder as its weights.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        self._session = ort.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
        self._session.disable_fallback()
        self._session._model_bytes = None  # a second copy of the weights, kept only for falling back
        self.inputs: list[str] = [put.name for put in self._session.get_inputs()]
        self.outputs: list[str] = [put.name for put in self._session.get_outputs()]
        self.input_width: int = self._session.get_inputs()[0].shape[-1]
        self.width: int = self._session.get_outputs()[0].shape[-1]

    def __call__(self, *inputs: Array) -> Array:
        result: Array = self._session.run(self.outputs, dict(zip(self.inputs, inputs, strict=True)))[0]
        return result


def renumber_leaves(graph: bytes) -> bytes:
    """The same graph, in a form that old versions of onnxruntime read correctly.

    A TreeEnsemble numbers its leaves and its branches apart. Those versions answer with the wrong leaf if a
    root's two children have the same number: a leaf and a branch, or one leaf on both sides. So such a root
    is pointed at a copy of its leaf, with a new number.
    """
    import onnx  # in the plain install only where onnxruntime is old

    model = onnx.load_from_string(graph)
    for node in (node for node in model.graph.node if node.op_type == "TreeEnsemble"):
        named = {attribute.name: attribute for attribute in node.attribute}
        true_ids, false_ids = named["nodes_truenodeids"].ints, named["nodes_falsenodeids"].ints
        true_leaf, false_leaf = named["nodes_trueleafs"].ints, named["nodes_falseleafs"].ints
        targets, weights = named["leaf_targetids"].ints, named["leaf_weights"].t
        leaves = list(range(len(targets)))
        for root in named["tree_roots"].ints:
            if (leaf := true_ids[root]) == false_ids[root] and (true_leaf[root] or false_leaf[root]):
                (true_ids if true_leaf[root] else false_ids)[root] = len(leaves)
                leaves.append(leaf)
                targets.append(targets[leaf])
        weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights)[leaves]))
    renumbered: bytes = model.SerializeToString()
    return renumbered
