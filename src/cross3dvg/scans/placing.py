"""Where files put their meshes and sensors."""

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from cross3dvg.geometry.boxes import Points

Placement = Float[np.ndarray, "4 4"]
"""From a thing's own coordinates to its parent's."""


def placement_from(quaternion: ArrayLike, position: ArrayLike) -> Placement:
    """The quaternion is x, y, z, w. One without a length gives NaN. SciPy would take longer to import than to use."""
    with np.errstate(all="ignore"):
        x, y, z, w = np.asarray(quaternion, float) / np.linalg.norm(np.asarray(quaternion, float))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    placement = np.eye(4)
    placement[:3, :3] += 2 * w * cross + 2 * cross @ cross
    placement[:3, 3] = position
    return placement


def transformed(points: Points, placement: Placement) -> Points:
    """In double precision."""
    points = np.asarray(points, np.float64)
    return points if np.array_equal(placement, np.eye(4)) else points @ placement[:3, :3].T + placement[:3, 3]
