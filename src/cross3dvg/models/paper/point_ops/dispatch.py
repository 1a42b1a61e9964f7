"""Point operations on batches of tensors, and the choice between their three paths, which give the same indices."""

import os
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor

from cross3dvg.errors import InputError, require_extra
from cross3dvg.models.paper.point_ops import cpu, plain

PATH_VARIABLE = "CROSS3DVG_POINT_OPS"
PATHS = ("plain", "numba", "triton")


def farthest_points(points: Float[Tensor, "scenes points 3"], count: int) -> Int[Tensor, "scenes count"]:
    return _run("farthest_points", [points], count)


def ball_query(
    points: Float[Tensor, "scenes points 3"], centers: Float[Tensor, "scenes centers 3"], radius: float, count: int
) -> Int[Tensor, "scenes centers count"]:
    return _run("ball_query", [points, centers], radius, count)


def three_nearest(
    points: Float[Tensor, "scenes points 3"], coarse: Float[Tensor, "scenes coarse 3"]
) -> Int[Tensor, "scenes points 3"]:
    return _run("three_nearest", [points, coarse])


def gather(values: Tensor, indices: Int[Tensor, "scenes *picked"]) -> Tensor:
    """`values[scene][indices[scene]]` for every scene."""
    starts = torch.arange(len(values), device=values.device)[:, None] * values.shape[1]
    rows = values.flatten(0, 1).index_select(0, (indices.flatten(1) + starts).flatten())
    return rows.unflatten(0, indices.shape)


def interpolate(
    points: Float[Tensor, "scenes points 3"],
    coarse: Float[Tensor, "scenes coarse 3"],
    features: Float[Tensor, "scenes coarse width"],
) -> Float[Tensor, "scenes points width"]:
    """Spread the coarse points' features by inverse distance to the three nearest."""
    nearest = three_nearest(points, coarse)
    weights = 1 / ((gather(coarse, nearest) - points[:, :, None]).detach().norm(dim=-1, keepdim=True) + 1e-8)
    return (gather(features, nearest) * (weights / weights.sum(2, keepdim=True))).sum(2)


def chosen_path(device: torch.device) -> str:
    """Triton runs only on request, since its kernels have not yet been checked on a GPU."""
    path = os.environ.get(PATH_VARIABLE, "").strip().lower() or ("numba" if device.type == "cpu" else "plain")
    if path not in PATHS:
        raise InputError(f"{PATH_VARIABLE} is {path!r}; choose from {', '.join(PATHS)}")
    if path == "triton" and device.type != "cuda" and not os.environ.get("TRITON_INTERPRET"):
        return "numba"
    return path


def _run(name: str, clouds: list[Tensor], *options: Any) -> Tensor:
    clouds = [cloud.detach().float().contiguous() for cloud in clouds]
    path = chosen_path(clouds[0].device)
    if path == "plain":
        return getattr(plain, name)(*clouds, *options)
    if path == "triton":
        require_extra("dev", "triton")
        from cross3dvg.models.paper.point_ops import triton_kernels

        return getattr(triton_kernels, name)(*clouds, *options)
    scenes = zip(*(cloud.cpu().numpy() for cloud in clouds), strict=True)
    results = [torch.from_numpy(getattr(cpu, name)(*scene, *options)) for scene in scenes]
    return torch.stack(results).to(clouds[0].device)
