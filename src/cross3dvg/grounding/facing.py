"""Which way an object's front faces, in the room frame."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Box, Points
from cross3dvg.grounding.cropping import rows_inside
from cross3dvg.scans.scan import Scan

Level = Float[np.ndarray, "2"]

BACKED = frozenset({"armchair", "bed", "chair", "couch", "toilet"})
"""Their highest part is at the back."""
LEAST_LEAN = 0.12
"""How far a back must stand from the middle, as a share of the object's size."""
CLOSE, AHEAD = 0.4, 1.3
"""Metres from a side."""
WIDE_SIDE, GUESS = 0.7, 0.3
"""How much each counts beside the openness of a side."""


def facing(kind: str, box: Box, points: Points | None, room: Scan | Level, guess: Level | None) -> Level:
    """The outward direction of one of the box's sides.

    `room` is the scan, or without one the room's middle. `guess` is the model's, which goes by the layout alone.
    """
    sides = np.vstack([box.rotation[:2, :2].T, -box.rotation[:2, :2].T])
    depths = np.tile(np.maximum(box.size[:2], 0.01), 2)
    if kind in BACKED and points is not None and len(points):
        lean = sides @ (box.center[:2] - _back(points)) / depths
        if lean.max() > LEAST_LEAN:
            return sides[lean.argmax()]
    # A bed is deeper than it is wide; most other fronts are the wide side.
    merits = WIDE_SIDE * np.log(np.roll(depths, 1) / depths).clip(-1.5, 1.5) * (-1 if kind == "bed" else 1)
    if not isinstance(room, Scan):
        inwards = room - box.center[:2]
        merits += sides @ inwards / max(np.linalg.norm(inwards), 1e-6)
    else:
        near = (
            room.points[rows_inside(room, Box(box.center, box.size + np.array([0, 0, 1]), box.rotation), AHEAD)]
            - box.center
        )
        extents = zip(sides, depths, np.roll(depths, 1), strict=True)
        merits += [_openness(near, side, depth, width, box.size[2]) for side, depth, width in extents]
    return sides[(merits if guess is None else merits + GUESS * sides @ guess).argmax()]


def _back(points: Points) -> Level:
    low, high = np.quantile(points[:, 2], [0.01, 0.99])
    return points[points[:, 2] >= high - 0.2 * (high - low), :2].mean(0)


def _openness(offsets: Points, side: Level, depth: float, width: float, height: float) -> float:
    """Before a front, the scan goes on, and neither a neighbour nor a wall stands close."""
    ahead, across, up = offsets[:, :2] @ side - depth / 2, offsets[:, :2] @ (-side[1], side[0]), offsets[:, 2]
    width, height = max(0.8 * width, 0.4), max(height, 0.3)

    def filled(values: np.ndarray, low: float, high: float, among: np.ndarray) -> float:
        """The share of a rectangle, as wide as the side, that holds some of these points."""
        counts, *_ = np.histogram2d(across[among], values[among], (4, 6), ((-width / 2, width / 2), (low, high)))
        return float((counts > 0).mean())

    scanned = filled(ahead, 0.2, AHEAD, ahead > 0)
    blocked = filled(up, -0.3 * height, 0.5 * height, (ahead > 0.05) & (ahead < CLOSE))
    wall_above = filled(up, height / 2 + 0.05, height / 2 + 0.5, (ahead > -0.1) & (ahead < CLOSE))
    return scanned - blocked - wall_above
