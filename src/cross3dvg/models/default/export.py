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
from cross3dvg.models.default.predict import member_name
from cross3dvg.models.finder.predict import Finder
from cross3dvg.models.localiser.predict import Localiser, SceneRanker
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.models.torch_runner import torch_runner
from cross3dvg.synthetic.demo_room import demo_room

OPSET = 18
UNUSED_AT_INFERENCE = ("log_reach", "first_scores", "label_logits")
SQUARE = ("geometry", "offsets", "towards", "pairs", "duplicates")
FREE_AXES = {"chances": [0, 1], "renamed": [0, 1], "words": [1], "speaker": [1]}
FREE_AXES |= {name: [] for name in ("spoken", "names", "slots", "whole")}
"""The axes whose length varies. For other inputs it is the first, or for the localiser's SQUARE ones the first two."""


class _Outputs(nn.Module):
    def __init__(self, network: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.network(*inputs)
        return tuple(outputs[name] for name in self.names)


def export_networks(
    finders: Sequence[nn.Module],
    localisers: Sequence[nn.Module],
    classes: Sequence[str],
    lexicon: Lexicon,
    folder: Path,
) -> None:
    calls = {}

    def recording(networks: nn.Module, name: str, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        outputs = torch_runner(networks)(name, inputs)
        calls[name] = inputs, [key for key in outputs if key not in UNUSED_AT_INFERENCE]
        return outputs

    table = Finder([partial(recording, finders[0])], classes).find(demo_room().points)
    localiser = Localiser([partial(recording, localisers[0])], classes, lexicon)
    SceneRanker(localiser, table)(["the chair next to the table"], None)
    for member, networks in (*enumerate(finders), *enumerate(localisers)):
        for name, network in networks.named_children():
            _export(network, *calls[name], name in ("scene", "match"), folder / f"{member_name(name, member)}.onnx")


def _export(network: nn.Module, inputs: dict[str, Any], outputs: list[str], pairwise: bool, path: Path) -> None:
    names = list(inspect.signature(network.forward).parameters)
    axes = {name: FREE_AXES.get(name, [0, 1] if pairwise and name in SQUARE else [0]) for name in names}
    traced = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Outputs(network, outputs).eval(),
            tuple(torch.as_tensor(inputs[name]) for name in names),
            traced,  # type: ignore[arg-type]
            input_names=names,
            output_names=outputs,
            dynamic_axes={name: {axis: f"{name}_{axis}" for axis in free} for name, free in axes.items()},
            opset_version=OPSET,
            dynamo=False,
        )
    options = onnxruntime.SessionOptions()
    # Higher levels would tie the file to this processor and this release of ONNX Runtime.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with replacing(path) as scratch:
        options.optimized_model_filepath = str(scratch)
        onnxruntime.InferenceSession(traced.getvalue(), options, providers=["CPUExecutionProvider"])
        # It also lists every operator set that it knows, some of which an older release would refuse.
        model = onnx.load(scratch, format="protobuf")
        del model.opset_import[:]
        model.opset_import.append(onnx.helper.make_opsetid("", OPSET))
        scratch.write_bytes(model.SerializeToString())
