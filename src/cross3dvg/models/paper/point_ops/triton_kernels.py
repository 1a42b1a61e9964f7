"""The point operations as Triton kernels for NVIDIA GPUs; `plain` says what each returns.

Fused multiply-add is off, since it would round distances differently from the other paths.
"""

import torch
import triton
import triton.language as tl
from jaxtyping import Float, Int
from torch import Tensor

SAMPLING_BLOCK = 8192
QUERY_BLOCK = 1024


def farthest_points(points: Float[Tensor, "scenes points 3"], count: int) -> Int[Tensor, "scenes count"]:
    scenes, size, _ = points.shape
    picked = points.new_zeros(scenes, count, dtype=torch.long)
    distances = points.new_full((scenes, size), torch.inf)
    block = min(triton.next_power_of_2(size), SAMPLING_BLOCK)
    _sample[(scenes,)](points, distances, picked, size, count, block, num_warps=16, enable_fp_fusion=False)
    return picked


def ball_query(
    points: Float[Tensor, "scenes points 3"], centers: Float[Tensor, "scenes centers 3"], radius: float, count: int
) -> Int[Tensor, "scenes centers count"]:
    scenes, rows, _ = centers.shape
    found = points.new_full((scenes, rows, count), -1, dtype=torch.long)
    limit, size = radius * radius, points.shape[1]
    _query[(rows, scenes)](points, centers, found, limit, size, count, QUERY_BLOCK, enable_fp_fusion=False)
    return found.where(found >= 0, found[..., :1].clamp(min=0))


def three_nearest(
    points: Float[Tensor, "scenes points 3"], coarse: Float[Tensor, "scenes coarse 3"]
) -> Int[Tensor, "scenes points 3"]:
    scenes, rows, _ = points.shape
    nearest, size = points.new_empty(scenes, rows, 3, dtype=torch.long), coarse.shape[1]
    _nearest[(rows, scenes)](coarse, points, nearest, size, triton.next_power_of_2(size), enable_fp_fusion=False)
    return nearest


@triton.jit
def _squared_distances(points: tl.tensor, indices: tl.tensor, valid: tl.tensor, center: tl.tensor) -> tl.tensor:
    x = tl.load(points + indices * 3, valid, 0.0) - tl.load(center)
    y = tl.load(points + indices * 3 + 1, valid, 0.0) - tl.load(center + 1)
    z = tl.load(points + indices * 3 + 2, valid, 0.0) - tl.load(center + 2)
    return x * x + y * y + z * z


@triton.jit
def _sample(
    points: tl.tensor, distances: tl.tensor, picked: tl.tensor, size: tl.constexpr, count: tl.constexpr,
    block: tl.constexpr,
) -> None:  # fmt: skip
    """One program a scene."""
    scene = tl.program_id(0)
    points += scene * size * 3
    distances += scene * size
    latest = tl.zeros((), tl.int32)
    for turn in range(1, count):
        center = points + latest * 3
        farthest = tl.full((), -1.0, tl.float32)
        for start in range(0, size, block):
            indices = start + tl.arange(0, block)
            valid = indices < size
            known = tl.load(distances + indices, valid, -1.0)
            known = tl.minimum(known, _squared_distances(points, indices, valid, center))
            tl.store(distances + indices, known, valid)
            largest, slot = tl.max(known, 0, return_indices=True, return_indices_tie_break_left=True)
            latest = tl.where(largest > farthest, start + slot, latest)
            farthest = tl.maximum(largest, farthest)
        tl.store(picked + scene * count + turn, latest)
        tl.debug_barrier()


@triton.jit
def _query(
    points: tl.tensor, centers: tl.tensor, found: tl.tensor, limit: tl.tensor, size: tl.constexpr, count: tl.constexpr,
    block: tl.constexpr,
) -> None:  # fmt: skip
    """One program a centre; it stops once its ball is full."""
    scene = tl.program_id(1)
    row = scene * tl.num_programs(0) + tl.program_id(0)
    start = tl.zeros((), tl.int32)
    taken = tl.zeros((), tl.int32)
    while (start < size) & (taken < count):
        indices = start + tl.arange(0, block)
        valid = indices < size
        hits = valid & (_squared_distances(points + scene * size * 3, indices, valid, centers + row * 3) < limit)
        slots = taken + tl.cumsum(hits.to(tl.int32), 0) - 1
        tl.store(found + row * count + slots, indices, hits & (slots < count))
        taken += tl.sum(hits.to(tl.int32), 0)
        start += block


@triton.jit
def _nearest(coarse: tl.tensor, points: tl.tensor, nearest: tl.tensor, size: tl.constexpr, block: tl.constexpr) -> None:
    """One program a point."""
    scene = tl.program_id(1)
    row = scene * tl.num_programs(0) + tl.program_id(0)
    indices = tl.arange(0, block)
    valid = indices < size
    distances = _squared_distances(coarse + scene * size * 3, indices, valid, points + row * 3)
    distances = tl.where(valid, distances, float("inf"))
    for rank in tl.static_range(3):
        index = tl.argmin(distances, 0, tie_break_left=True)
        tl.store(nearest + row * 3 + rank, index)
        distances = tl.where(indices == index, float("inf"), distances)
