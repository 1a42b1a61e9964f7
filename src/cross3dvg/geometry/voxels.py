"""Thin a cloud to one point a voxel, whatever the order of its points."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Bounds, Points
from cross3dvg.geometry.kernels import kernel

AXIS_BITS = 21
"""A cell's key packs its x, y and z numbers into this many bits each."""
MARGIN_CELLS = 1
"""Empty cells below the lowest point, so that every cell has neighbours on both sides."""
OFF_ROUND_NUMBERS = 0.3183
"""This offset, in cells, keeps coordinates that were rounded to millimetres off the cell walls."""
STEPS_PER_VOXEL = 4096


@dataclass(frozen=True, eq=False)
class Voxels:
    points: Points
    """The mean of each voxel's points, as float32, in grid order."""
    bounds: Bounds
    of_point: Int[np.ndarray, " inputs"]


def voxelise(points: Points, size: float) -> Voxels:
    points = np.ascontiguousarray(points, dtype=np.float32)
    keys, origin = cell_keys(points, size)
    return Voxels(*_average(points, keys, np.argsort(keys), origin, STEPS_PER_VOXEL / size))


@kernel
def cell_keys(points: Points, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cell as one number that sorts by x, y, then z; and the grid's origin."""
    origin = np.full(3, np.inf)
    for row in range(len(points)):
        for axis in range(3):
            origin[axis] = min(origin[axis], points[row, axis])
    for axis in range(3):
        origin[axis] -= (MARGIN_CELLS + OFF_ROUND_NUMBERS) * size
    return keys_from(points, origin, size), origin


def origin_around(middle: Float[np.ndarray, "3"], size: float) -> Float[np.ndarray, "3"]:
    """For clouds that come in parts: the origin of a grid that reaches a million cells each way from `middle`."""
    return (np.floor(np.asarray(middle, float) / size) - 2 ** (AXIS_BITS - 1) - OFF_ROUND_NUMBERS) * size


@kernel
def keys_from(points: Points, origin: Float[np.ndarray, "3"], size: float) -> Int[np.ndarray, " points"]:
    """The keys in a grid with this origin. Points beyond the grid share its outermost cells."""
    keys = np.empty(len(points), np.int64)
    for row in range(len(points)):
        key = 0
        for axis in range(3):
            key = key << AXIS_BITS | int(min(max((points[row, axis] - origin[axis]) / size, 0), 2.0**AXIS_BITS - 2))
        keys[row] = key
    return keys


@kernel
def _average(
    points: Points, keys: np.ndarray, order: np.ndarray, origin: np.ndarray, steps_per_unit: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    of_point = np.empty(len(points), np.int32)
    count = 0
    for position in range(len(order)):
        count += position == 0 or keys[order[position]] != keys[order[position - 1]]
        of_point[order[position]] = count - 1
    # Whole-number sums are exact, so they do not depend on the order.
    sums = np.zeros((count, 4), np.int64)
    bounds = np.empty((count, 6), np.float32)
    for row in range(len(points)):
        voxel = of_point[row]
        for axis in range(3):
            value = points[row, axis]
            sums[voxel, axis] += int((value - origin[axis]) * steps_per_unit + 0.5)
            bounds[voxel, axis] = min(bounds[voxel, axis], value) if sums[voxel, 3] else value
            bounds[voxel, axis + 3] = max(bounds[voxel, axis + 3], value) if sums[voxel, 3] else value
        sums[voxel, 3] += 1
    means = np.empty((count, 3), np.float32)
    for voxel in range(count):
        for axis in range(3):
            means[voxel, axis] = origin[axis] + sums[voxel, axis] / (sums[voxel, 3] * steps_per_unit)
    return means, bounds, of_point
