"""Exported networks on ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.errors import InputError


class OnnxNetwork:
    def __init__(self, path: Path, threads: int = 1) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(threads, os.cpu_count() or 1)
        options.log_severity_level = 3
        # Every scan has other shapes, so planned memory is never reused; and idle threads must not spin.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.force_spinning_stop", "1")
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
