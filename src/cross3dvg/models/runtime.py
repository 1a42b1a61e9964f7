"""Exported networks on ONNX Runtime."""

from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.errors import InputError


class OnnxNetwork:
    def __init__(self, path: Path, is_optimised: bool = False) -> None:
        """A graph that `is_optimised` already loads three times as fast."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # The networks are too small to gain from threads; the finder runs its two scales side by side instead.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # Every scan has other shapes, so planned memory is never reused.
        options.enable_mem_pattern = False
        if is_optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(f"{path}: missing, or not a readable ONNX network") from error
        self._inputs = [argument.name for argument in self._session.get_inputs()]
        self._outputs = [result.name for result in self._session.get_outputs()]

    def __call__(self, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        results = self._session.run(None, {name: inputs[name] for name in self._inputs})
        return dict(zip(self._outputs, results, strict=True))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
