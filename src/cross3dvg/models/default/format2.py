"""Runs of format 2, whose weights lie inside optimised ONNX graphs, under older names."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.models.default.files import Part, graph_path, member_name
from cross3dvg.models.runtime import OnnxNetwork

NETWORKS = {"finder": ("patches", "screen", "namer"), "localiser": ("scene", "sentence", "match")}
RENAMED = {"patches": "superpoints", "patch_classes": "superpoint_classes", "patch_areas": "superpoint_areas"}
RENAMED |= {"chances": "probabilities", "class_chances": "class_probabilities"}
"""Networks, inputs, outputs and parts of weights' names: then and now."""
SLOT_OUTPUTS = ("spoken", "names", "slots", "whole")
LSTM_GATES = [0, 2, 3, 1]
"""Where torch's input, forget, cell and output gates lie among ONNX's."""


def current_name(name: str) -> str:
    return ".".join(RENAMED.get(part, part) for part in name.split("."))


class OldNetwork:
    """One of the run's own graphs, which takes and gives today's names."""

    def __init__(self, folder: Path, network: str, member: int) -> None:
        (old,) = (name for names in NETWORKS.values() for name in names if current_name(name) == network)
        self._network = OnnxNetwork(graph_path(folder, member_name(old, member)), weights={})

    def __call__(self, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        """The graphs take one sentence at a time, with no padding."""
        if "words" in inputs:
            rows = [{"words": words[words >= 0][None]} for words in inputs["words"]]
        elif "slots" in inputs:
            rows = [{name: inputs[name][[row]] for name in SLOT_OUTPUTS} for row in range(len(inputs["slots"]))]
        else:
            return self._run(inputs)
        outputs = [self._run(inputs | row) for row in rows]
        return {name: np.concatenate([output[name] for output in outputs]) for name in outputs[0]}

    def _run(self, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        outputs = self._network({name: inputs[current_name(name)] for name in self._network.inputs})
        return {current_name(name): values for name, values in outputs.items()}


def recover_weights(folder: Path, part: Part, member: int) -> dict[str, np.ndarray]:
    """The weights that the graphs were exported from, by their names in torch."""
    import onnx

    weights: dict[str, np.ndarray] = {}
    for network in NETWORKS[part]:
        path = graph_path(folder, member_name(network, member))
        try:
            graph = onnx.load(path, format="protobuf", load_external_data=False).graph
        except Exception as error:  # The system's errors, and protobuf's.
            raise InputError(f"{path}: missing, or not a readable ONNX network") from error
        arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        weights |= {current_name(f"{network}.{name}"): values for name, values in _named(graph, arrays).items()}
    return {name: np.array(values, order="C") for name, values in weights.items()}


def _named(graph: Any, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The export folded some weights into nameless constants. The nodes that use them are named after their modules."""
    named = {name.removeprefix("network."): values for name, values in arrays.items() if name.startswith("network.")}
    scalars = []
    for node in graph.node:
        folded = [arrays[name] for name in node.input if name.startswith("onnx::") and name in arrays]
        if node.op_type == "LSTM":
            of_input, of_state, biases = (arrays[name][0] for name in node.input[1:4])
            parts = zip(
                ("weight_ih", "weight_hh", "bias_ih", "bias_hh"),
                (of_input, of_state, *np.split(biases, 2)),
                strict=True,
            )
            for name, values in parts:
                gates = np.split(values, len(LSTM_GATES))
                named[f"{node.name.split('/')[2]}.{name}_l0"] = np.concatenate([gates[gate] for gate in LSTM_GATES])
        elif folded and (module := re.match(r"/network/(.+?)/MatMul", node.name)):
            named[f"{module[1].replace('/', '.')}.weight"] = folded[0].T
        else:
            scalars += [values for values in folded if values.dtype == np.float32 and not values.ndim]
    if scalars:
        # The quadratic weight is used before the linear one.
        named["likeness_weights"] = np.array(scalars[::-1])
    return named
