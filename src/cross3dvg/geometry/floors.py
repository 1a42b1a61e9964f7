"""Where a building's floors lie, in the room frame, and so which storey anything is in."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Bounds, Points, centers

LEAST_STOREY_HEIGHT = 1.9
"""Metres. A floor less far above a storey's lowest is a split level of that storey."""
THICKNESS = 0.12
"""What lies up to this far under a floor still belongs to it, since scanned floors are warped."""
HEADROOM = 2.6
PLAN_STEP = 0.1
FARTHEST_STEP = 2**30
COST_ABOVE, COST_BELOW = 2.0, 1000.0
"""A metre above a floor's headroom, or under the floor, counts as this many metres beside it."""


@dataclass(frozen=True, eq=False)
class Floors:
    """A level is all the floor at one height. By default there is one, at zero, without end."""

    rectangles: Float[np.ndarray, "rectangles 5"] = field(default_factory=lambda: np.zeros((1, 5)))
    """The lowest x and y, the highest x and y, and the height. Several make up one level."""

    @property
    def levels(self) -> Float[np.ndarray, " levels"]:
        """The height of each level, rising."""
        return np.unique(self.rectangles[:, 4])

    @property
    def heights(self) -> tuple[float, ...]:
        """The height of each storey's lowest level, rising."""
        heights: list[float] = []
        for level in self.levels.tolist():
            if not heights or level - heights[-1] >= LEAST_STOREY_HEIGHT:
                heights.append(level)
        return tuple(heights)

    def storeys(self, bounds: Bounds) -> Int[np.ndarray, "*boxes"]:
        """The storey of each box; 0 is the lowest."""
        return self._storey_at(self.heights_under(bounds))

    def storeys_of_points(self, points: Points) -> Int[np.ndarray, " points"]:
        return self._storey_at(self.levels)[self.levels_under(points)]

    def heights_under(self, bounds: Bounds) -> Float[np.ndarray, "*boxes"]:
        """The height of the floor that each box stands on or hangs over."""
        return np.asarray(self.levels[self.levels_under(centers(bounds).reshape(-1, 3))].reshape(bounds.shape[:-1]))

    def levels_under(self, points: Points) -> Int[np.ndarray, " points"]:
        """For each point, the row in `levels` of the floor whose space it is in, or is nearest to."""
        levels, chosen = self.levels, np.zeros(len(points), np.intp)
        if len(levels) == 1:
            return chosen
        places, place_of_point = _plan_places(points)
        least = np.full(len(points), np.inf)
        for row, level in enumerate(levels):
            rise = points[:, 2] - level
            cost = self._beside(places, level)[place_of_point] + np.maximum(COST_ABOVE * (rise - HEADROOM), 0)
            cost += np.maximum(-COST_BELOW * (rise + THICKNESS), 0) * (row > 0)
            chosen[cost <= least] = row
            least = np.minimum(least, cost)
        return chosen

    def distances_beside(self, points: Points, level: float) -> Float[np.ndarray, " points"]:
        """How far each point lies outside the plan of the level at this height."""
        places, place_of_point = _plan_places(points)
        return self._beside(places, level)[place_of_point]

    def _beside(self, places: Float[np.ndarray, "places 2"], level: float) -> Float[np.ndarray, " places"]:
        distances = np.full(len(places), np.inf)
        for rectangle in self.rectangles[self.rectangles[:, 4] == level]:
            gaps = np.maximum(np.maximum(rectangle[:2] - places, places - rectangle[2:4]), 0)
            distances = np.minimum(distances, np.hypot(*gaps.T))
        return distances

    def _storey_at(self, levels: np.ndarray) -> np.ndarray:
        return np.asarray(np.searchsorted(self.heights, levels, side="right") - 1)


def _plan_places(points: Points) -> tuple[Float[np.ndarray, "places 2"], Int[np.ndarray, " points"]]:
    """The middles of the squares that the points lie over, and each point's square."""
    steps = np.floor(points[:, :2] / PLAN_STEP).clip(-FARTHEST_STEP, FARTHEST_STEP).astype(np.int32, order="C")
    squares, square_of_point = np.unique(steps.view(np.int64).ravel(), return_inverse=True)
    return (squares.view(np.int32).reshape(-1, 2) + 0.5) * PLAN_STEP, square_of_point
