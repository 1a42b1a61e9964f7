"""An object's own points, by a vote of the proposals that made its box."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, Integer

from cross3dvg.objects.tables import Mask

LEAST_VOTE = 0.3
"""A point belongs to the object if it has this share of the best point's votes."""


@dataclass(frozen=True, eq=False)
class Members:
    """What the proposals of one scale hold. Each holds a run of places in the merge tree's order."""

    place_of_point: Integer[np.ndarray, " points"]
    starts: Int[np.ndarray, " proposals"]
    stops: Int[np.ndarray, " proposals"]


def voted_points(scales: Sequence[Members], shares: Float[np.ndarray, " proposals"]) -> Int[np.ndarray, " members"]:
    """`shares` has each proposal's vote, scale after scale."""
    votes = np.zeros(len(scales[0].place_of_point), np.float32)
    ends = np.cumsum([len(scale.starts) for scale in scales])
    for scale, own in zip(scales, np.split(shares, ends[:-1]), strict=True):
        places = int(scale.place_of_point.max()) + 2
        steps = np.bincount(scale.starts, own, places) - np.bincount(scale.stops, own, places)
        votes += steps.cumsum(dtype=np.float32)[scale.place_of_point]
    return np.flatnonzero(votes >= LEAST_VOTE * votes.max())


def within(rows: Int[np.ndarray, " part"], mask: Mask) -> Mask:
    """A mask over these rows of a cloud, as a mask over the whole cloud."""
    return lambda: np.sort(rows[mask()])
