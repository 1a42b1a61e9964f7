"""Take out of the map what a sensor now sees through. Where it has no reading, nothing is taken."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.kernels import inline, kernel
from cross3dvg.grounding.live.voxel_map import PAGE, VOXEL, VoxelMap
from cross3dvg.scans.frames.fusion import FARTHEST

MARGIN, MARGIN_PER_METRE = 0.05, 0.02
"""How far in front of a reading a voxel must lie: depth and poses both err more with distance."""
NEAREST = 0.1
SWEEP_REACH = 12.0
BINS_PER_RADIAN = 160
BIN_ROWS, BIN_COLUMNS = int(np.pi * BINS_PER_RADIAN) + 1, int(2 * np.pi * BINS_PER_RADIAN) + 1
GRAZING_MARGIN = 3.0
"""A ray runs close over a floor for some way before it meets it, so a single ray needs a wider margin."""


def clear_frame(
    space: VoxelMap,
    depth: Float[np.ndarray, "height width"],
    intrinsics: Float[np.ndarray, "3 3"],
    pose: Float[np.ndarray, "4 4"],
) -> None:
    """`depth` is float32 metres, 0 for no reading. `pose` is relative to the map's anchor."""
    to_pixels = (intrinsics @ np.linalg.inv(pose)[:3]).astype(np.float32)
    # A voxel stays if any pixel within about a degree of it may have met it.
    reach = max(1, round(intrinsics[0, 0] / 100))
    _clear_frame(space.voxels, space.count, space.pages_near(pose[:3, 3], FARTHEST), depth, to_pixels, reach)


def clear_sweep(space: VoxelMap, points: Points, origin: Float[np.ndarray, "3"]) -> None:
    """Both are relative to the map's anchor."""
    rays = np.ascontiguousarray(points - origin, np.float32)
    _clear_sweep(space.voxels, space.count, space.pages_near(origin, SWEEP_REACH), rays, origin.astype(np.float32))


@kernel
def _clear_frame(
    voxels: np.ndarray, count: int, pages: np.ndarray, depth: np.ndarray, to_pixels: np.ndarray, reach: int
) -> None:
    height, width = depth.shape
    for page in pages:
        for slot in range(page * PAGE, min(page * PAGE + PAGE, count)):
            voxel = voxels[slot]
            distance = _dot(to_pixels, 2, voxel.point)
            if voxel.weight == 0 or not NEAREST < distance < FARTHEST:
                continue
            x, y = _dot(to_pixels, 0, voxel.point) / distance + 0.5, _dot(to_pixels, 1, voxel.point) / distance + 0.5
            if not (reach <= x < width - reach and reach <= y < height - reach):
                continue
            beyond = distance + MARGIN + MARGIN_PER_METRE * distance
            if depth[int(y), int(x)] > beyond and not _is_near_an_edge(depth, int(y), int(x), reach, beyond):
                voxel.weight = 0


@inline
def _dot(matrix: np.ndarray, row: int, point: np.ndarray) -> float:
    return matrix[row, 0] * point[0] + matrix[row, 1] * point[1] + matrix[row, 2] * point[2] + matrix[row, 3]


@inline
def _is_near_an_edge(depth: np.ndarray, row: int, column: int, reach: int, beyond: float) -> bool:
    is_near = False
    for y in range(row - reach, row + reach + 1):
        for x in range(column - reach, column + reach + 1):
            is_near |= 0 < depth[y, x] <= beyond
    return is_near


@kernel
def _clear_sweep(voxels: np.ndarray, count: int, pages: np.ndarray, rays: Points, origin: np.ndarray) -> None:
    """A voxel goes if the shortest ray in its direction passes through it."""
    shortest, lengths = np.full(BIN_ROWS * BIN_COLUMNS, -1, np.int32), np.empty(len(rays), np.float32)
    for row in range(len(rays)):
        x, y, z = rays[row, 0], rays[row, 1], rays[row, 2]
        lengths[row], direction = np.sqrt(x * x + y * y + z * z), _bin(x, y, z)
        if shortest[direction] < 0 or lengths[row] < lengths[shortest[direction]]:
            shortest[direction] = row
    for page in pages:
        for slot in range(page * PAGE, min(page * PAGE + PAGE, count)):
            voxel = voxels[slot]
            x, y, z = voxel.point[0] - origin[0], voxel.point[1] - origin[1], voxel.point[2] - origin[2]
            squared = np.float64(x) * x + np.float64(y) * y + np.float64(z) * z
            if voxel.weight == 0 or not NEAREST**2 < squared < SWEEP_REACH**2:
                continue
            ray = shortest[_bin(x, y, z)]
            if ray < 0:
                continue
            along = (np.float64(x) * rays[ray, 0] + y * rays[ray, 1] + z * rays[ray, 2]) / lengths[ray]
            margin = GRAZING_MARGIN * (MARGIN + MARGIN_PER_METRE * along)
            if along + margin < lengths[ray] and squared - along**2 < (0.6 * VOXEL) ** 2:
                voxel.weight = 0


@inline
def _bin(x: float, y: float, z: float) -> int:
    row = int(np.arctan2(np.sqrt(x * x + y * y), z) * BINS_PER_RADIAN)
    return min(row, BIN_ROWS - 1) * BIN_COLUMNS + min(
        int((np.arctan2(y, x) + np.pi) * BINS_PER_RADIAN), BIN_COLUMNS - 1
    )
