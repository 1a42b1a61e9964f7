"""Checkpoints in the layout of the public VoteNet and of the paper's authors."""

import pickle
import re
import struct
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from cross3dvg.errors import InputError
from cross3dvg.models.paper.architecture import ModelName
from cross3dvg.models.paper.network.whole import PaperNetwork

Weights = Mapping[str, Tensor]

# Their names to ours: every rule that matches is applied, in this order.
RENAMES = [
    (r"^backbone_net\.sa", "backbone.down"),
    (r"^backbone_net\.fp", "backbone.up"),
    (r"^proposal\.vote_aggregation\.", "voting.aggregation."),
    (r"\.mlp(?:_module)?\.layer(\d)\.conv\.", r".stages.\1.linear."),
    (r"\.mlp(?:_module)?\.layer(\d)\.bn\.bn\.", r".stages.\1.norm."),
    (r"^vgen\.conv3\.", "voting.output."),
    (r"^vgen\.", "voting."),
    (r"^proposal\.(?:proposal\.0|conv1)\.", "head.conv1."),
    (r"^proposal\.(?:proposal\.1|bn1)\.", "head.bn1."),
    (r"^proposal\.(?:proposal\.3|conv2)\.", "head.conv2."),
    (r"^proposal\.(?:proposal\.4|bn2)\.", "head.bn2."),
    (r"^proposal\.proposal\.6\.", "head.output."),
    (r"\.conv1\.", ".stages.0.linear."),
    (r"\.bn1\.", ".stages.0.norm."),
    (r"\.conv2\.", ".stages.1.linear."),
    (r"\.bn2\.", ".stages.1.norm."),
    (r"^proposal\.detr\.(?:transformer\.decoder\.)?", "head.decoder."),
    (r"\.input_proj\.", ".input."),
    (r"\.self_attn\.attention\.", ".self_attention."),
    (r"\.multihead_attn\.attention\.", ".cross_attention."),
    (r"\.linear_offset\.", ".move."),
    (r"\.linear1\.", ".expand."),
    (r"\.linear2\.", ".contract."),
    (r"\.hidden_ffn\.", ".merge.0."),
    (r"\.hidden_norm\.", ".merge.1."),
    (r"\.class_embed\.", ".classify."),
    (r"\.bbox_embed\.layers\.0\.", ".box.0."),
    (r"\.bbox_embed\.layers\.1\.", ".box.2."),
    (r"\.attention\.fc_q\.", ".query."),
    (r"\.attention\.fc_k\.", ".key."),
    (r"\.attention\.fc_v\.", ".value."),
    (r"\.attention\.fc_o\.", ".output."),
    (r"^lang\.fc\.", "language.project.0."),
    (r"^lang\.layer_norm\.", "language.project.3."),
    (r"^lang\.lang_cls\.", "language.classify."),
    (r"^lang\.mhatt\.", "language.attention."),
    (r"^lang\.", "language."),
    (r"\.layer_norm\.", ".norm."),
    (r"^match\.match(_[23]d)?\.", r"localiser.score\1."),
    (r"^match\.(self|cross)_attn\.", r"localiser.\1_attention."),
    (r"^match\.features_concat\.", "localiser.narrow."),
    (r"^match\.proj_image\.", "localiser.project_views."),
    (r"^match\.fuse\.0\.", "localiser.fuse."),
]
NAMES_SHOWN = 3


def read_weights(path: Path) -> dict[str, Tensor]:
    """The file's tensors under their own names. Torch's restricted loader builds tensors and plain data alone."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (pickle.UnpicklingError, struct.error, RuntimeError, EOFError, OSError, ValueError, LookupError) as error:
        raise InputError(f"{path}: damaged, not a PyTorch checkpoint, or holding objects other than tensors") from error
    if isinstance(state, dict):
        state = state.get("model_state_dict", state)
    if not isinstance(state, dict) or not all(isinstance(tensor, Tensor) for tensor in state.values()):
        raise InputError(f"{path}: expected named tensors, on their own or under model_state_dict")
    return {str(name).removeprefix("module."): tensor for name, tensor in state.items()}


def our_name(name: str) -> str:
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def model_of(weights: Weights) -> ModelName:
    signs: dict[str, ModelName] = {
        "match.proj_image.": "multi-view",
        "proposal.detr.": "detr3d-trans",
        "match.cross_attn.": "votenet-trans",
        "match.": "votenet-mlp",
    }
    return next((model for sign, model in signs.items() if any(name.startswith(sign) for name in weights)), "votenet")


def load_strictly(network: PaperNetwork, weights: Weights, source: Path) -> None:
    """Every tensor must find its place, and every place its tensor, but for the mean sizes."""
    wanted = network.state_dict()
    found, faults = {"mean_sizes": network.mean_sizes}, []
    for name, tensor in weights.items():
        ours = our_name(name)
        if ours.startswith("localiser.narrow.") and network.architecture.model == "votenet-trans":
            continue  # stored, but never used
        found[ours] = tensor.flatten(1) if tensor.ndim > 2 else tensor
        if ours not in wanted:
            faults.append(f"{name} is unexpected")
        elif found[ours].shape != wanted[ours].shape:
            faults.append(f"{name} has shape {tuple(found[ours].shape)}, not {tuple(wanted[ours].shape)}")
        elif not tensor.isfinite().all():
            faults.append(f"{name} is not finite")
    faults += [f"nothing fills {name}" for name in wanted if name not in found]
    if faults:
        more = f"; and {len(faults) - NAMES_SHOWN} more" if len(faults) > NAMES_SHOWN else ""
        shown = "; ".join(faults[:NAMES_SHOWN])
        raise InputError(f"{source}: not a whole {network.architecture.model} checkpoint: {shown}{more}")
    network.load_state_dict(found)
