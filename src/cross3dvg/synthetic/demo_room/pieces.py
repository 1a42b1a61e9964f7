"""Solids with a colour, which can be moved, turned and joined."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points
from cross3dvg.synthetic import solids

Triple = tuple[float, float, float]


class Piece(NamedTuple):
    points: Points
    normals: Points
    colors: Float[np.ndarray, "points 3"]

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> "Piece":
        return self._replace(points=self.points + np.array([x, y, z]))

    def turned(self, degrees: float, axis: int = 2) -> "Piece":
        """Anticlockwise about an axis through the origin."""
        cos, sin, plane = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), [(axis + 1) % 3, (axis + 2) % 3]
        rotation = np.eye(3)
        rotation[np.ix_(plane, plane)] = [[cos, -sin], [sin, cos]]
        return self._replace(points=self.points @ rotation.T, normals=self.normals @ rotation.T)

    def where(self, keep: np.ndarray) -> "Piece":
        return Piece(self.points[keep], self.normals[keep], self.colors[keep])

    def shaded(self, factor: Float[np.ndarray, " points"]) -> "Piece":
        return self._replace(colors=self.colors * factor[:, None])


def join(*parts: Piece) -> Piece:
    return Piece(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def sheet(size: Triple, axis: int, side: int, color: Triple) -> Piece:
    """One face of a box centred on the origin."""
    spans = [(-length / 2, length / 2) for length in size]
    spans[axis] = (side * size[axis] / 2,) * 2
    points = solids.rectangle(*spans)
    return _painted(points, np.tile(side * np.eye(3)[axis], (len(points), 1)), color)


def block(size: Triple, color: Triple, at: Triple = (0, 0, 0), rounding: float = 0.012) -> Piece:
    """A box with rounded edges, the middle of whose base is `at`."""
    x, y, z = (-size[0] / 2, size[0] / 2), (-size[1] / 2, size[1] / 2), (0, size[2])
    return _painted(*solids.block(x, y, z, min(rounding, min(size) / 2), lids=z), color).moved(*at)


def lathe(profile: Sequence[tuple[float, float]], color: Triple) -> Piece:
    return _painted(*solids.lathe(profile), color)


def legs(width: float, depth: float, height: float, color: Triple, thickness: float = 0.045) -> Piece:
    leg = block((thickness, thickness, height), color)
    return join(
        *(leg.moved(x * (width - thickness) / 2, y * (depth - thickness) / 2) for x in (-1, 1) for y in (-1, 1))
    )


def _painted(points: Points, normals: Points, color: Triple) -> Piece:
    return Piece(points, normals, np.tile(np.array(color, float), (len(points), 1)))
