"""ONNX graphs, ready to run."""

import os
import threading

import onnxruntime as ort

from fusewise.base.samples import Array


class Graph:
    """Called with its inputs in order; returns its only output."""

    def __init__(self, onnx: bytes, arena: bool = False, few_shapes: bool = False) -> None:
        """An `arena` keeps the memory of the largest call, which spares large graphs their page faults.

        With `few_shapes` of input, a plan of the memory is kept for each, which makes calls faster.
        """
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1  # more threads spin, and burn a core between windows
        options.enable_cpu_mem_arena = arena
        options.enable_mem_pattern = few_shapes
        options.add_session_config_entry("session.disable_prepacking", "1")  # a second copy of the weights
        options.graph_optimization_level = (
            ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        )  # the rest gains nothing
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


class Graphs(dict[str, Graph]):
    """By name. Those that are `spare` are loaded when first asked for: as bytes they take less memory."""

    def __init__(self, loaded: dict[str, Graph], spare: dict[str, bytes]) -> None:
        super().__init__(loaded)
        self._spare, self._lock = spare, threading.Lock()  # lessons are learnt in another thread

    def __missing__(self, name: str) -> Graph:
        with self._lock:
            if name not in self:
                self[name] = Graph(self._spare.pop(name))
        return self[name]
