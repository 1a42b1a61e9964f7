"""The settings that decide a network's shape and its behaviour at inference. This module needs no torch."""

from dataclasses import dataclass
from typing import Literal

from cross3dvg.datasets.classes import ClassSetName
from cross3dvg.errors import InputError

ModelName = Literal["votenet-mlp", "votenet-trans", "detr3d-trans", "multi-view", "votenet"]
PointFeature = Literal["color", "normals", "height"]
FrameWeighting = Literal["description", "object-name", "none"]

FEATURE_WIDTHS: dict[PointFeature, int] = {"color": 3, "normals": 3, "height": 1}
"""In the order of the input channels."""
TITLES: dict[ModelName, str] = {
    "votenet-mlp": "VoteNet+MLP",
    "votenet-trans": "VoteNet+Trans",
    "detr3d-trans": "DETR3D+Trans",
    "multi-view": "DETR3D+Trans with frames",
    "votenet": "VoteNet",
}
PAPER_ENCODER = "openai/clip-vit-base-patch32"
PAPER_GLOVE = "hf://stanfordnlp/glove/glove.6B.zip"
WEIGHTS_FILE = "weights.safetensors"
SEEDS = 1024
FEWEST_POINTS = 2048
FEWEST_PROPOSALS = 20


@dataclass(frozen=True, kw_only=True)
class Architecture:
    model: ModelName = "multi-view"
    """The paper's own model is multi-view; votenet is a detector alone."""
    point_features: tuple[PointFeature, ...] = ("normals",)
    """What each point carries beside its position. Give none for xyz alone."""
    classes: ClassSetName = "H+C+T"
    """ScanNet's 18 classes, or ScanNet200's head, common and tail classes."""
    points: int = 40_000
    """Points drawn from a scan."""
    proposals: int = 256
    """Boxes proposed in a scan."""
    nms: bool = False
    """At inference, choose only among the boxes that survive non-maximum suppression."""
    encoder: str = PAPER_ENCODER
    """The multi-view model's CLIP or SigLIP: a Hugging Face name, with or without @REVISION, or a folder."""
    frames: int = 10
    """Frames pooled for each proposal."""
    frame_cosine: float = 0.9
    """A frame counts as facing a proposal when the cosine of its angle off the optical axis is above this."""
    frame_weighting: FrameWeighting = "description"
    """The text whose likeness to each frame weights it; none takes the plain mean."""

    def __post_init__(self) -> None:
        if self.model not in TITLES:
            raise InputError(f"no model {self.model!r}; choose from {', '.join(TITLES)}")
        if unknown := set(self.point_features) - set(FEATURE_WIDTHS):
            raise InputError(f"no point feature {min(unknown)!r}; choose from {', '.join(FEATURE_WIDTHS)}")
        if self.points < FEWEST_POINTS:
            raise InputError(f"points must be at least {FEWEST_POINTS}, not {self.points}")
        if not FEWEST_PROPOSALS <= self.proposals <= SEEDS:
            raise InputError(f"proposals must be from {FEWEST_PROPOSALS} to {SEEDS}, not {self.proposals}")
        if self.frames < 1 or not -1 <= self.frame_cosine <= 1:
            raise InputError("frames must be at least 1, and the frame cosine from -1 to 1")

    @property
    def feature_width(self) -> int:
        return sum(width for name, width in FEATURE_WIDTHS.items() if name in self.point_features)

    @property
    def uses_detr(self) -> bool:
        return self.model in ("detr3d-trans", "multi-view")

    @property
    def uses_words(self) -> bool:
        return self.model != "votenet"

    @property
    def uses_attention(self) -> bool:
        return self.model not in ("votenet", "votenet-mlp")

    @property
    def uses_frames(self) -> bool:
        return self.model == "multi-view"
