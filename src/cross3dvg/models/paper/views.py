"""The multi-view model's choice and pooling of frames."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

from cross3dvg.scans.scan import Frame


def cameras_of(frames: Sequence[Frame]) -> Float[Tensor, "frames 2 3"]:
    """Each camera's position and viewing axis."""
    cameras = np.array([(frame.pose[:3, 3], frame.pose[:3, 2]) for frame in frames])
    return torch.from_numpy(cameras.reshape(-1, 2, 3))


def usable(frames: Sequence[Frame]) -> list[Frame]:
    return [frame for frame in frames if np.isfinite(frame.pose).all()]


def choose_frames(
    centers: Float[Tensor, "proposals 3"], cameras: Float[Tensor, "frames 2 3"], count: int, least_cosine: float
) -> Int[Tensor, "proposals chosen"]:
    """Frames that face a centre come first, nearest first; the rest follow by how nearly they face it."""
    rays = (centers[:, None] - cameras[:, 0]).float()
    cosines = functional.cosine_similarity(rays, cameras[:, 1].float(), dim=-1)
    merit = torch.where(cosines > least_cosine, 1 + 1 / (1 + rays.norm(dim=-1)), cosines)
    return merit.argsort(dim=1, descending=True, stable=True)[:, :count]


def pool_frames(
    vectors: Float[Tensor, "proposals chosen width"], texts: Float[Tensor, "sentences width"] | None
) -> Float[Tensor, "#sentences proposals width"]:
    """The sum of each proposal's frames, weighted by their likeness to each text; with no texts, their mean."""
    if texts is not None:
        return torch.einsum("spc,pcw->spw", torch.einsum("sw,pcw->spc", texts, vectors), vectors)
    return vectors.sum(1)[None] / max(vectors.shape[1], 1)


def photo_prompt(object_name: str) -> str:
    return f"a photo of a {object_name.replace('_', ' ')}"
