"""Exported networks on ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.errors import InputError


class OnnxNetwork:
    def __init__(self, path: Path, weights: Mapping[str, np.ndarray] | None = None) -> None:
        """`weights` fill a graph that we exported, which holds only their names."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # The networks are too small to gain from threads; the finder runs its two scales side by side instead.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # Every scan has other shapes, so planned memory is never reused.
        options.enable_mem_pattern = False
        if weights is not None:
            # Kept, since the session may go on reading their memory.
            self._weights = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
            # Our graphs were optimised when they were exported; only the weights are left to fold in.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        try:
            if weights:
                options.add_external_initializers(list(weights), self._weights)
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(f"{path}: missing, or not an ONNX network that fits its weights") from error
        self.inputs = [argument.name for argument in self._session.get_inputs()]
        self._outputs = [result.name for result in self._session.get_outputs()]

    def __call__(self, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        results = self._session.run(None, {name: inputs[name] for name in self.inputs})
        return dict(zip(self._outputs, results, strict=True))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
