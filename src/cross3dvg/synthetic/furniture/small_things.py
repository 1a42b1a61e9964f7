"""Things that one can carry."""

import numpy as np
from scipy.spatial.transform import Rotation

from cross3dvg.synthetic.furniture.sketch import Sketch, divided


def lamp(s: Sketch) -> None:
    radius = min(s.width, s.depth) / 2
    shade = min(s.height * s.between(0.3, 0.6), s.between(0.14, 0.4))
    if s.chance(0.2):
        head, elbow = np.array([radius * 0.6, s.depth / 2, s.height - 0.07]), (s.width, s.depth / 2, 0.7 * s.height)
        s.pedestal(0.05, 0.02, 0.6 * radius)
        s.rod((s.width / 2, s.depth / 2, 0.03), elbow, 0.014)
        s.rod(elbow, head, 0.014)
        s.blob(head, s.between(0.05, 0.1))
        return
    _shade(s, (s.height - shade, s.height))
    s.pedestal(s.height - shade, s.between(0.01, 0.025), radius * s.between(0.4, 0.9), 3 * s.chance(0.1))
    if s.height < 0.9 and s.chance(0.4):
        body = (s.height - shade) / 2
        s.blob((s.width / 2, s.depth / 2, body), (radius / 2, radius / 2, body))


def pendant(s: Sketch) -> None:
    shade = min(s.height, s.between(0.1, 0.35))
    _shade(s, (0, shade))
    s.rod((s.width / 2, s.depth / 2, shade / 2), (s.width / 2, s.depth / 2, s.height), 0.01)


def _shade(s: Sketch, z: tuple[float, float]) -> None:
    style = s.rng.random()
    if style < 0.2:
        s.blob((s.width / 2, s.depth / 2, sum(z) / 2), (s.width / 2, s.depth / 2, (z[1] - z[0]) / 2))
    elif style < 0.3:
        s.drum(s.x, s.y, z, bottom=s.between(0.2, 0.6), is_open=True)
    else:
        s.drum(s.x, s.y, z, top=min(1, s.between(0.4, 1.3)), is_open=True)


def plant(s: Sketch) -> None:
    middle = half = np.array([s.width, s.depth]) / 2
    pot, rim = min(half.min() * s.between(0.4, 0.8), 0.22), min(s.height * s.between(0.2, 0.45), 0.5)
    s.drum((middle[0] - pot, middle[0] + pot), (middle[1] - pot, middle[1] + pot), (0, rim), bottom=s.between(0.6, 1))
    crown = s.between(rim, rim + 0.5 * (s.height - rim) * (s.height > 0.8))
    leaf = np.clip(half.mean() * s.between(0.2, 0.45), 0.03, 0.14)
    s.rod((*middle, rim), (*middle, (crown + s.height) / 2), 0.015)
    has_fronds = s.chance(0.35)
    for _ in range(int(np.clip(half.mean() * (s.height - crown) / leaf**2 * s.between(0.8, 2), 5, 30))):
        direction = s.rng.normal(size=3)
        direction *= s.between(0.4, 1) / np.linalg.norm(direction)
        place = np.r_[middle + direction[:2] * half, crown + (s.height - crown) * (1 + direction[2]) / 2]
        if has_fronds:
            s.rod((*middle, crown), place, s.between(0.008, 0.02))
        s.blob((0, 0, 0), leaf * np.array([1, s.between(0.1, 0.7), 0.7]))
        s.parts[-1] = Rotation.random(rng=s.rng).apply(s.parts[-1]) + place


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
    s.block(s.x, s.y, (0, s.height), s.between(0, 0.02), is_open=s.chance(0.25))


def bin_or_basket(s: Sketch) -> None:
    is_open, narrowing = s.chance(0.6), s.between(0.7, 1)
    if s.width < 1.25 * s.depth and s.chance(0.65):
        s.drum(s.x, s.y, (0, s.height), bottom=narrowing, is_open=is_open)
        return
    s.block(s.x, s.y, (0, s.height), s.between(0.01, 0.06), is_open=is_open)
    points, middle = s.parts[-1], np.array([s.width, s.depth]) / 2
    points[:, :2] = middle + (points[:, :2] - middle) * (narrowing + (1 - narrowing) * points[:, 2:] / s.height)
