"""Farthest point sampling, ball query and three nearest neighbours, tuned for the CPU.

They return the same indices as their plain twins in `plain`: distances are float32 sums in the
same order (hence no fastmath), and ties go to the lowest index.
"""

import numpy as np
from jaxtyping import Float32, Int
from numba import njit

from cross3dvg.geometry.kernels import exact_kernel

BLOCK = 64
"""Points are sorted in space and cut into blocks, so that a block's bounding box can rule all of them out."""
CELL_BITS = 5
INDEX_MASK = 2**32 - 1


@exact_kernel
def farthest_points(points: Float32[np.ndarray, "points 3"], count: int) -> Int[np.ndarray, " count"]:
    """Start at index 0, then always take the point that is farthest from those taken."""
    indices, coordinates, low, high = _blocks(points)
    # A squared distance's bits above an inverted index: one integer maximum finds the farthest and breaks ties.
    keys = np.full(indices.shape, np.iinfo(np.int64).max)
    block_keys = keys[:, 0].copy()
    gaps = np.empty(len(indices), np.float32)
    picked = np.zeros(count, np.int64)
    for turn in range(1, count):
        x, y, z = points[picked[turn - 1]]
        _block_gaps(x, y, z, low, high, gaps)
        for block in range(len(indices)):
            if _key(gaps[block], INDEX_MASK) >= block_keys[block]:
                continue
            largest = np.iinfo(np.int64).min
            for slot in range(BLOCK):
                distance = _to_block_point(x, y, z, coordinates, block, slot)
                keys[block, slot] = min(keys[block, slot], _key(distance, indices[block, slot]))
                largest = max(largest, keys[block, slot])
            block_keys[block] = largest
        picked[turn] = min(INDEX_MASK - (block_keys.max() & INDEX_MASK), len(points) - 1)
    return picked


@exact_kernel
def ball_query(
    points: Float32[np.ndarray, "points 3"], centers: Float32[np.ndarray, "centers 3"], radius: float, count: int
) -> Int[np.ndarray, "centers count"]:
    """The first `count` points, by index, strictly within `radius`; padded with the first, or 0 if there is none."""
    indices, coordinates, low, high = _blocks(points)
    limit = np.float32(radius * radius)
    gaps = np.empty(len(indices), np.float32)
    distances = np.empty(BLOCK, np.float32)
    # One bit a point: reading the bits back gives the hits in index order, with no sort.
    hits = np.zeros(len(points) // 32 + 1, np.int64)
    found = np.zeros((len(centers), count), np.int64)
    for row in range(len(centers)):
        x, y, z = centers[row]
        _block_gaps(x, y, z, low, high, gaps)
        for block in range(len(indices)):
            if gaps[block] < limit:
                for slot in range(BLOCK):
                    distances[slot] = _to_block_point(x, y, z, coordinates, block, slot)
                for slot in range(BLOCK):
                    index = indices[block, slot]
                    hits[index >> 5] |= np.int64(distances[slot] < limit) << (index & 31)
        _first_bits(hits, found[row])
        hits[:] = 0
    return found


@exact_kernel
def three_nearest(
    points: Float32[np.ndarray, "points 3"], coarse: Float32[np.ndarray, "coarse 3"]
) -> Int[np.ndarray, "points 3"]:
    """Each point's three nearest coarse points, nearest first."""
    nearest = np.empty((len(points), 3), np.int64)
    axes = np.ascontiguousarray(coarse.T)
    keys = np.empty(len(coarse), np.int64)
    for row in range(len(points)):
        x, y, z = points[row]
        for index in range(len(coarse)):
            keys[index] = _key(_squared(axes[0, index] - x, axes[1, index] - y, axes[2, index] - z), INDEX_MASK - index)
        for rank in range(3):
            nearest[row, rank] = index = keys.min() & INDEX_MASK
            keys[index] = np.iinfo(np.int64).max
    return nearest


@njit(inline="always")
def _squared(x: float, y: float, z: float) -> float:
    return x * x + y * y + z * z


@njit(inline="always")
def _to_block_point(x: float, y: float, z: float, coordinates: np.ndarray, block: int, slot: int) -> float:
    return _squared(coordinates[block, 0, slot] - x, coordinates[block, 1, slot] - y, coordinates[block, 2, slot] - z)


@njit(inline="always")
def _key(distance: float, index: int) -> np.int64:
    return np.int64(np.float32(distance).view(np.int32)) << 32 | (INDEX_MASK - index)


@exact_kernel
def _block_gaps(x: float, y: float, z: float, low: np.ndarray, high: np.ndarray, gaps: np.ndarray) -> None:
    """The squared distance from a point to each block's box."""
    for block in range(len(gaps)):
        gaps[block] = _squared(
            min(max(x, low[0, block]), high[0, block]) - x,
            min(max(y, low[1, block]), high[1, block]) - y,
            min(max(z, low[2, block]), high[2, block]) - z,
        )


@exact_kernel
def _first_bits(words: np.ndarray, found: np.ndarray) -> None:
    """Fill `found` with the positions of the lowest set bits, and pad it with the first."""
    taken = 0
    for position in range(len(words)):
        word = words[position]
        while word:
            # The exponent of the lowest set bit, read from its floating-point form.
            found[taken] = position * 32 + (np.float32(word & -word).view(np.int32) >> 23) - 127
            taken += 1
            if taken == len(found):
                return
            word &= word - 1
    found[taken:] = found[0]


@exact_kernel
def _blocks(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each block's indices, coordinates, and lowest and highest corner. The last block repeats its last point."""
    order = _z_order(points)
    count = (len(points) + BLOCK - 1) // BLOCK
    indices = np.empty((count, BLOCK), np.int64)
    coordinates = np.empty((count, 3, BLOCK), np.float32)
    low, high = np.full((3, count), np.inf, np.float32), np.full((3, count), -np.inf, np.float32)
    for block in range(count):
        for slot in range(BLOCK):
            indices[block, slot] = index = order[min(block * BLOCK + slot, len(points) - 1)]
            for axis in range(3):
                coordinates[block, axis, slot] = value = points[index, axis]
                low[axis, block], high[axis, block] = min(low[axis, block], value), max(high[axis, block], value)
    return indices, coordinates, low, high


@exact_kernel
def _z_order(points: np.ndarray) -> np.ndarray:
    """A counting sort along a Z curve through a coarse grid."""
    last_cell = 2**CELL_BITS - 1
    origin = [points[:, axis].min() for axis in range(3)]
    scale = last_cell / max(max([points[:, axis].max() - origin[axis] for axis in range(3)]), 1e-9)
    codes = np.zeros(len(points), np.int64)
    starts = np.zeros(8**CELL_BITS + 1, np.int64)
    for index in range(len(points)):
        for axis in range(3):
            place = (points[index, axis] - origin[axis]) * scale
            cell = int(place) if 0 <= place < last_cell else last_cell
            for bit in range(CELL_BITS):
                codes[index] |= (cell >> bit & 1) << (3 * bit + axis)
        starts[codes[index] + 1] += 1
    starts = np.cumsum(starts)
    order = np.empty(len(points), np.int64)
    for index in range(len(points)):
        order[starts[codes[index]]] = index
        starts[codes[index]] += 1
    return order
