"""One piece of furniture in the making: solids within its box, placed by random choices."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from cross3dvg.geometry.boxes import Points
from cross3dvg.synthetic import solids
from cross3dvg.synthetic.solids import Span


class Sketch:
    """One object: x from 0 to its width, y from its front at 0 to its back, z from 0 to its height."""

    def __init__(self, size: ArrayLike, rng: np.random.Generator) -> None:
        self.width, self.depth, self.height = np.asarray(size, float).tolist()
        self.x, self.y = (0.0, self.width), (0.0, self.depth)
        self.rng = rng
        self.parts: list[Points] = []

    def points(self) -> Points:
        return np.concatenate(self.parts).astype(np.float32)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def happens(self, share: float) -> bool:
        return self.rng.random() < share

    def inset(self, margin: float) -> tuple[Span, Span]:
        return (margin, self.width - margin), (margin, self.depth - margin)

    def both_sides(self, thickness: float) -> tuple[Span, Span]:
        return (0, thickness), (self.width - thickness, self.width)

    def block(self, x: Span, y: Span, z: Span, rounding: float = 0, lean: float = 0, is_open: bool = False) -> None:
        """A box without its underside. It leans back by `lean` for each metre of height."""
        points, _ = solids.block(x, y, z, rounding, [z[0] if is_open else z[1]])
        points[:, 1] += lean * (points[:, 2] - z[0])
        self.parts.append(points)

    def drum(self, x: Span, y: Span, z: Span, bottom: float = 1, top: float = 1, is_open: bool = False) -> None:
        """An upright cylinder, whose ends are these shares of its full width."""
        middle, radii = np.array([sum(x), sum(y)]) / 2, np.array([x[1] - x[0], y[1] - y[0]]) / 2
        radius = float(radii.mean())
        side = [(bottom * radius, z[0]), (top * radius, z[1])]
        points, _ = solids.lathe([(0, z[0]), *side] if is_open else [*side, (0, z[1])])
        self.parts.append(points * [*radii / (radius + 1e-9), 1] + [*middle, 0])

    def blob(self, middle: ArrayLike, radii: ArrayLike, squareness: float = 1) -> None:
        self.parts.append(solids.blob(radii, squareness) + middle)

    def rod(self, start: ArrayLike, end: ArrayLike, radius: float) -> None:
        self.parts.append(solids.rod(start, end, radius))

    def legs(self, x: Span, y: Span, top: float, radius: float, splay: float = 0) -> None:
        """Four, with their feet at the corners and their tops `splay` further in."""
        for foot_x, inwards_x in zip(x, (splay, -splay), strict=True):
            for foot_y, inwards_y in zip(y, (splay, -splay), strict=True):
                self.rod((foot_x, foot_y, 0), (foot_x + inwards_x, foot_y + inwards_y, top), radius)

    def pedestal(self, top: float, radius: float, foot: float, spokes: int = 0) -> None:
        """A central post on a disc, or on spokes."""
        x, y = self.width / 2, self.depth / 2
        self.rod((x, y, 0.03), (x, y, top), radius)
        for angle in np.linspace(0, 2 * np.pi, spokes, endpoint=False) + self.between(0, 2):
            self.rod((x, y, 0.1), (x + foot * np.cos(angle), y + foot * np.sin(angle), 0.05), 0.02)
        if not spokes:
            self.drum((x - foot, x + foot), (y - foot, y + foot), (0, 0.03))


def divided(span: Span, length: float) -> list[Span]:
    """Equal parts of about this length."""
    ends = np.linspace(*span, max(1, round((span[1] - span[0]) / length)) + 1).tolist()
    return list(itertools.pairwise(ends))
