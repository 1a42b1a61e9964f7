"""Which of a room's points a scanner takes in."""

import numpy as np
from jaxtyping import Bool, Float

from cross3dvg.geometry.boxes import Points, turn_about_z
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.rasteriser import seen_from
from cross3dvg.synthetic.noise import smooth_field

VIEW_SIZE, VIEW_DEGREES = (640, 480), 64
"""Of a depth camera."""

Eyes = Float[np.ndarray, "eyes 3"]
Kept = Bool[np.ndarray, " points"]


def sight(points: Points, normals: Points, eyes: Eyes, spacing: float) -> Float[np.ndarray, "eyes points"]:
    """How well each eye sees each point: 0 if it is hidden, and negative if it is seen from behind its normal."""
    points, normals = points.astype(np.float32), normals.astype(np.float32)
    towards = eyes @ normals.T - np.einsum("nc,nc->n", points, normals)
    squared_distances = (eyes**2).sum(1, keepdims=True) - 2 * eyes @ points.T + np.einsum("nc,nc->n", points, points)
    return towards * seen_from(eyes, points, spacing) / (squared_distances + 1e-3)


def holed(points: Points, rng: np.random.Generator) -> Kept:
    """Dark or shiny places gave no reading."""
    return smooth_field(points, 1.2, rng) < rng.uniform(1.0, 2.2)


def held_low(points: Points, heights: tuple[float, float], rng: np.random.Generator) -> Kept:
    """The scanner pointed down, and reached a height in this range."""
    return points[:, 2] < rng.uniform(*heights) + 0.2 * smooth_field(points, 2.0, rng)


def from_one_spot(points: Points, rng: np.random.Generator) -> Kept:
    spot = np.r_[0.7 * rng.choice(points)[:2], rng.uniform(0, 1.2)]
    return np.linalg.norm(points - spot, axis=1) < rng.uniform(1.7, 3.5)


def floorless(points: Points, rng: np.random.Generator) -> Kept:
    """All of the floor is missing but a small part."""
    is_near = np.linalg.norm(points[:, :2] - rng.choice(points)[:2], axis=1) < rng.uniform(0, 1.5)
    return (points[:, 2] > 0.1) | is_near


def single_view(points: Points, rng: np.random.Generator) -> Kept:
    """What one depth image would hold, taken from a few metres away of something at table height."""
    target = np.r_[0.8 * rng.choice(points)[:2], rng.uniform(0.5, 1.1)]
    along = turn_about_z(np.arctan2(target[1], target[0]) + rng.normal(0, 0.5)).T[0]
    eye = np.r_[(target - rng.uniform(1.6, 3.2) * along)[:2], rng.uniform(1.2, 1.7)]
    projected = Camera.looking_at(eye, target, VIEW_SIZE, VIEW_DEGREES).project(points)
    kept = (projected[:, 2] > 0.5) & ((projected[:, :2] >= 0) & (projected[:, :2] < VIEW_SIZE)).all(1)
    kept[kept] = seen_from(eye[None], points[kept], 0.03)[0]
    return kept
