"""Drawing points as a continuous surface, with array operations only."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points

VOXEL = 0.12


def point_spacing(points: Points) -> float:
    """Metres between neighbours, from the area that the points cover."""
    cells = np.floor((points - points.min(0)) / VOXEL).astype(np.int64)
    covered = len(np.unique(cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2]))
    return VOXEL * float(np.sqrt(covered / len(points)))


def splat(
    projected: Float[np.ndarray, "points 3"],
    colors: Float[np.ndarray, "points 3"],
    size: tuple[int, int],
    radius: int,
    thickness: float,
) -> tuple[Float[np.ndarray, "height width 3"], Float[np.ndarray, "height width"]]:
    """A colour image and a depth image, which is infinite where nothing is drawn.

    `projected` holds each point's column, row and depth. A point hides what lies more than `thickness` behind it
    within `radius` pixels; the points that remain are blended.
    """
    width, height = size
    column, row, depth = projected.T
    inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    pixel, depth = row[inside].astype(int) * width + column[inside].astype(int), depth[inside].astype(np.float32)
    nearest = np.full(height * width, np.inf, np.float32)
    np.minimum.at(nearest, pixel, depth)
    front = _spread(nearest.reshape(height, width), radius, np.minimum)
    shown = depth < front.ravel()[pixel] + thickness

    def blended(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(pixel[shown], values[shown], height * width).astype(np.float32).reshape(height, width)
        return _spread(_spread(sums, (radius + 1) // 2, np.add), radius // 2 + 1, np.add)

    weight = blended(np.ones(len(depth)))
    drawn, weight = np.isfinite(front) & (weight > 0), np.maximum(weight, 1e-6)
    image = np.stack([blended(channel) / weight for channel in colors[inside].T], -1)
    return image, np.where(drawn, blended(depth) / weight, np.inf)


def blur(image: Float[np.ndarray, "height width"], radius: int) -> Float[np.ndarray, "height width"]:
    return _spread(image, radius, np.add) / (2 * radius + 1) ** 2


def _spread(image: np.ndarray, radius: int, combine: np.ufunc) -> np.ndarray:
    """Combine each pixel with the square around it."""
    for _ in range(2):
        source, image = image, image.copy(order="K")
        for step in range(1, radius + 1):
            combine(image[step:], source[:-step], out=image[step:])
            combine(image[:-step], source[step:], out=image[:-step])
        image = image.T
    return image
