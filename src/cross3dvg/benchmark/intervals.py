"""Confidence intervals for descriptions, which succeed and fail together within a room."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import betaincinv, stdtrit

CONFIDENCE = 95
METHOD = "Korn and Graubard's, by room"
_TAIL = (100 - CONFIDENCE) / 200

Values = Float[np.ndarray, " descriptions"]
Rooms = Int[np.ndarray, " descriptions"]


def share_interval(hits: Values, rooms: Rooms) -> tuple[float, float] | None:
    """The exact binomial interval, for as many independent descriptions as these are worth.

    That is never more than there are. It is fewer where rooms differ, and fewer again where the rooms are too few to
    tell how much they differ. One room gives no interval.
    """
    if (freedom := len(np.unique(rooms)) - 1) < 1:
        return None
    share, count, variance = float(hits.mean()), float(len(hits)), _variance_by_room(hits, rooms)
    if 0 < share < 1 and variance > 0:
        count = min(count, share * (1 - share) / variance)
    count *= (stdtrit(len(hits) - 1, _TAIL) / stdtrit(freedom, _TAIL)) ** 2
    right, wrong = count * share, count * (1 - share)
    low = betaincinv(right, wrong + 1, _TAIL) if right > 0 else 0
    high = betaincinv(right + 1, wrong, 1 - _TAIL) if wrong > 0 else 1
    return float(low), float(high)


def gain_interval(gains: Values, rooms: Rooms) -> tuple[float, float] | None:
    """Student's interval for the mean of paired differences, never narrower than for independent descriptions."""
    if (freedom := len(np.unique(rooms)) - 1) < 1:
        return None
    # One more disagreement than was seen, since two models that agreed so far may yet differ.
    independent = (len(gains) * gains.var() + 1) / len(gains) ** 2
    margin = stdtrit(freedom, 1 - _TAIL) * np.sqrt(max(_variance_by_room(gains, rooms), independent))
    return max(float(gains.mean() - margin), -1), min(float(gains.mean() + margin), 1)


def _variance_by_room(values: Values, rooms: Rooms) -> float:
    """Of the mean, with whole rooms as the sample."""
    residuals = np.bincount(np.unique(rooms, return_inverse=True)[1], values - values.mean())
    return float(len(residuals) / (len(residuals) - 1) * (residuals**2).sum() / len(values) ** 2)
