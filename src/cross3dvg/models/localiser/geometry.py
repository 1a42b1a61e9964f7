"""A room's boxes, and where each lies as seen from every other."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Bounds, centers

Plane = Float[np.ndarray, "objects objects"]
"""One value for each pair. The row is the object that is described, and the column its anchor."""


@dataclass(frozen=True, eq=False)
class RoomBoxes:
    """Relative to the middle of the floor."""

    bounds: Bounds
    half_room: Float[np.ndarray, "2"]
    colors: Float[np.ndarray, "objects 3"]
    """From -0.5 to 0.5, and 0 where unknown."""

    def to_nearest_wall(self, softness: float) -> Float[np.ndarray, "objects 2"]:
        """The high power turns a direction to the closer axis, and smoothly so near a corner."""
        return unit((centers(self.bounds)[:, :2] / self.half_room) ** 5, softness)


def unit(vectors: np.ndarray, softness: float = 0.05) -> np.ndarray:
    """Vectors shorter than `softness` stay short, so that noise gives them no direction."""
    return vectors / np.sqrt((vectors**2).sum(-1, keepdims=True) + softness**2)


def pair_planes(boxes: RoomBoxes, overlaps: Plane, likeness: Plane) -> dict[str, Plane]:
    """Left and right are as seen from the room's middle, looking in each of three ways."""
    low, high = boxes.bounds.T[:3], boxes.bounds.T[3:]
    middle, size = (low + high) / 2, high - low
    x, y, z = middle[:, :, None] - middle[:, None]
    reach = np.minimum(high[:, :, None], high[:, None]) - np.maximum(low[:, :, None], low[:, None])
    shared, apart = np.maximum(reach, 0), np.minimum(reach, 0) ** 2
    level_gap, gap = np.sqrt(apart[0] + apart[1]), np.sqrt(apart.sum(0))
    level_distance = np.sqrt(x * x + y * y + 1e-4)
    distance = np.sqrt(x * x + y * y + z * z + 1e-4)
    shared_area, area, volume = shared[0] * shared[1], size[0] * size[1], size.prod(0)
    to_pair = middle[:2, :, None] + middle[:2, None]
    to_pair /= np.sqrt((to_pair**2).sum(0) + 0.01)
    to_anchor = unit(middle[:2].T).T
    views = {"the pair": to_pair, "the anchor": to_anchor, "the anchor's wall": boxes.to_nearest_wall(1e-4).T}
    planes = {}
    for view, (view_x, view_y) in views.items():
        rightwards, away = x * view_y - y * view_x, x * view_x + y * view_y
        planes[f"bearing right, facing {view}"] = rightwards / level_distance
        planes[f"bearing away, facing {view}"] = away / level_distance
        planes[f"offset right, facing {view}"] = np.tanh(rightwards)
        planes[f"offset away, facing {view}"] = np.tanh(away)
    above, brightness = np.tanh(4 * (low[2, :, None] - high[2])), boxes.colors.mean(1)
    return planes | {
        "touching": np.exp(-5 * gap),
        "near": np.exp(-gap),
        "touching in plan": np.exp(-5 * level_gap),
        "distance": np.log1p(distance) - 1,
        "gap": np.log1p(gap) - 0.7,
        "higher": np.tanh(z),
        "elevation": z / distance,
        "above": above,
        "below": above.T,
        "higher top": np.tanh(3 * (high[2, :, None] - high[2])),
        "covered": shared_area / area[:, None],
        "covering": shared_area / area,
        "inside": shared_area * shared[2] / volume[:, None],
        "containing": shared_area * shared[2] / volume,
        "overlap": overlaps,
        "like names": likeness,
        "larger": np.tanh(np.log(volume[:, None] / volume) / 2),
        "along an axis": np.abs(np.abs(x) - np.abs(y)) / level_distance,
        "same side of the room": to_anchor.T @ to_anchor,
        "lighter": np.tanh(6 * (brightness[:, None] - brightness)),
    }
