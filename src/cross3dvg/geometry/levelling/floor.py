"""The floor: a level surface with next to nothing below it."""

from dataclasses import replace

import numpy as np

from cross3dvg.geometry.conventions import Direction, Rotation, shortest_turn
from cross3dvg.geometry.levelling.axes import FACING, axes_about, fit_up
from cross3dvg.geometry.levelling.surface import SurfaceSamples

BELOW_PENALTY = 8.0
"""What a share of the area below a candidate costs, against the root of the share that lies in it."""
LEAST_FLOOR_SHARE = 0.005
LOWEST_SHARE = 0.003
FLOOR_WEIGHT = 15
"""Scans are warped by a degree or two. Where floor and walls disagree on the tilt, the floor should end up level."""


def axes_on_floor(surface: SurfaceSamples, rough_up: Direction) -> Rotation:
    """The axes near `rough_up` in which the floor is level and the walls follow x and y."""
    rough = surface.turned(shortest_turn(rough_up))
    on_floor = np.abs(rough.points[:, 2] - floor_level(rough)) < surface.spacing
    on_floor &= np.abs(rough.normals[:, 2]) > FACING
    weighted = replace(surface, areas=np.where(on_floor, FLOOR_WEIGHT * surface.areas, surface.areas))
    return axes_about(surface, fit_up(weighted, rough_up))


def floor_level(surface: SurfaceSamples) -> float:
    """The floor's z, for a surface whose z is up; where no floor was scanned, that of the lowest things."""
    order = np.argsort(surface.points[:, 2])
    heights = surface.points[order, 2]
    shares = surface.areas[order] / surface.areas.sum()
    is_level = np.abs(surface.normals[order, 2]) > FACING
    all_below, level_below = np.r_[0, np.cumsum(shares)], np.r_[0, np.cumsum(shares * is_level)]

    half_band = 0.4 * surface.spacing
    candidates = heights[::8]
    starts, ends = np.searchsorted(heights, [candidates - half_band, candidates + half_band])
    level_shares = level_below[ends] - level_below[starts]
    best = np.argmax(np.sqrt(level_shares) - BELOW_PENALTY * all_below[starts])
    if level_shares[best] < LEAST_FLOOR_SHARE:
        return float(heights[int(LOWEST_SHARE * len(heights))])
    band = slice(starts[best], ends[best])
    on_floor = heights[band][is_level[band]]
    return float(on_floor[len(on_floor) // 2])
