"""Bring a stream's objects up to date, by looking again only where the map has changed."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from jaxtyping import Bool, Float, Int

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Bounds, Points, iou, sizes
from cross3dvg.geometry.conventions import Direction, stated_frame
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.levelling.finding import find_room_frame, settle
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.geometry.voxels import keys_from, origin_around
from cross3dvg.grounding.by_level import find_by_level, most_confident_first
from cross3dvg.grounding.live.voxel_map import Snapshot
from cross3dvg.models.protocol import Model
from cross3dvg.objects.tables import STRUCTURE, Mask, ObjectTable
from cross3dvg.scans.scan import Scan

TILE = 0.3
LEAST_NEWS, LEAST_CHANGED_SHARE = 10, 0.6
"""A tile is stale with this many voxels of news, about a mug's worth, or when this share of its voxels has changed."""
CONTEXT = 0.05
"""The finder sees the stale tiles, the objects in them, and every tile that comes within this many metres."""
WORTH_KEEPING_WHOLE, LONGEST_WHOLE = 0.2, 3.0
GROWTH = 2.0
"""When the map has grown by this factor, the walls' direction is found again, and all its objects."""
MOST_FLOOR_SHIFT = 0.08
LEVELLING_POINTS, LEVELLING_STRIDE = 40_000, 10
SAME_OBJECT, MISSED_SHARE = 0.4, 0.3
KNOWN_STRUCTURE, STRUCTURE_PADDING = 0.6, 0.08
SEEN_WHOLE = 0.08
ON_THE_FLOOR = 0.05
LEAST_GONE, CONFIDENT = 0.5, 0.4
"""A confident object has left when this share of its voxels has been seen through."""


@dataclass(frozen=True, eq=False)
class Finding:
    """The objects of one snapshot. Their masks give the map's slots, and so outlast it."""

    room: RoomFrame
    scan: Scan
    slots: Int[np.ndarray, " points"]
    table: ObjectTable
    levelled_points: int
    """The map's size when the walls' direction was found."""

    def with_rows(self) -> ObjectTable:
        """The table, with masks that are rows of `scan`."""
        masks = self.table.masks and tuple(partial(_rows_of_mask, self.slots, mask) for mask in self.table.masks)
        return replace(self.table, masks=masks)


