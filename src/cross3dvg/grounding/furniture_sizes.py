"""What the objects found in a scan say of its scale: chairs, tables and doors are about as high everywhere."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.floors import Floors
from cross3dvg.models.finder.choosing import OBJECTS_IN_A_ROOM
from cross3dvg.objects.tables import STRUCTURE, ObjectTable

TOPS = {
    "armchair": (0.82, 0.12),
    "bathroom vanity": (0.98, 0.06),
    "chair": (0.85, 0.13),
    "coffee table": (0.48, 0.17),
    "couch": (0.83, 0.13),
    "counter": (1.01, 0.07),
    "curtain": (1.95, 0.19),
    "desk": (0.81, 0.11),
    "door": (1.91, 0.17),
    "doorframe": (1.94, 0.14),
    "file cabinet": (0.59, 0.16),
    "keyboard": (0.73, 0.05),
    "kitchen counter": (1.0, 0.08),
    "lamp": (1.37, 0.15),
    "laptop": (0.9, 0.11),
    "mini fridge": (0.8, 0.09),
    "monitor": (1.17, 0.06),
    "nightstand": (0.69, 0.17),
    "office chair": (0.92, 0.1),
    "ottoman": (0.45, 0.13),
    "paper towel dispenser": (1.53, 0.11),
    "picture": (1.82, 0.17),
    "printer": (1.2, 0.12),
    "refrigerator": (1.65, 0.08),
    "shower curtain": (1.88, 0.09),
    "sink": (0.92, 0.1),
    "soap dispenser": (1.29, 0.09),
    "sofa chair": (0.82, 0.09),
    "stove": (1.13, 0.07),
    "table": (0.77, 0.13),
    "toilet": (0.76, 0.12),
    "whiteboard": (1.98, 0.13),
}
"""In ScanNet's training rooms: the median height of each label's top in metres, and the spread of its logarithm."""
BOX_ERROR = 0.04
LEAST_SCORE = 0.3
MISNAMED_SHARE = 0.25
SPREAD_OF_ANYTHING = 0.4
GROWTH_OF_CONFIDENCE = 0.75
"""A finder's confidence rises as about this power of the scale, even past the true one."""


def size_evidence(
    table: ObjectTable, floors: Floors, factors: Float[np.ndarray, " factors"]
) -> Float[np.ndarray, " factors"]:
    """The log odds that the objects' heights give for a room that is truly larger by each factor."""
    rows = np.flatnonzero(np.isin(table.labels, list(TOPS)) & (table.scores > LEAST_SCORE))
    tops = np.maximum(table.bounds[rows, 5] - floors.heights_under(table.bounds[rows]), 0.01)
    usual, spread = np.reshape([TOPS[table.labels[row]] for row in rows], (-1, 2)).T
    spread = np.hypot(spread, BOX_ERROR)
    fits = np.exp(-0.5 * (np.log(np.outer(factors, tops / usual)) / spread) ** 2) * SPREAD_OF_ANYTHING / spread
    return np.log(MISNAMED_SHARE + (1 - MISNAMED_SHARE) * fits) @ table.scores[rows] ** 2


def rooms_in(table: ObjectTable) -> float:
    return max(1, int((~np.isin(table.labels, STRUCTURE)).sum()) / OBJECTS_IN_A_ROOM)


def log_confidence(table: ObjectTable, scale: float) -> float:
    """How sure the finder was of a scan's objects, in a form that compares one scale with another."""
    scores = table.scores[~np.isin(table.labels, STRUCTURE)]
    return float(np.log(scores @ scores + 0.5) - GROWTH_OF_CONFIDENCE * np.log(scale))
