"""Simple solids as evenly spread surface points."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from cross3dvg.geometry.boxes import Points

POINT_AREA = 0.0005
GOLDEN_RATIO = (5**0.5 - 1) / 2

Span = tuple[float, float]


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

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def inset(self, margin: float) -> tuple[Span, Span]:
        return (margin, self.width - margin), (margin, self.depth - margin)

    def both_sides(self, thickness: float) -> tuple[Span, Span]:
        return (0, thickness), (self.width - thickness, self.width)

    def block(self, x: Span, y: Span, z: Span, rounding: float = 0, lean: float = 0, is_open: bool = False) -> None:
        """A box without its underside. It leans back by `lean` for each metre of height."""
        faces = [((side, side), y, z) for side in x] + [(x, (side, side), z) for side in y]
        lid = z[0] if is_open else z[1]
        points = np.concatenate([rectangle(*face) for face in (*faces, (x, y, (lid, lid)))])
        if rounding:
            low, high = np.sort([x, y, z]).T
            radii = np.minimum(rounding, (high - low) / 2) + 1e-6
            core = np.clip(points, low + radii, high - radii)
            outwards = (points - core) / radii
            points = core + radii * outwards / (np.linalg.norm(outwards, axis=1, keepdims=True) + 1e-6)
        points[:, 1] += lean * (points[:, 2] - z[0])
        self.parts.append(points)

    def drum(self, x: Span, y: Span, z: Span, bottom: float = 1, top: float = 1, is_open: bool = False) -> None:
        """An upright cylinder, whose ends are these shares of its full width."""
        middle, radii = np.array([sum(x), sum(y)]) / 2, np.array([x[1] - x[0], y[1] - y[0]]) / 2
        slant = np.hypot(z[1] - z[0], (top - bottom) * radii.mean())
        turns, rise = lattice(np.pi * radii.sum() * slant * max(top, bottom))
        lid, lid_height = (bottom, z[0]) if is_open else (top, z[1])
        outwards, lid_turns = lattice(np.pi * radii.prod() * lid**2)
        angles = 2 * np.pi * np.r_[turns, lid_turns]
        reach = np.r_[bottom + (top - bottom) * rise, lid * np.sqrt(outwards)]
        level = middle + radii * reach[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        heights = np.r_[z[0] + rise * (z[1] - z[0]), np.full(len(outwards), lid_height)]
        self.parts.append(np.column_stack([level, heights]))

    def blob(self, middle: ArrayLike, radii: ArrayLike, squareness: float = 1) -> None:
        """An ellipsoid. With `squareness` below 1 its outline in x and z fills the corners, as a pillow's does."""
        radii = np.broadcast_to(radii, 3)
        rise, turns = lattice(4 * np.pi * float(np.prod(np.sort(radii)[1:])))
        ring = np.sqrt(1 - (2 * rise - 1) ** 2)
        outline = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
        outline /= np.linalg.norm(outline, 2 / squareness, axis=1, keepdims=True)
        self.parts.append(middle + radii * np.column_stack([ring * outline[:, 0], 2 * rise - 1, ring * outline[:, 1]]))

    def rod(self, start: ArrayLike, end: ArrayLike, radius: float) -> None:
        start, axis = np.asarray(start, float), np.subtract(end, start)
        along, turns = lattice(2 * np.pi * radius * float(np.linalg.norm(axis)))
        across = np.linalg.svd(axis[None])[2][1:]
        ring = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]) @ across
        self.parts.append(start + along[:, None] * axis + radius * ring)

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
