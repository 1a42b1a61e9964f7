"""Many proposals cover each object. These functions tell which of them speaks for the rest."""

import numpy as np
from jaxtyping import Bool, Float, Int

from cross3dvg.geometry.boxes import Bounds, Points

SAME_OBJECT = 0.25
"""Boxes that overlap by more than this IoU count as one."""
FEWEST_POINTS_INSIDE = 5


def leaders(order: Int[np.ndarray, " ranked"], same: Bool[np.ndarray, "boxes boxes"]) -> Int[np.ndarray, " boxes"]:
    """Non-maximum suppression: for each box in `order`, the first kept box that is the same as it; else -1."""
    leader = np.full(len(same), -1)
    waiting = np.zeros(len(same), bool)
    waiting[order] = True
    for row in order:
        if waiting[row]:
            leader[waiting & same[row]] = leader[row] = row
            waiting &= leader < 0
    return leader


def holds_points(bounds: Bounds, points: Points) -> Bool[np.ndarray, " boxes"]:
    x, y, z = np.ascontiguousarray(points[points[:, 0].argsort()].T)
    slabs = map(slice, x.searchsorted(bounds[:, 0]), x.searchsorted(bounds[:, 3], "right"))
    counts = [
        np.count_nonzero((y[slab] >= box[1]) & (y[slab] <= box[4]) & (z[slab] >= box[2]) & (z[slab] <= box[5]))
        for box, slab in zip(bounds, slabs, strict=True)
    ]
    return np.array(counts) >= FEWEST_POINTS_INSIDE


def pooled(
    probabilities: Float[np.ndarray, " boxes"], same: Bool[np.ndarray, "boxes boxes"]
) -> Float[np.ndarray, " boxes"]:
    """Give each object's probability to its best box, so that the runners-up are other objects.

    The best boxes keep their order, and so the winner stays the paper's: the box with the highest logit.
    """
    order = np.argsort(-probabilities, kind="stable")[: np.count_nonzero(probabilities)]
    leader = leaders(order, same)[order]
    shares = np.bincount(leader, probabilities[order], len(probabilities))
    kept = order[leader == order]
    shares[kept] = np.minimum.accumulate(shares[kept]) * (1 - 1e-9 * np.arange(len(kept)))
    return shares
