"""A ScanNet room as someone else might have scanned it: whole with its ceiling, in part, or from one spot."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import Points, enclosing
from cross3dvg.geometry.levelling.axes import turn_about_z

ADDED_POINTS_PER_SQUARE_METRE = 250
VIEW_PIXELS = np.array([72, 54])
VIEW_HALF_WIDTHS = np.array([0.62, 0.46])
"""Tangents of half a depth camera's field of view."""


@dataclass(frozen=True, eq=False)
class Room:
    points: Points
    is_wall: Bool[np.ndarray, " points"]

    @classmethod
    def read(cls, source: PreparedSet, scan_id: str) -> "Room":
        scan, object_ids = source.labelled_scan(scan_id)
        table = source.table(scan_id)
        walls = [number for number, label in zip(table.ids, table.labels, strict=True) if label == "wall"]
        return cls(scan.points.astype(np.float32), np.isin(object_ids, walls))


def rescanned(room: Room, rng: np.random.Generator) -> Points:
    """One of the views below at random, in metres with z up, a little stretched and noisy."""
    views = [unchanged, closed, attic, low, corner, floorless, single_view, storeys]
    view = views[rng.choice(len(views), p=[0.19, 0.2, 0.08, 0.12, 0.18, 0.07, 0.12, 0.04])]
    points = view(room, rng) * [*rng.uniform(0.85, 1.2, 2), rng.normal(1, 0.02)]
    points[:, 0] *= rng.choice([-1, 1])
    return points + rng.uniform(-1, 1, points.shape) * rng.uniform(0.001, 0.025)


def unchanged(room: Room, rng: np.random.Generator) -> Points:
    return room.points


def closed(room: Room, rng: np.random.Generator) -> Points:
    """As a laser scanner sees it: walls up to a ceiling, which may carry lamps, and often the whole floor."""
    low_corner, high_corner = np.split(enclosing(room.points), 2)
    height = max(high_corner[2] - 0.1, rng.uniform(2.3, 3.2) if rng.random() < 0.85 else rng.uniform(3.2, 4.5))
    low_corner[2], high_corner[2] = 0, height
    walls = room.points[room.is_wall]
    raised = np.column_stack([walls[:, :2], rng.uniform(0, height, len(walls))])
    parts = [room.points, raised, _face(low_corner, high_corner, 2, height, rng)]
    if rng.random() < 0.75:
        parts.append(_face(low_corner, high_corner, 2, 0, rng))
    if rng.random() < 0.5:
        sides = [(axis, corner[axis]) for axis in (0, 1) for corner in (low_corner, high_corner)]
        parts += [_face(low_corner, high_corner, axis, place, rng) for axis, place in sides]
    for _ in range(rng.integers(5)):
        lamp = rng.uniform(low_corner, high_corner)
        parts.append(_face(lamp, lamp + rng.uniform(0.2, 1.0, 3), 2, height - rng.uniform(0.05, 0.6), rng))
    return np.concatenate(parts)


def attic(room: Room, rng: np.random.Generator) -> Points:
    """A roof slopes down to one or more of the walls."""
    points = closed(room, rng) if rng.random() < 0.7 else room.points.copy()
    bounds = enclosing(points)
    eaves, slope = rng.uniform(1.2, 2.2), rng.uniform(0.3, 1.2)
    for face in rng.choice([0, 1, 3, 4], rng.integers(1, 5), replace=False):
        points[:, 2] = np.minimum(points[:, 2], eaves + slope * np.abs(points[:, face % 3] - bounds[face]))
    return points


def low(room: Room, rng: np.random.Generator) -> Points:
    """The scanner was held pointing down."""
    points = room.points if rng.random() < 0.6 else corner(room, rng)
    return points[points[:, 2] < rng.uniform(1.1, 2.0) + points[:, :2] @ rng.normal(0, 0.12, 2)]


def corner(room: Room, rng: np.random.Generator) -> Points:
    """Only what lies within a few metres of one spot."""
    points = room.points if rng.random() < 0.8 else closed(room, rng)
    spot = np.r_[0.7 * rng.choice(room.points)[:2], rng.uniform(0, 1.2)]
    return points[np.linalg.norm(points - spot, axis=1) < rng.uniform(1.7, 3.5)]


def floorless(room: Room, rng: np.random.Generator) -> Points:
    """All of the floor is missing but a patch."""
    patch = np.linalg.norm(room.points[:, :2] - rng.choice(room.points)[:2], axis=1) < rng.uniform(0, 1.5)
    return room.points[(room.points[:, 2] > 0.1) | patch]


def single_view(room: Room, rng: np.random.Generator) -> Points:
    """What one depth image would hold, taken from a few metres away of something at table height."""
    target = np.r_[0.8 * rng.choice(room.points)[:2], rng.uniform(0.5, 1.1)]
    heading = np.arctan2(target[1], target[0]) + rng.normal(0, 0.5)
    along, left, _ = turn_about_z(heading)
    eye = np.r_[(target - rng.uniform(1.6, 3.2) * along)[:2], rng.uniform(1.2, 1.7)]
    forward = (target - eye) / np.linalg.norm(target - eye)
    seen = (room.points - eye) @ np.column_stack([left, np.cross(forward, left), forward])
    depths = np.maximum(seen[:, 2], 1e-3)
    places = (seen[:, :2] / depths[:, None] / VIEW_HALF_WIDTHS + 1) / 2
    inside = (depths > 0.5) & ((places >= 0) & (places < 1)).all(1)
    pixels = (places[inside] * VIEW_PIXELS).astype(int) @ [VIEW_PIXELS[1], 1]
    nearest = np.full(VIEW_PIXELS.prod(), np.inf)
    np.minimum.at(nearest, pixels, depths[inside])
    return room.points[inside][depths[inside] < nearest[pixels] + 0.15]


def storeys(room: Room, rng: np.random.Generator) -> Points:
    """Two or three floors of a building."""
    points = closed(room, rng)
    rise = points[:, 2].max() + rng.uniform(0.2, 0.5)
    return np.concatenate([points + np.array([0, 0, storey * rise]) for storey in range(rng.integers(2, 4))])


def _face(low_corner: np.ndarray, high_corner: np.ndarray, axis: int, place: float, rng: np.random.Generator) -> Points:
    area = np.delete(high_corner - low_corner, axis).prod()
    points = rng.uniform(low_corner, high_corner, (int(area * ADDED_POINTS_PER_SQUARE_METRE), 3))
    points[:, axis] = place
    return points
