"""Room-sized groups of objects. Pairs are compared only within a zone, so a building costs linear time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from cross3dvg.geometry.boxes import Bounds, centers, enclosing
from cross3dvg.objects.tables import ObjectTable

WHOLE_TABLE = 200
"""A table of up to this many objects is one zone."""
OWN_OBJECTS, ZONE_OBJECTS = 64, 112


@dataclass(frozen=True, eq=False)
class Zone:
    rows: Int[np.ndarray, " members"]
    own: int
    """The first so many rows are its own; the rest are neighbours, which serve as anchors."""
    extent: Bounds

    @property
    def own_rows(self) -> Int[np.ndarray, " own"]:
        return self.rows[: self.own]

    def distance(self, place: Sequence[float]) -> float:
        return float(np.linalg.norm(np.clip(place, self.extent[:3], self.extent[3:]) - place))


def split_into_zones(table: ObjectTable) -> list[Zone]:
    middles = centers(table.bounds)
    # Sorted by place, so that the answer does not depend on the table's order.
    rows = np.lexsort((table.labels, *table.bounds.T))
    if len(table) <= WHOLE_TABLE:
        return [Zone(rows, len(rows), enclosing(middles))]
    zones = []
    lows, highs = table.bounds[rows, :3], table.bounds[rows, 3:]
    for own in _halved(middles, rows):
        extent = enclosing(middles[own])
        gaps = (np.maximum(np.maximum(lows - extent[3:], extent[:3] - highs), 0) ** 2).sum(1)
        nearest = rows[np.argsort(gaps, kind="stable")[:ZONE_OBJECTS]]
        neighbours = nearest[~np.isin(nearest, own)][: ZONE_OBJECTS - len(own)]
        zones.append(Zone(np.concatenate([own, neighbours]), len(own), extent))
    return zones


def _halved(middles: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Cut across the longer side, at the widest gap near the median, which is usually a wall."""
    if len(rows) <= OWN_OBJECTS:
        yield rows
        return
    places = middles[rows, np.ptp(middles[rows], axis=0).argmax()]
    order, third = np.argsort(places, kind="stable"), len(rows) // 3
    cut = third + 1 + np.diff(places[order])[third:-third].argmax()
    yield from _halved(middles, rows[order[:cut]])
    yield from _halved(middles, rows[order[cut:]])
