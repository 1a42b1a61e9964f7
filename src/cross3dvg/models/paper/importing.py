"""Turn a checkpoint of the public VoteNet or of the paper's authors into a run."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from cross3dvg.datasets.classes import CLASS_NAMES
from cross3dvg.errors import InputError
from cross3dvg.files import read_json
from cross3dvg.models.paper.architecture import TITLES, Architecture, PointFeature
from cross3dvg.models.paper.foreign_weights import Weights, load_strictly, model_of, read_weights
from cross3dvg.models.paper.glove import read_glove
from cross3dvg.models.paper.network.whole import PaperNetwork
from cross3dvg.models.paper.runs import PaperRun
from cross3dvg.models.paper.train.mean_sizes import SCANREFER_MEAN_SIZES, read_mean_sizes
from cross3dvg.models.runs import RECORD_FILE

OPTIONS_FILE = "info.json"
FIRST_LAYER = "backbone_net.sa1.mlp_module.layer0.conv.weight"
FEATURE_OPTIONS: dict[PointFeature, str] = {"color": "use_color", "normals": "use_normal", "height": "use_height"}
CERTAIN_FEATURES: dict[int, tuple[PointFeature, ...]] = {
    0: (),
    1: ("height",),
    6: ("color", "normals"),
    7: ("color", "normals", "height"),
}
SETTING_OPTIONS = {
    "points": "num_points",
    "proposals": "num_proposals",
    "frames": "num_image_clip",
    "frame_cosine": "image_clip_cossim",
}

log = logging.getLogger(__name__)


def import_weights(
    file: Path,
    out: Path,
    *,
    sizes: Path | None,
    glove: str,
    encoder: str,
    point_features: Sequence[PointFeature] | None,
    trained_on: str | None,
) -> None:
    if (out / RECORD_FILE).exists():
        raise InputError(f"{out}: it already holds a model; delete it or choose another folder")
    weights, options = read_weights(file), _training_options(file.with_name(OPTIONS_FILE))
    if FIRST_LAYER not in weights:
        raise InputError(f"{file}: not a VoteNet or Cross3DVG checkpoint: it has no {FIRST_LAYER}")
    architecture = Architecture(
        model=model_of(weights),
        point_features=_point_features(weights, options, file) if point_features is None else tuple(point_features),
        classes=_class_set(weights, file),
        encoder=encoder,
        frame_weighting="object-name" if options.get("caption_type") == "obj_name" else "description",
        **{ours: options[theirs] for ours, theirs in SETTING_OPTIONS.items() if theirs in options},
    )
    network = PaperNetwork(
        architecture, _inputs(weights, "lang.gru.weight_ih_l0") or 1, _inputs(weights, "match.proj_image.0.weight")
    )
    load_strictly(network, weights, file)
    if sizes is None and architecture.classes != "18":
        raise InputError(f"{file}: it lacks its classes' mean sizes; give the authors' bbox_size.pkl with --sizes")
    means = read_mean_sizes(sizes, architecture.classes) if sizes else SCANREFER_MEAN_SIZES
    network.mean_sizes.copy_(torch.from_numpy(means))
    trained_on = trained_on or _dataset(options, architecture, file)
    words = read_glove(glove) if architecture.uses_words else None
    if words and words.width != network.word_width:
        raise InputError(f"{glove}: its vectors are {words.width} wide, but {file} reads {network.word_width}")
    PaperRun(network, words).write(out, [trained_on], budget=f"imported from {file.name}")
    inputs = ", ".join(["xyz", *architecture.point_features])
    log.info("Wrote %s: %s on %s, with %d classes.", out, TITLES[architecture.model], inputs, len(means))


def _training_options(path: Path) -> dict[str, Any]:
    options = read_json(path) if path.is_file() else {}
    numbers = SETTING_OPTIONS.values()
    if not isinstance(options, dict) or not all(isinstance(options.get(name, 0), int | float) for name in numbers):
        raise InputError(f"{path}: expected an object of training options, with numbers for {', '.join(numbers)}")
    return options


def _inputs(weights: Weights, name: str) -> int:
    return weights[name].shape[1] if name in weights and weights[name].ndim > 1 else 0


def _point_features(weights: Weights, options: dict[str, Any], file: Path) -> tuple[PointFeature, ...]:
    width = _inputs(weights, FIRST_LAYER) - 3
    if width in CERTAIN_FEATURES:
        return CERTAIN_FEATURES[width]
    if features := tuple(name for name, option in FEATURE_OPTIONS.items() if options.get(option)):
        return features
    raise InputError(
        f"{file}: its {width} point features could be colour or normals; "
        f"keep the run's {OPTIONS_FILE} beside it, or give --point-features"
    )


def _class_set(weights: Weights, file: Path) -> Any:
    for name, classes in CLASS_NAMES.items():
        outputs = {"proposal.proposal.6.bias": 7 + 5 * len(classes), "proposal.detr.class_embed.bias": 2 + len(classes)}
        if any(key in weights and weights[key].numel() == count for key, count in outputs.items()):
            return name
    counts = ", ".join(str(len(classes)) for classes in CLASS_NAMES.values())
    raise InputError(f"{file}: its box head fits none of the class sets, which have {counts} classes")


def _dataset(options: dict[str, Any], architecture: Architecture, file: Path) -> str:
    """The benchmark calls a result zero-shot on the strength of this, so it is not guessed."""
    if "dataset" in options:
        return "3rscan" if "rio" in str(options["dataset"]) else "scannet"
    if (architecture.model, architecture.classes) == ("votenet", "18"):
        return "scannet"
    raise InputError(f"{file}: say what it learnt from with --trained-on, or keep the run's {OPTIONS_FILE} beside it")
