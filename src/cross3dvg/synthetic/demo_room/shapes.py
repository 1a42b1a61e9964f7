"""Coloured points on simple solids, from which the furniture is put together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points

SPACING = 0.02

Triple = tuple[float, float, float]


class Surface(NamedTuple):
    points: Points
    normals: Points
    colors: Float[np.ndarray, "points 3"]

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> "Surface":
        return self._replace(points=self.points + np.array([x, y, z]))

    def turned(self, degrees: float, axis: int = 2) -> "Surface":
        """Anticlockwise about an axis through the origin."""
        cos, sin, plane = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), [(axis + 1) % 3, (axis + 2) % 3]
        rotation = np.eye(3)
        rotation[np.ix_(plane, plane)] = [[cos, -sin], [sin, cos]]
        return self._replace(points=self.points @ rotation.T, normals=self.normals @ rotation.T)

    def where(self, keep: np.ndarray) -> "Surface":
        return Surface(self.points[keep], self.normals[keep], self.colors[keep])

    def shaded(self, factor: Float[np.ndarray, " points"]) -> "Surface":
        return self._replace(colors=self.colors * factor[:, None])


def join(*parts: Surface) -> Surface:
    return Surface(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def sheet(size: Triple, axis: int, side: int, color: Triple) -> Surface:
    """One face of a box centred on the origin."""
    steps = [_steps(length) - length / 2 for length in size]
    steps[axis] = np.array([side * size[axis] / 2])
    points = np.stack(np.meshgrid(*steps), -1).reshape(-1, 3)
    return _painted(points, np.tile(side * np.eye(3)[axis], (len(points), 1)), color)


def block(size: Triple, color: Triple, at: Triple = (0, 0, 0), rounding: float = 0.012) -> Surface:
    """A box with rounded edges, the middle of whose base is `at`."""
    box = join(*(sheet(size, axis, side, color) for axis in range(3) for side in (-1, 1)))
    rounding = min(rounding, min(size) / 2)
    inner = np.array(size) / 2 - rounding
    core = np.clip(box.points, -inner, inner)
    normals = (box.points - core) / np.linalg.norm(box.points - core, axis=1, keepdims=True)
    return Surface(core + rounding * normals, normals, box.colors).moved(at[0], at[1], at[2] + size[2] / 2)


def lathe(profile: Sequence[tuple[float, float]], color: Triple) -> Surface:
    """(radius, height) pairs turned about the vertical; the outside is on the right of their path."""
    rings = []
    for start, end in zip(np.array(profile[:-1]), np.array(profile[1:]), strict=True):
        length = float(np.linalg.norm(end - start))
        outward, upward = (end - start) / length
        for along in _steps(length):
            radius, height = start + along * (end - start) / length
            angles = np.linspace(0, 2 * np.pi, max(5, round(2 * np.pi * radius / SPACING)), endpoint=False)
            circle = np.column_stack([np.cos(angles), np.sin(angles), np.ones_like(angles)])
            rings.append(_painted(circle * [radius, radius, height], circle * [upward, upward, -outward], color))
    return join(*rings)


def legs(width: float, depth: float, height: float, color: Triple, thickness: float = 0.045) -> Surface:
    leg = block((thickness, thickness, height), color)
    return join(
        *(leg.moved(x * (width - thickness) / 2, y * (depth - thickness) / 2) for x in (-1, 1) for y in (-1, 1))
    )


def _steps(length: float) -> np.ndarray:
    count = max(1, round(length / SPACING))
    return (np.arange(count) + 0.5) * length / count


def _painted(points: Points, normals: Points, color: Triple) -> Surface:
    return Surface(points, normals, np.tile(np.array(color, float), (len(points), 1)))
