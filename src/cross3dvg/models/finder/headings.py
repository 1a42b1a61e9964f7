"""Quarter turns about the upright, and a heading that a room has by its own shape."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Bounds, Points


def own_heading(points: Points) -> int:
    """The quarter turns from +x to the side on which a centred cloud's points lie thickest.

    The networks are only nearly indifferent to a turn. Shown every room at this heading, they give the same answer
    whichever way it came.
    """
    x, y = points[:, 0].mean(dtype=float), points[:, 1].mean(dtype=float)
    return int(np.argmax([x, y, -x, -y]))


def quarter_turns(quarters: int) -> Float[np.ndarray, "3 3"]:
    """Anticlockwise, and exactly. It multiplies rows."""
    cos, sin = (1, 0, -1, 0)[quarters % 4], (0, 1, 0, -1)[quarters % 4]
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)


def turned(points: Float[np.ndarray, "*points 3"], quarters: int) -> Float[np.ndarray, "*points 3"]:
    return points @ quarter_turns(quarters)


def turned_bounds(bounds: Bounds, quarters: int) -> Bounds:
    return moved_bounds(bounds, quarter_turns(quarters))


def moved_bounds(bounds: Bounds, matrix: Float[np.ndarray, "3 3"], lift: float = 0) -> Bounds:
    """The matrix takes axes to axes."""
    corners = bounds.reshape(-1, 2, 3) @ matrix + np.array([0, 0, lift], np.float32)
    return np.sort(corners, 1).reshape(bounds.shape)
