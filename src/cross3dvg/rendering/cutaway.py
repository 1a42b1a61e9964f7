"""Seeing into a room: its footprint, which of its points are outer walls, and what to cut away for a view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

from cross3dvg.geometry.boxes import Bounds, Points
from cross3dvg.rendering.rasteriser import HeightLimits
from cross3dvg.rendering.stand_ins import floor_of
from cross3dvg.rendering.surfels import surfels

PLAN_CELL = 0.1
MOST_PLAN_CELLS = 600
BORDER_CELLS = 8
OUTLINE_BLUR = 0.35
OPEN_REACH = 2.5
OVERHEAD = 1.25
"""Metres above the floor. Little but walls, and what hangs on them, stands higher."""
LOWEST_CEILING, HIGHEST_CUT = 2.1, 1.95
STUMP = 0.1
"""What remains of a wall that is cut away."""


@dataclass(frozen=True, eq=False)
class Footprint:
    """The cells of the floor plan that lie within a scan's outline."""

    inside: Bool[np.ndarray, "along_x along_y"]
    origin: Float[np.ndarray, "2"]
    cell: float

    @classmethod
    def of(cls, points: Points) -> "Footprint":
        low, extent = points[:, :2].min(0), np.ptp(points[:, :2], axis=0)
        cell = max(PLAN_CELL, float(extent.max()) / MOST_PLAN_CELLS)
        covered = np.zeros((extent / cell).astype(int) + 2 * BORDER_CELLS + 1, bool)
        plan = cls(covered, low - BORDER_CELLS * cell, cell)
        covered[plan.cells(points)] = True
        covered[:] = ndimage.binary_fill_holes(covered | ndimage.binary_closing(covered, iterations=4))
        return plan

    def cells(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        return HeightLimits(np.broadcast_to(0.0, self.inside.shape), self.origin, self.cell).cells(points)

    def open_side(self, place: Float[np.ndarray, "3"]) -> Float[np.ndarray, "2"]:
        """From a place to the middle of the footprint around it, in metres."""
        cell, reach = np.ravel(self.cells(place[None])), int(OPEN_REACH / self.cell)
        low = np.maximum(cell - reach, 0)
        near = np.argwhere(self.inside[low[0] : cell[0] + reach + 1, low[1] : cell[1] + reach + 1]) + low - cell
        return near.sum(0) / max(len(near), 1) * self.cell


def ways_out(points: Points, normals: Points, floor: float | None = None) -> Float[np.ndarray, "points 2"]:
    """For each point of one storey's outer walls, the level unit vector out of the room; zero for the others.

    A wall has the room on one side and nothing on the other. It blocks the view when the camera is on that other side.
    """
    plan = Footprint.of(points)
    x, y = plan.cells(points)
    blur = OUTLINE_BLUR / plan.cell
    # Scaled to length 1 on a straight edge of the footprint, from which it fades inwards.
    slopes = np.stack(np.gradient(ndimage.gaussian_filter(plan.inside.astype(np.float32), blur)), -1)
    outward = -blur * np.sqrt(2 * np.pi) * slopes[x, y]
    nearness = np.linalg.norm(outward, axis=1)
    outward /= np.maximum(nearness, 1e-6)[:, None]

    facing = (normals[:, :2] * outward).sum(1)
    upright = (np.abs(facing) > 0.45) & (np.abs(normals[:, :2]).max(1) > 0.93)
    outward[upright] = (normals[:, :2] * np.sign(facing)[:, None])[upright]
    height = points[:, 2] - (floor_of(points) if floor is None else floor)
    overhead = (height > OVERHEAD) & (np.abs(normals[:, 2]) < 0.8)
    under_wall = np.zeros_like(plan.inside)
    under_wall[x[overhead], y[overhead]] = True
    wall = ndimage.binary_dilation(under_wall)[x, y] | (upright & (nearness > 0.9))
    # Rounded to the compass's eight points, so that a wall goes all at once and not speck by speck.
    bearing = np.round(np.arctan2(outward[:, 1], outward[:, 0]) * 4 / np.pi) * np.pi / 4
    return np.column_stack([np.cos(bearing), np.sin(bearing)]) * (wall & (nearness > 0.55))[:, None]


def cutaway(points: Points, side: Float[np.ndarray, "2"], kept: Sequence[Bounds] = ()) -> HeightLimits:
    """Take away one storey's ceiling and the walls that `side` points to, but for the `kept` boxes."""
    floor = floor_of(points)
    tall = float(np.percentile(points[:, 2], 99)) - floor
    top = floor + min(tall - 0.22, HIGHEST_CUT) if tall > LOWEST_CEILING else points[:, 2].max() + STUMP
    low, extent = points[:, :2].min(0), np.ptp(points[:, :2], axis=0)
    cell = max(PLAN_CELL / 2, float(extent.max()) / MOST_PLAN_CELLS)
    limits = HeightLimits(np.full((extent / cell).astype(int) + 1, top, float), low, cell)
    points = points[points[:, 2] < top]
    facing_us = ways_out(points, surfels(points, PLAN_CELL / 2)[0], floor) @ side > 0.1 * np.linalg.norm(side)
    # Only what is there above the furniture is cut to the floor, so that a couch against the wall stays.
    above = points[:, 2] - floor - OVERHEAD
    for band, height in ((above > 0, OVERHEAD), (np.abs(above) < 0.25, STUMP)):
        cut = np.zeros(limits.heights.shape, bool)
        cut[limits.cells(points[facing_us & band])] = True
        limits.heights[ndimage.binary_dilation(cut)] = min(floor + height, top)
    for bounds in kept:
        (left, right), (near, far) = limits.cells(bounds.reshape(2, 3))
        under = limits.heights[left : right + 1, near : far + 1]
        np.maximum(under, bounds[5] + 0.01, out=under)
    return limits
