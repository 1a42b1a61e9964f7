"""Things that one can carry."""

import numpy as np
from scipy.spatial.transform import Rotation

from cross3dvg.synthetic.furniture.sketch import Sketch, divided


def pillow(s: Sketch) -> None:
    """It leans as its box says: a low one lies flat."""
    thickness = min(s.between(0.05, 0.1), s.depth / 2, s.height / 2)
    depth, height = s.depth - thickness, s.height - thickness
    s.blob((0, 0, 0), (s.width / 2, thickness, np.hypot(depth, height) / 2 + 0.03), s.between(0.25, 0.7))
    pose = Rotation.from_euler("yxz", [s.rng.normal(0, 0.12), -np.arctan2(depth, height), s.rng.normal(0, 0.15)])
    s.parts[-1] = pose.apply(s.parts[-1]) + np.array([s.width, s.depth, s.height]) / 2


def books(s: Sketch) -> None:
    """A row, or a low pile."""
    if s.height < 0.17:
        for layer in divided((0, s.height), 0.05):
            s.block(*s.inset(s.between(0, 0.02)), layer)
        return
    for run in divided(s.x, s.between(0.06, 0.2)):
        s.block(run, (s.between(0, 0.05), s.depth), (0, s.height * s.between(0.72, 1)))


def box(s: Sketch) -> None:
    s.block(s.x, s.y, (0, s.height), s.between(0, 0.02), is_open=s.happens(0.25))


def bin_or_basket(s: Sketch) -> None:
    is_open, narrowing = s.happens(0.6), s.between(0.7, 1)
    if s.width < 1.25 * s.depth and s.happens(0.65):
        s.drum(s.x, s.y, (0, s.height), bottom=narrowing, is_open=is_open)
        return
    s.block(s.x, s.y, (0, s.height), s.between(0.01, 0.06), is_open=is_open)
    points, middle = s.parts[-1], np.array([s.width, s.depth]) / 2
    points[:, :2] = middle + (points[:, :2] - middle) * (narrowing + (1 - narrowing) * points[:, 2:] / s.height)
