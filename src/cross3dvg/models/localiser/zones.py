"""Room-sized groups of objects. Pairs are compared only within a zone, so a building costs linear time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from cross3dvg.geometry.boxes import Bounds, centers, enclosing
from cross3dvg.objects.tables import ObjectTable

WHOLE_TABLE = 200
"""Up to this many objects that stand together are one zone."""
OWN_OBJECTS, ZONE_OBJECTS = 64, 112
FAR_APART = 15
"""Metres of emptiness that part two groups, so that one stray object does not move the middle of a room."""


@dataclass(frozen=True, eq=False)
class Zone:
    rows: Int[np.ndarray, " members"]
    own: int
    """The first so many rows are its own; the rest are neighbours, which serve as anchors."""
    extent: Bounds
    storey: int

    @property
    def own_rows(self) -> Int[np.ndarray, " own"]:
        return self.rows[: self.own]

    def distance(self, place: Sequence[float]) -> float:
        """The largest along any axis, which cannot overflow."""
        return float(np.abs(np.clip(place, self.extent[:3], self.extent[3:]) - place).max())


def split_into_zones(table: ObjectTable, storeys: Int[np.ndarray, " objects"]) -> list[Zone]:
    middles = centers(table.bounds)
    # Sorted by place, so that the answer does not depend on the table's order.
    order = np.lexsort((table.labels, *table.bounds.T))
    zones = []
    for storey in np.unique(storeys).tolist():
        for rows in _standing_together(middles, order[storeys[order] == storey]):
            if len(rows) <= WHOLE_TABLE:
                zones.append(Zone(rows, len(rows), enclosing(middles[rows]), storey))
                continue
            lows, highs = np.split(table.bounds[rows].T.copy(), 2)
            for own in _halved(middles, rows):
                extent = enclosing(middles[own])
                gaps = (np.maximum(np.maximum(lows - extent[3:, None], extent[:3, None] - highs), 0) ** 2).sum(0)
                close = np.flatnonzero(gaps <= np.partition(gaps, ZONE_OBJECTS)[ZONE_OBJECTS])
                nearest = rows[close[np.argsort(gaps[close], kind="stable")[:ZONE_OBJECTS]]]
                neighbours = nearest[~np.isin(nearest, own)][: ZONE_OBJECTS - len(own)]
                zones.append(Zone(np.concatenate([own, neighbours]), len(own), extent, storey))
    return zones


def _standing_together(middles: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    groups = [rows]
    for axis in range(3):
        parted = []
        for group in groups:
            order = np.argsort(middles[group, axis], kind="stable")
            cuts = np.flatnonzero(np.diff(middles[group[order], axis]) > FAR_APART) + 1
            parted += [group[np.sort(part)] for part in np.split(order, cuts)]
        groups = parted
    return groups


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
