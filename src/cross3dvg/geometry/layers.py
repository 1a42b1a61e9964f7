"""Reconstructions from video often hold each wall several times, a few centimetres apart. Press the layers together."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.levelling.features import ROUGHLY_FACING
from cross3dvg.geometry.levelling.surface import SurfaceSamples, sample_evenly
from cross3dvg.geometry.voxels import voxelise

COLUMN = 0.07
"""Metres: a wall is judged by squares of this side."""
SLAB = 0.16
"""Its layers lie within this of its middle."""
LEAST_THICKNESS = 0.04
LEAST_WALL_AREA, LEAST_WALL_HEIGHT = 1.5, 1.2
LEAST_LAYERED_SHARE = 0.65
"""A single wall is thick only where something touches it."""
THICKNESS_RANGE = 1.15
ABOVE_THE_FLOOR = 0.06


def with_single_walls(points: Points) -> Points:
    """For a cloud in the room frame. The same array if no wall has layers."""
    single, coarse = points, sample_evenly(points, SLAB)
    for axis in (0, 1):
        for middle in _walls(coarse, axis):
            rows = np.flatnonzero((np.abs(points[:, axis] - middle) < SLAB) & (points[:, 2] > ABOVE_THE_FLOOR))
            if len(rows) and (depths := _pressed(points[rows], axis)) is not None:
                single = points.copy() if single is points else single
                single[rows, axis] = depths
    return single


def _walls(coarse: SurfaceSamples, axis: int) -> Iterator[float]:
    """Where much tall area faces along the axis, the most first."""
    facing = np.abs(coarse.normals[:, axis]) > ROUGHLY_FACING
    left, areas = coarse.points[facing], coarse.areas[facing]
    while len(left):
        inside = np.abs(left[:, axis] - _most_crowded(left[:, axis])) < SLAB
        if areas[inside].sum() < LEAST_WALL_AREA:
            return
        if np.ptp(left[inside, 2]) > LEAST_WALL_HEIGHT:
            yield float(np.median(left[inside, axis]))
        left, areas = left[~inside], areas[~inside]


def _most_crowded(depths: np.ndarray) -> float:
    depths = np.sort(depths)
    ends = np.searchsorted(depths, depths + SLAB)
    start = int(np.argmax(ends - np.arange(len(depths))))
    return float(depths[start : ends[start]].mean())


def _pressed(slab: Points, axis: int) -> Float[np.ndarray, " points"] | None:
    """Each point's depth once its square is as thin as a single wall; None if the wall is single."""
    depths = slab[:, axis]
    squares = voxelise(slab * (np.arange(3) != axis), COLUMN).of_point
    lows, highs = np.full((2, squares.max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(lows, squares, depths)
    np.maximum.at(highs, squares, depths)
    thickness, middles = (highs - lows)[squares], ((lows + highs) / 2)[squares]
    of_squares = (highs - lows)[np.bincount(squares) > 1]
    if not len(of_squares) or np.mean(of_squares > LEAST_THICKNESS) < LEAST_LAYERED_SHARE:
        return None
    # Where something stands out from the wall, the square is thicker than the layers explain, and keeps the rest.
    usual = np.median(of_squares)
    kept = np.where(thickness < THICKNESS_RANGE * usual, 0, 1 - usual / np.maximum(thickness, usual))
    return middles + kept * (depths - middles)