def refresh(
    model: Model, snapshot: Snapshot, up: Direction, earlier: Finding | None
) -> tuple[Finding, Bool[np.ndarray, " changes"]]:
    """The new finding, and which of the snapshot's changes it has taken in. Coordinates start at the map's anchor."""
    some = snapshot.points[:: min(len(snapshot.points) // LEVELLING_POINTS + 1, LEVELLING_STRIDE)]
    if earlier is None or len(snapshot.points) > GROWTH * earlier.levelled_points:
        room = find_room_frame(some, up=up, unit="m")
    else:
        room = settle(some, earlier.room)
        if (floors := _same_floors(earlier.room, room)) is not None:
            return _in_stale_tiles(model, snapshot, replace(earlier, room=replace(earlier.room, floors=floors)))
    scan = _scan(snapshot, room)
    table = _by_slot(find_by_level(model, scan, room.floors), snapshot)
    return Finding(room, scan, snapshot.slots, table, len(snapshot.points)), np.ones(len(snapshot.is_news), bool)


def remnants(earlier: Finding, snapshot: Snapshot) -> Int[np.ndarray, " remnants"]:
    """The slots that objects which have left still hold, in places that no sensor has seen again."""
    table, left = earlier.table, [np.zeros(0, np.intp)]
    gone = earlier.room.to_room(snapshot.changed_points[snapshot.is_news & ~snapshot.has_come])
    for row in np.flatnonzero((table.scores > CONFIDENT) & ~np.isin(table.labels, STRUCTURE)):
        inside = ((gone > table.bounds[row, :3]) & (gone < table.bounds[row, 3:])).all(1)
        if table.masks and inside.sum() >= LEAST_NEWS:
            own = table.masks[row]()
            rows = _rows_of_slots(snapshot.slots, own)
            if len(rows) <= (1 - LEAST_GONE) * len(own) and inside.sum() >= LEAST_GONE * (len(own) - len(rows)):
                left.append(
                    snapshot.slots[rows[~_is_floor(earlier.room.to_room(snapshot.points[rows]), earlier.room.floors)]]
                )
    return np.concatenate(left)


def _is_floor(points: Points, floors: Floors) -> Bool[np.ndarray, " points"]:
    return np.abs(points[:, 2] - floors.levels[floors.levels_under(points)]) < ON_THE_FLOOR


def nothing_yet(up: Direction) -> tuple[ObjectTable, RoomFrame]:
    return ObjectTable((), (), np.zeros((0, 6)), np.zeros(0), np.zeros((0, 3))), stated_frame(up)


def _same_floors(earlier: RoomFrame, now: RoomFrame) -> Floors | None:
    """The floors as they now reach, in the earlier room frame; None if one has appeared or changed its height."""
    x, y, z = earlier.matrix[:3, 3] - now.matrix[:3, 3]
    old, new = earlier.floors.levels, now.floors.levels
    if len(old) != len(new) or np.abs(new + z - old).max() > MOST_FLOOR_SHIFT:
        return None
    rectangles = now.floors.rectangles + np.array([x, y, x, y, 0])
    rectangles[:, 4] = old[np.searchsorted(new, rectangles[:, 4])]
    return Floors(rectangles)


def _in_stale_tiles(model: Model, snapshot: Snapshot, earlier: Finding) -> tuple[Finding, Bool[np.ndarray, " changes"]]:
    room, old = earlier.room, earlier.table
    scan = _scan(snapshot, room)
    changes = room.to_room(snapshot.changed_points)
    tiles = _Tiles(scan.points, changes, snapshot.is_news, ~_is_floor(changes, room.floors))
    stale = tiles.bounds[tiles.is_stale]
    finding = replace(earlier, scan=scan, slots=snapshot.slots)
    if not len(stale):
        return finding, np.zeros(len(snapshot.is_news), bool)
    is_structure = np.isin(old.labels, STRUCTURE)
    is_touched = ~is_structure & _meets(old.bounds, stale)
    wanted = old.bounds[is_touched & (old.scores > WORTH_KEEPING_WHOLE) & (sizes(old.bounds).max(1) < LONGEST_WHOLE)]
    is_searched = _meets(_columns(tiles.bounds), _padded(np.vstack([stale, wanted]), CONTEXT))
    # A column is searched from the floor up, but only on the storeys that have changed.
    storeys = room.floors.storeys(tiles.bounds[:, None] + np.outer([-TILE / 2, TILE / 2], [0, 0, 1, 0, 0, 1]))
    is_searched &= np.isin(storeys, storeys[tiles.is_stale]).any(1)
    rows = np.flatnonzero(is_searched[tiles.of_point])
    try:
        new = _by_slot(find_by_level(model, scan, room.floors, rows), snapshot) if len(rows) else old.take([])
    except InputError:  # Too little is left there to hold an object.
        new = old.take([])
    unsearched = tiles.bounds[~is_searched & (tiles.counts > 0)]
    vacated = tiles.bounds[np.unique(tiles.of_change[snapshot.is_news & ~snapshot.has_come])]
    return replace(finding, table=_merged(old, new, stale, unsearched, vacated)), tiles.is_stale[tiles.of_change]


class _Tiles:
    """The cubes that hold points or changes."""

    def __init__(
        self, points: Points, changes: Float[np.ndarray, "changes 3"], is_news: np.ndarray, matters: np.ndarray
    ) -> None:
        origin, both = origin_around(np.zeros(3), TILE), np.vstack([points, changes])
        keys = keys_from(both, origin, TILE)
        distinct = np.unique(keys)
        tile_of = np.searchsorted(distinct, keys)
        self.of_point, self.of_change = tile_of[: len(points)], tile_of[len(points) :]
        members = np.zeros(len(distinct), np.intp)
        members[tile_of] = np.arange(len(both))
        lows = origin + np.floor((both[members] - origin) / TILE) * TILE
        self.bounds: Bounds = np.hstack([lows, lows + TILE])
        self.counts = np.bincount(self.of_point, minlength=len(distinct))
        changed, news = (
            np.bincount(self.of_change, weights, len(distinct)) for weights in (matters, matters & is_news)
        )
        self.is_stale = (news >= LEAST_NEWS) | (changed >= np.maximum(LEAST_CHANGED_SHARE * self.counts, LEAST_NEWS))


def _merged(
    old: ObjectTable, new: ObjectTable, stale: Bounds, unsearched: np.ndarray, vacated: np.ndarray
) -> ObjectTable:
    """New objects take the place of old ones in the stale tiles. Walls and floors only gain pieces."""
    was_structure, is_structure = np.isin(old.labels, STRUCTURE), np.isin(new.labels, STRUCTURE)
    # What reaches past the searched part was not seen whole this time.
    stays = was_structure | ~_meets(old.bounds, stale) | _meets(_padded(old.bounds, -SEEN_WHOLE), unsearched)
    comes = ~is_structure & _meets(new.bounds, stale)
    things = np.flatnonzero(stays & ~was_structure)
    is_same = (iou(new.bounds[:, None], old.bounds[things]) > SAME_OBJECT) & comes[:, None]
    comes &= ~(is_same & (new.scores[:, None] <= old.scores[things])).any(1)
    stays[things] = ~(is_same & comes[:, None]).any(0)
    walls, pieces = _padded(old.bounds[was_structure], STRUCTURE_PADDING), new.bounds[is_structure, None]
    shared = np.maximum(np.minimum(pieces[..., 3:], walls[:, 3:]) - np.maximum(pieces[..., :3], walls[:, :3]), 0)
    known = (shared / np.maximum(sizes(pieces), 1e-6)).prod(-1).sum(1)
    comes[is_structure] = (known < KNOWN_STRUCTURE) & (new.scores[is_structure] > WORTH_KEEPING_WHOLE)
    kept = [old.take(np.flatnonzero(stays)), new.take(np.flatnonzero(comes))]
    # The finder is unsteady, so an object that it misses once, though nothing has left its place, only loses score.
    others = old.take(np.flatnonzero(~stays & (old.scores > WORTH_KEEPING_WHOLE) & ~_meets(old.bounds, vacated)))
    overlaps = iou(others.bounds[:, None], np.vstack([table.bounds for table in kept]))
    missed = others.take(np.flatnonzero(overlaps.max(1, initial=0) < SAME_OBJECT))
    return most_confident_first([*kept, replace(missed, scores=MISSED_SHARE * missed.scores)])


def _meets(boxes: Bounds, others: Float[np.ndarray, "others 6"]) -> Bool[np.ndarray, " boxes"]:
    """Whether each box overlaps any of the others."""
    met = np.zeros(len(boxes), bool)
    if len(others):
        near = np.flatnonzero(((boxes[:, :3] < others[:, 3:].max(0)) & (boxes[:, 3:] > others[:, :3].min(0))).all(1))
        for rows in np.array_split(near, len(near) * len(others) // 1_000_000 + 1):
            overlaps = np.ones((len(rows), len(others)), bool)
            for low, high in zip(range(3), range(3, 6), strict=True):
                overlaps &= (boxes[rows, low, None] < others[:, high]) & (boxes[rows, high, None] > others[:, low])
            met[rows] = overlaps.any(1)
    return met


def _padded(bounds: Bounds, metres: float) -> Bounds:
    return bounds + np.repeat([-metres, metres], 3)


def _columns(bounds: Bounds) -> Bounds:
    return bounds + np.array([0, 0, -np.inf, 0, 0, np.inf])


def _scan(snapshot: Snapshot, room: RoomFrame) -> Scan:
    return Scan(snapshot.points, snapshot.colors, name="stream").in_room_frame(room)


def _by_slot(table: ObjectTable, snapshot: Snapshot) -> ObjectTable:
    masks = table.masks and tuple(cache(partial(_slots_of_rows, snapshot.slots, mask)) for mask in table.masks)
    return replace(table, masks=masks)


def _slots_of_rows(slots: np.ndarray, mask: Mask) -> np.ndarray:
    return slots[mask()]


def _rows_of_mask(slots: np.ndarray, mask: Mask) -> np.ndarray:
    return _rows_of_slots(slots, mask())


def _rows_of_slots(slots: np.ndarray, own: np.ndarray) -> np.ndarray:
    rows = np.searchsorted(slots, own).clip(max=len(slots) - 1)
    return rows[slots[rows] == own]
