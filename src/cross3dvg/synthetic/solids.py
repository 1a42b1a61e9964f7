"""Simple solids as evenly spread surface points. All generated furniture is put together from these."""

import itertools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from cross3dvg.geometry.boxes import Points

POINT_AREA = 0.0005
GOLDEN_RATIO = (5**0.5 - 1) / 2

Span = tuple[float, float]
Normals = Float[np.ndarray, "points 3"]


def lattice(area: float) -> tuple[np.ndarray, np.ndarray]:
    """Places in the unit square that stay evenly spread when it is stretched along the first axis."""
    steps = np.arange(int(area / POINT_AREA) + 1)
    return (steps + 0.5) / len(steps), steps * GOLDEN_RATIO % 1


def rectangle(x: Span, y: Span, z: Span) -> Points:
    """One of the spans has no length."""
    low, high = np.array([x, y, z], float).T
    size = high - low
    _, short, long = np.argsort(np.abs(size))
    along, across = lattice(abs(size[short] * size[long]))
    points = np.tile(low, (len(along), 1))
    points[:, long] += along * size[long]
    points[:, short] += across * size[short]
    return points


def block(x: Span, y: Span, z: Span, rounding: float, lids: Sequence[float]) -> tuple[Points, Normals]:
    """A box with rounded edges: its four sides, and a level face at each of the heights in `lids`."""
    faces = [((side, side), y, z) for side in x] + [(x, (side, side), z) for side in y]
    points = np.concatenate([rectangle(*face) for face in (*faces, *((x, y, (lid, lid)) for lid in lids))])
    low, high = np.sort([x, y, z]).T
    radii = np.minimum(rounding, (high - low) / 2) + 1e-6
    core = np.clip(points, low + radii, high - radii)
    outwards = (points - core) / radii
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-6
    return core + radii * outwards, outwards


def lathe(profile: Sequence[tuple[float, float]]) -> tuple[Points, Normals]:
    """(radius, height) pairs turned about the vertical; the outside is on the right of their path."""
    points, normals = [], []
    for start, end in itertools.pairwise(np.array(profile, float)):
        length = float(np.linalg.norm(end - start)) + 1e-9
        shares, turns = lattice(np.pi * (start[0] + end[0]) * length)
        # Equal areas: a cone's wide end gets more points.
        radii = np.sqrt(start[0] ** 2 + shares * (end[0] ** 2 - start[0] ** 2))
        along = shares * (start[0] + end[0]) / (start[0] + radii + 1e-9)
        circle = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
        outward, upward = (end - start) / length
        points.append(np.column_stack([circle * radii[:, None], start[1] + along * (end[1] - start[1])]))
        normals.append(np.column_stack([circle * upward, np.full(len(radii), -outward)]))
    return np.concatenate(points), np.concatenate(normals)


def blob(radii: ArrayLike, squareness: float = 1) -> Points:
    """An ellipsoid. With `squareness` below 1 its outline in x and z fills the corners, as a pillow's does."""
    radii = np.broadcast_to(radii, 3)
    rise, turns = lattice(4 * np.pi * float(np.prod(np.sort(radii)[1:])))
    ring = np.sqrt(1 - (2 * rise - 1) ** 2)
    outline = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
    outline /= np.linalg.norm(outline, 2 / squareness, axis=1, keepdims=True)
    return radii * np.column_stack([ring * outline[:, 0], 2 * rise - 1, ring * outline[:, 1]])


def rod(start: ArrayLike, end: ArrayLike, radius: float) -> Points:
    axis = np.subtract(end, start, dtype=float)
    upright, _ = lathe([(radius, 0), (radius, float(np.linalg.norm(axis)))])
    across = np.linalg.svd(axis[None])[2][1:]
    return upright @ np.vstack([across, axis / (np.linalg.norm(axis) + 1e-9)]) + start
