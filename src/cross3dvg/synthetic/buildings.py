"""A room as part of a building: under a roof, or above another storey. Metres, with z up."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points

Built = Float[np.ndarray, "built 3"]

POINTS_PER_SQUARE_METRE = 500


def roofed(room: Points, rng: np.random.Generator, degrees: float, sides: tuple[int, ...] = (0, 2)) -> Built:
    """A roof rises from some sides of the room: 0 and 1 are the low x and y, 2 and 3 the high."""
    plan = _plan(room, rng)
    inward = np.hstack([plan - plan.min(0), plan.max(0) - plan])[:, list(sides)].min(1)
    heights = max(room[:, 2].max(), 2.3) + inward * np.tan(np.radians(degrees))
    return np.vstack([room, np.column_stack([plan, heights + rng.normal(0, rng.uniform(0, 0.008), len(plan))])])


def level_sheet(room: Points, rng: np.random.Generator, height: float = 0.0) -> Built:
    """A whole floor or ceiling for the room."""
    plan = _plan(room, rng)
    return np.column_stack([plan, rng.normal(height, 0.003, len(plan))])


def stacked(storeys: list[Float[np.ndarray, "_ 3"]], slab: float = 0.3) -> tuple[Built, list[float]]:
    """The storeys one above another, and the heights of their floors."""
    floors = np.cumsum([0, *(max(storey[:, 2].max(), 2.3) + slab for storey in storeys[:-1])]).tolist()
    return np.vstack([storey + np.array([0, 0, floor]) for storey, floor in zip(storeys, floors, strict=True)]), floors


def staircase(foot: tuple[float, float], rise: float, rng: np.random.Generator) -> Built:
    """A flight one metre wide that climbs along x."""
    steps, tread = round(rise / 0.18), 0.26
    count = int(steps * tread * POINTS_PER_SQUARE_METRE)
    along, across = rng.uniform(0, steps, (2, count)), rng.uniform(0, 1, (2, count))
    x, z = np.r_[along[0], np.floor(along[1])], np.r_[np.ceil(along[0]), along[1]]
    return np.column_stack([foot[0] + tread * x, foot[1] + across.ravel(), z * rise / steps])


def _plan(room: Points, rng: np.random.Generator) -> np.ndarray:
    low, high = room[:, :2].min(0), room[:, :2].max(0)
    return rng.uniform(low, high, (int(np.prod(high - low) * POINTS_PER_SQUARE_METRE), 2))
