"""Oriented boxes for users, and arrays of axis-aligned bounds for computation."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

Points = Float[np.ndarray, "points 3"]
Bounds = Float[np.ndarray, "*boxes 6"]
"""Axis-aligned boxes: the lowest corner, then the highest."""

CORNER_SIGNS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
BOX_EDGES = [(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1]


@dataclass(frozen=True, eq=False)
class Box:
    """A box whose sides, of lengths `size`, follow the columns of `rotation`. The third column points up."""

    center: Float[np.ndarray, "3"]
    size: Float[np.ndarray, "3"]
    rotation: Float[np.ndarray, "3 3"] = field(default_factory=np.eye(3).copy)

    @classmethod
    def from_bounds(cls, bounds: Bounds) -> "Box":
        return cls(centers(bounds), sizes(bounds))

    @classmethod
    def around(cls, points: Points, heading: float) -> "Box":
        """The smallest box that holds the points and is turned so many radians about z."""
        rotation = turn_about_z(heading)
        bounds = enclosing(points @ rotation)
        return cls(rotation @ centers(bounds), sizes(bounds), rotation)

    @property
    def bounds(self) -> Bounds:
        return bounds_from(self.center, np.abs(self.rotation) @ self.size)

    @property
    def heading(self) -> float:
        """Radians about z, of the first side that is not upright."""
        x, y, _ = self.rotation[:, int(abs(self.rotation[2, 0]) > 0.7)]
        return float(np.arctan2(y, x))

    def upright(self) -> "Box":
        """Itself if its third column is z; otherwise the upright box around it."""
        return self if self.rotation[2, 2] > 1 - 1e-9 else Box.around(self.corners, self.heading)

    def transformed(self, matrix: Float[np.ndarray, "4 4"]) -> "Box":
        """By a turn, a scale and a shift."""
        turn, scale = matrix[:3, :3], np.linalg.norm(matrix[0, :3])
        return Box(turn @ self.center + matrix[:3, 3], self.size * scale, turn @ self.rotation / scale)

    def holds(self, points: Points, margin: float = 0.0) -> Bool[np.ndarray, " points"]:
        reach = np.abs(self.rotation) @ (self.size / 2 + margin)
        # One axis rules out most of a large scan, at a fraction of the cost.
        inside = np.abs(points[:, 0] - self.center[0]) <= reach[0]
        inside[inside] = (np.abs((points[inside] - self.center) @ self.rotation) <= self.size / 2 + margin).all(1)
        return inside

    @property
    def corners(self) -> Float[np.ndarray, "8 3"]:
        return self.center + (CORNER_SIGNS * self.size / 2) @ self.rotation.T

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name).tolist() for name in ("corners", "center", "size", "rotation")}


def turn_about_z(radians: float) -> Float[np.ndarray, "3 3"]:
    cosine, sine = np.cos(radians), np.sin(radians)
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def centers(bounds: Bounds) -> Float[np.ndarray, "*boxes 3"]:
    return (bounds[..., :3] + bounds[..., 3:]) / 2


def sizes(bounds: Bounds) -> Float[np.ndarray, "*boxes 3"]:
    return bounds[..., 3:] - bounds[..., :3]


def bounds_from(
    center: Float[np.ndarray, "*#boxes 3"], size: Float[np.ndarray, "*#boxes 3"]
) -> Float[np.ndarray, "... 6"]:
    return np.concatenate([center - size / 2, center + size / 2], -1)


def enclosing(points: Float[np.ndarray, "*boxes points 3"]) -> Bounds:
    return np.concatenate([points.min(-2), points.max(-2)], -1)


def iou(first: Float[np.ndarray, "*#boxes 6"], second: Float[np.ndarray, "*#boxes 6"]) -> Any:
    """Intersection over union, broadcast: `iou(a[:, None], b)` compares all pairs."""
    shared = first_volume = second_volume = np.float32(1)
    for low, high in zip(range(3), range(3, 6), strict=True):
        overlap = np.minimum(first[..., high], second[..., high]) - np.maximum(first[..., low], second[..., low])
        shared = shared * np.maximum(overlap, 0)
        first_volume = first_volume * (first[..., high] - first[..., low])
        second_volume = second_volume * (second[..., high] - second[..., low])
    return shared / np.maximum(first_volume + second_volume - shared, 1e-12)
