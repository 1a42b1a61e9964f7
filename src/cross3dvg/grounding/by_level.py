"""A finder knows one floor, at height zero. So a building is given to it a level at a time, without far strays."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from jaxtyping import Int

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.floors import LEAST_STOREY_HEIGHT, THICKNESS, Floors
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.models.finder.masks import within
from cross3dvg.models.protocol import Model
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Scan

Rows = Int[np.ndarray, " part"]

STEP_MARGIN = 0.75
"""Metres. A split level is searched this far past its edge, so that what stands at the step is seen whole."""
LOWEST, HIGHEST = -5.0, 30.0
"""Metres from the lowest floor and from the highest. Points beyond are strays."""
NEAR, REACH = 50.0, 10
"""Nor does a building reach past this many metres, or this many times as far as most of its points."""


def find_by_level(model: Model, scan: Scan, floors: Floors, rows: Rows | None = None) -> ObjectTable:
    """The objects of a scan in the room frame, or of some of its rows. Masks are rows of the whole scan."""
    rows = _without_strays(scan.points, floors, rows)
    if len(floors.levels) == 1:
        return model.find(scan) if rows is None else _find_in(model, scan, rows, floors.levels[0])
    rows = np.arange(len(scan.points)) if rows is None else rows
    tables, refusals = [], []
    for level, own in _rows_by_level(scan.points[rows], floors):
        try:
            table = _find_in(model, scan, rows[own], level)
        except InputError as error:  # Only a landing, say, may have been scanned.
            refusals.append(error)
        else:
            tables.append(table.take(np.flatnonzero(floors.heights_under(table.bounds) == level)))
    if not tables:
        raise refusals[0]
    return most_confident_first(tables)


def most_confident_first(tables: list[ObjectTable]) -> ObjectTable:
    return ObjectTable.joined(tables).ranked()


def _without_strays(points: Points, floors: Floors, rows: Rows | None) -> Rows | None:
    chosen = points if rows is None else points[rows]
    heights = chosen[:, 2]
    if chosen.min() > -NEAR and chosen.max() < HIGHEST and heights.min() > LOWEST:
        return rows
    distances = np.maximum(np.abs(chosen[:, 0]), np.abs(chosen[:, 1]))
    # Counted by distinct distance, since a scanner may write one stray more often than all its true points.
    some = np.unique(distances[:: len(distances) // 100_000 + 1])
    is_kept = distances <= max(NEAR, REACH * some[int(0.8 * len(some))])
    is_kept &= (heights > LOWEST) & (heights < floors.levels[-1] + HIGHEST)
    if is_kept.all() or not is_kept.any():
        return rows
    return np.flatnonzero(is_kept) if rows is None else rows[is_kept]


def _rows_by_level(points: Points, floors: Floors) -> Iterator[tuple[float, Rows]]:
    levels = floors.levels
    heights_under = levels[floors.levels_under(points)]
    for level in levels:
        is_own = heights_under == level
        beside = np.flatnonzero(~is_own & (np.abs(heights_under - level) < LEAST_STOREY_HEIGHT))
        beside = beside[points[beside, 2] > level - THICKNESS]
        if is_own.any():
            is_own[beside[floors.distances_beside(points[beside], level) < STEP_MARGIN]] = True
            yield float(level), np.flatnonzero(is_own)


def _find_in(model: Model, scan: Scan, rows: Rows, level: float) -> ObjectTable:
    part = Scan(scan.points[rows], None if scan.colors is None else scan.colors[rows], frames=scan.frames)
    table = model.find(part.in_room_frame(RoomFrame.from_parts(np.eye(3), origin=np.array([0, 0, level]))))
    masks = table.masks and tuple(within(rows, mask) for mask in table.masks)
    return replace(table, bounds=table.bounds + np.array([0, 0, level] * 2), masks=masks)
