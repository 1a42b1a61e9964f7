"""The point operations in plain torch: the reference for the other paths, and the one that runs on any device."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

PAIRS_AT_ONCE = 2**24


def squared_distances(
    first: Float[Tensor, "scenes first 3"], second: Float[Tensor, "scenes second 3"]
) -> Float[Tensor, "scenes first second"]:
    """Summed in a fixed order, unlike `torch.cdist`, so that every path rounds alike."""
    x, y, z = (first[:, :, None, axis] - second[:, None, :, axis] for axis in range(3))
    return x * x + y * y + z * z


def farthest_points(points: Float[Tensor, "scenes points 3"], count: int) -> Int[Tensor, "scenes count"]:
    """Start at index 0, then always take the point that is farthest from those taken; on a tie, the first."""
    picked = torch.zeros(len(points), count, dtype=torch.long, device=points.device)
    distances = torch.full_like(points[..., 0], torch.inf)
    for turn in range(1, count):
        latest = points.take_along_dim(picked[:, turn - 1, None, None], 1)
        distances = distances.minimum(squared_distances(latest, points)[:, 0])
        picked[:, turn] = distances.argmax(1)
    return picked


def ball_query(
    points: Float[Tensor, "scenes points 3"], centers: Float[Tensor, "scenes centers 3"], radius: float, count: int
) -> Int[Tensor, "scenes centers count"]:
    """The first `count` points, by index, strictly within `radius`; padded with the first, or 0 if there is none."""
    parts = []
    for some in centers.split(max(PAIRS_AT_ONCE // points[..., 0].numel(), 1), 1):
        hits_so_far = (squared_distances(some, points) < radius * radius).cumsum(2, dtype=torch.int32)
        ranks = torch.arange(1, count + 1, dtype=torch.int32, device=points.device)
        parts.append(torch.searchsorted(hits_so_far, ranks.repeat(*some.shape[:2], 1)))
    found, missing = torch.cat(parts, 1), points.shape[1]
    return found.where(found != missing, found[..., :1] % missing)


def three_nearest(
    points: Float[Tensor, "scenes points 3"], coarse: Float[Tensor, "scenes coarse 3"]
) -> Int[Tensor, "scenes points 3"]:
    """Each point's three nearest coarse points, nearest first; on a tie, the first."""
    return squared_distances(points, coarse).argsort(dim=2, stable=True)[..., :3]
