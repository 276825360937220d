"""One ONNX graph, ready to run."""

import os

import onnxruntime as ort

from fusewise.base.samples import Array


class Graph:
    """Called with its inputs in order; returns its only output."""

    def __init__(self, onnx: bytes, arena: bool = False) -> None:
        """An `arena` keeps the memory of the largest call. It spares large graphs their page faults."""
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
