"""Which way an object's front faces, in the room frame."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Box, Points
from cross3dvg.objects.labels import canonical, plain

Level = Float[np.ndarray, "2"]

BACKED = frozenset({"armchair", "bed", "chair", "couch", "toilet"})
"""Their highest part is at the back."""
FRONTED = """
blackboard bookshelf cabinet clock closet copier cupboard desk dishwasher door dresser dryer fireplace keyboard laptop
machine microwave mirror monitor nightstand oven piano picture printer radiator refrigerator screen shelf sink stove tv
urinal vanity wardrobe whiteboard window
"""
WITH_FRONTS = BACKED.union(FRONTED.split())
LEAST_LEAN = 0.12
"""How far a back must stand from the middle, as a share of the object's size."""
SURROUNDINGS = 1.0


def kind_with_front(label: str) -> str | None:
    """By the last word too, so that "Dad's chair" is a chair."""
    words = canonical(label).split()[-1:] + [canonical(word) for word in plain(label).split()[-1:]]
    return next((word for word in words if word in WITH_FRONTS), None)


def facing(kind: str, box: Box, points: Points | None, room: Float[np.ndarray, "_ 3"], guess: Level | None) -> Level:
    """The outward direction of one of the box's sides. `room` is on the room's surfaces; `guess` is the model's."""
    sides = np.vstack([box.rotation[:2, :2].T, -box.rotation[:2, :2].T])
    if kind in BACKED and points is not None and len(points):
        lean = _away_from_back(box, points, sides)
        if lean.max() > LEAST_LEAN:
            return sides[lean.argmax()]
    depths = np.tile(np.maximum(box.size[:2], 0.01), 2)
    # A bed is deeper than it is wide; most other fronts are the wide side.
    wide_side = np.log(np.roll(depths, 1) / depths) * (-1 if kind == "bed" else 1)
    near = room[box.holds(room, SURROUNDINGS)]
    towards = (near if len(near) else room)[:, :2].mean(0) - box.center[:2] if guess is None else guess
    return sides[(sides @ towards / max(np.linalg.norm(towards), 1e-6) + wide_side.clip(-1, 1)).argmax()]


def _away_from_back(box: Box, points: Points, sides: np.ndarray) -> np.ndarray:
    heights = points[:, 2]
    low, high = np.quantile(heights, [0.01, 0.99])
    back = points[heights >= high - 0.2 * (high - low), :2].mean(0)
    return sides @ (box.center[:2] - back) / np.tile(np.maximum(box.size[:2], 0.01), 2)
