"""Nearest neighbours on a grid, and the surface normals that they give."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.kernels import inline, kernel
from cross3dvg.geometry.voxels import AXIS_BITS, cell_keys

Neighbours = Int[np.ndarray, "points count"]

Spread = Callable[..., Iterable]
"""`map`, or a thread pool's."""

LANES = 32
"""Candidate lists are padded to a multiple of this, so that their loops run on vector registers alone."""


def nearest_neighbours(
    points: Points, count: int, cell: float, doublings: int = 2, spread: Spread = map
) -> tuple[Neighbours, Float[np.ndarray, "points count"]]:
    """Each point's `count` nearest others, nearest first, and their distances.

    It is fastest when most points have that many within `cell`. The search reaches `cell * 2**doublings`; a place
    left empty holds the point itself, at that distance. Each half of the points is one job for `spread`.
    """
    points = np.ascontiguousarray(points, dtype=np.float32)
    indices = np.empty((len(points), count), np.int32)
    distances = np.empty((len(points), count), np.float32)
    pending, middle = np.ones(len(points), np.bool_), len(points) // 2
    for level in range(doublings + 1):
        size = float(cell * 2**level)
        keys, origin = cell_keys(points, size)
        order = np.argsort(keys)
        by_axis = np.ascontiguousarray(points.take(order, 0).T)
        search = partial(
            _search, by_axis, keys[order], order, origin, size, level == doublings, pending, indices, distances
        )
        list(spread(search, (0, middle), (middle, len(points))))
        if not pending.any():
            break
    return indices, distances


