"""Export the default model's networks to ONNX, tracing them on the inputs that inference really gives them."""

import inspect
import io
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch import nn

from cross3dvg.files import replacing
from cross3dvg.models.default.files import graph_path
from cross3dvg.models.finder.predict import Finder
from cross3dvg.models.localiser.predict import Localiser, SceneRanker
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.torch_runner import torch_runner
from cross3dvg.synthetic.demo_room import demo_room

OPSET = 18
UNUSED_AT_INFERENCE = ("log_reach", "first_scores", "label_logits")
SQUARE = ("geometry", "placing", "offsets", "towards", "pairs", "duplicates")
FREE_AXES = {"probabilities": [0, 1], "renamed": [0, 1], "words": [0, 1], "speaker": [1], "quoted": [0, 2]}
"""The axes whose length varies. For other inputs it is the first, or for the localiser's SQUARE ones the first two."""


class _Outputs(nn.Module):
    """Gives a network's outputs in order. Its weights keep the names that they have in a member's file."""

    def __init__(self, name: str, network: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.add_module(name, network)
        self.names = names

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = next(self.children())(*inputs)
        return tuple(outputs[name] for name in self.names)


def export_graphs(
    finder: nn.Module,
    localiser: nn.Module,
    classes: Sequence[str],
    more_classes: Sequence[str],
    lexicon: Lexicon,
    folder: Path,
) -> None:
    calls = {}

    def recording(networks: nn.Module, name: str, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        outputs = torch_runner(networks)(name, inputs)
        calls[name] = inputs, [key for key in outputs if key not in UNUSED_AT_INFERENCE]
        return outputs

    table = Finder([partial(recording, finder)], [*classes, *more_classes]).find(demo_room().points[::8])
    SceneRanker(Localiser([partial(recording, localiser)], classes, lexicon), table)(
        ["the chair next to the table", "a bed"], None
    )
    for name, network in (*finder.named_children(), *localiser.named_children()):
        traced = _traced(name, network, *calls[name], pairwise=hasattr(localiser, name))
        with replacing(graph_path(folder, name)) as scratch:
            _optimise(traced, scratch)
            scratch.write_bytes(_without_weights(onnx.load(scratch, format="protobuf")).SerializeToString())


def _traced(name: str, network: nn.Module, inputs: dict[str, Any], outputs: list[str], pairwise: bool) -> bytes:
    names = list(inspect.signature(network.forward).parameters)
    axes = {key: FREE_AXES.get(key, [0, 1] if pairwise and key in SQUARE else [0]) for key in names}
    traced = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Outputs(name, network, outputs).eval(),
            tuple(torch.as_tensor(inputs[key]) for key in names),
            traced,  # type: ignore[arg-type]
            input_names=names,
            output_names=outputs,
            dynamic_axes={key: {axis: f"{key}_{axis}" for axis in free} for key, free in axes.items()},
            opset_version=OPSET,
            dynamo=False,
            # As inputs, the weights are neither folded nor merged, and so keep their names.
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
        )
    return traced.getvalue()


def _optimise(graph: bytes, path: Path) -> None:
    options = onnxruntime.SessionOptions()
    # Higher levels would tie the file to this processor and this release of ONNX Runtime.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.log_severity_level = str(path), 3
    onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _without_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Each weight becomes a constant whose value comes from outside the file."""
    graph = model.graph
    inputs = {value.name: value for value in graph.input}
    for tensor in graph.initializer:
        if tensor.name in inputs:
            graph.input.remove(inputs[tensor.name])
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")
    # ONNX Runtime lists every operator set that it knows, some of which an older release would refuse.
    del model.opset_import[:]
    model.opset_import.append(onnx.helper.make_opsetid("", OPSET))
    return model