@kernel
def _search(
    xyz: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    origin: np.ndarray,
    cell: float,
    last: bool,
    pending: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Answer the pending points whose neighbours surely lie in the 27 cells around them."""
    total, count = indices.shape
    near = np.empty((3, total + LANES), np.float32)
    rows = np.empty(total + LANES, np.int32)
    ranks = np.empty(total + LANES, np.uint32)
    column_starts = np.zeros(9, np.int64)
    gathered_key, found, padded = -1, 0, 0
    for position in range(start, stop):
        point = order[position]
        if not pending[point]:
            continue
        if keys[position] != gathered_key:
            gathered_key = keys[position]
            found = _gather(xyz, keys, order, gathered_key, column_starts, near, rows)
            padded = (found + LANES - 1) // LANES * LANES
            for slot in range(found, padded):
                near[0, slot] = near[1, slot] = near[2, slot] = 1e15
        if found <= count and not last:
            continue
        x, y, z = xyz[0, position], xyz[1, position], xyz[2, position]
        reach = cell if last else cell * (1 + _wall_clearance(x, y, z, origin, cell))
        slot_bits = 6
        while 1 << slot_bits < padded:
            slot_bits += 1
        beyond = np.float32(1 << (30 - slot_bits))
        within = _rank(near, padded, x, y, z, np.float32(beyond / reach**2), beyond, np.uint32(slot_bits), ranks)
        if within <= count and not last:
            continue
        pending[point] = False
        filled, floor = 0, np.uint32(0)
        for _ in range(min(within, count + 1)):
            rank = _lowest_from(ranks, padded, floor)
            floor = np.uint32(rank + np.uint32(1))
            slot = int(rank & ((1 << slot_bits) - 1))
            if rows[slot] != point and filled < count:
                indices[point, filled] = rows[slot]
                squared = (near[0, slot] - x) ** 2 + (near[1, slot] - y) ** 2 + (near[2, slot] - z) ** 2
                distances[point, filled] = np.sqrt(squared)
                filled += 1
        for empty in range(filled, count):
            indices[point, empty], distances[point, empty] = point, cell


@inline
def _gather(
    xyz: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    key: int,
    column_starts: np.ndarray,
    near: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Copy the points of nine columns of three cells. Keys only rise, so each column's start only moves on."""
    found = 0
    for column in range(9):
        middle = key + ((column // 3 - 1) << 2 * AXIS_BITS) + ((column % 3 - 1) << AXIS_BITS)
        other = column_starts[column]
        while other < len(keys) and keys[other] < middle - 1:
            other += 1
        column_starts[column] = other
        while other < len(keys) and keys[other] <= middle + 1:
            near[0, found], near[1, found], near[2, found] = xyz[0, other], xyz[1, other], xyz[2, other]
            rows[found] = order[other]
            found += 1
            other += 1
    return found


@inline
def _wall_clearance(x: float, y: float, z: float, origin: np.ndarray, cell: float) -> float:
    """The distance to the nearest wall of the point's own cell, in cells."""
    along_x, along_y, along_z = (x - origin[0]) / cell, (y - origin[1]) / cell, (z - origin[2]) / cell
    return min(abs(along_x - np.rint(along_x)), abs(along_y - np.rint(along_y)), abs(along_z - np.rint(along_z)))


@inline
def _rank(
    near: np.ndarray,
    padded: int,
    x: float,
    y: float,
    z: float,
    scale: np.float32,
    beyond: np.float32,
    slot_bits: np.uint32,
    ranks: np.ndarray,
) -> int:
    """Pack distance above slot in one number, so that a plain minimum finds both. Returns how many are in reach."""
    within = np.int32(0)
    for slot in range(padded):
        squared = ((near[0, slot] - x) ** 2 + (near[1, slot] - y) ** 2 + (near[2, slot] - z) ** 2) * scale
        reached = squared < beyond
        within = np.int32(within + np.int32(reached))
        ranks[slot] = np.uint32(np.int32(squared if reached else beyond)) << slot_bits | np.uint32(slot)
    return int(within)


@inline
def _lowest_from(ranks: np.ndarray, padded: int, floor: np.uint32) -> np.uint32:
    """The lowest rank at or above `floor`: lower ones wrap round to huge numbers, so there is no branch."""
    lowest = np.uint32(0xFFFFFFFF)
    for slot in range(padded):
        lowest = min(lowest, np.uint32(ranks[slot] - floor))
    return np.uint32(lowest + floor)


@kernel
def surface_normals(points: Points, neighbours: Neighbours) -> tuple[Points, Float[np.ndarray, " points"]]:
    """Unit normals of either sign, and curvature: the share of the neighbourhood's variance along the normal."""
    total, count = neighbours.shape
    moments = np.empty((6, total), np.float32)
    for point in range(total):
        x = y = z = xx = yy = zz = xy = xz = yz = np.float32(0)
        for slot in range(count):
            other = np.uint32(neighbours[point, slot])
            dx = points[other, 0] - points[point, 0]
            dy = points[other, 1] - points[point, 1]
            dz = points[other, 2] - points[point, 2]
            x, y, z = x + dx, y + dy, z + dz
            xx, yy, zz, xy, xz, yz = xx + dx * dx, yy + dy * dy, zz + dz * dz, xy + dx * dy, xz + dx * dz, yz + dy * dz
        share = np.float32(1 / (count + 1))
        moments[0, point], moments[1, point] = xx - x * x * share, yy - y * y * share
        moments[2, point], moments[3, point] = zz - z * z * share, xy - x * y * share
        moments[4, point], moments[5, point] = xz - x * z * share, yz - y * z * share
    normals = np.empty((total, 3), np.float32)
    curvature = np.empty(total, np.float32)
    for point in range(total):
        normals[point, 0], normals[point, 1], normals[point, 2], curvature[point] = _flattest_axis(moments, point)
    return normals, curvature


@inline
def _flattest_axis(moments: np.ndarray, point: int) -> tuple[float, float, float, float]:
    """The adjugate's largest eigenvector is the covariance's smallest; squaring it four times isolates that."""
    scale = 1 / (moments[0, point] + moments[1, point] + moments[2, point] + 1e-20)
    xx, yy, zz = moments[0, point] * scale + 1e-4, moments[1, point] * scale + 1e-4, moments[2, point] * scale + 1e-4
    xy, xz, yz = moments[3, point] * scale, moments[4, point] * scale, moments[5, point] * scale
    a, b, c = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    d, e, f = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
    for _ in range(4):
        a, b, c, d, e, f = (
            a * a + d * d + e * e,
            d * d + b * b + f * f,
            e * e + f * f + c * c,
            a * d + d * b + e * f,
            a * e + d * f + e * c,
            d * e + b * f + f * c,
        )
    x, y, z = (a, d, e) if a >= b and a >= c else (d, b, f) if b >= c else (e, f, c)
    inverse_length = 1 / np.sqrt(x * x + y * y + z * z)
    x, y, z = x * inverse_length, y * inverse_length, z * inverse_length
    return x, y, z, max(0.0, x * x * xx + y * y * yy + z * z * zz + 2 * (x * y * xy + x * z * xz + y * z * yz) - 1e-4)
