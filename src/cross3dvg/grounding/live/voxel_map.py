"""The surfaces seen so far: one point a voxel, which goes again when a sensor sees through it."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.kernels import inline, kernel
from cross3dvg.geometry.voxels import AXIS_BITS, keys_from, origin_around

VOXEL = 0.035
"""Coarser than for a finished capture: it averages out more noise, and halves the time of a refresh."""
REACH = VOXEL * (2 ** (AXIS_BITS - 1) - 4)
"""Metres from the first sensor position, about 36 km."""
PAGE = 1024
"""Slots are filled in the order seen, so a page of them lies close together, and a sensor can skip far pages."""
MOST_WEIGHT = 30
"""Means follow about this many of the latest readings."""
GREY = 128
VOXEL_COLUMNS = np.dtype(
    [
        ("key", np.int64),
        ("point", np.float32, 3),
        ("color", np.float32, 3),
        ("weight", np.uint8),  # Zero once it has been cleared.
        ("color_weight", np.uint8),
        ("is_indexed", np.bool_),
    ]
)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The map at one moment. Points are relative to its anchor."""

    slots: Int[np.ndarray, " points"]
    """Rising. A voxel keeps its slot, so slots say which points two snapshots share."""
    points: Points
    colors: UInt8[np.ndarray, "points 3"] | None
    changed_slots: Int[np.ndarray, " changes"]
    """The voxels that have come or gone since the objects there were last looked for."""
    changed_points: Float[np.ndarray, "changes 3"]
    has_come: Bool[np.ndarray, " changes"]
    is_news: Bool[np.ndarray, " changes"]
    """False where a known surface has only thickened or thinned, as noise makes it."""


class VoxelMap:
    """Points are kept relative to `anchor`, since survey coordinates do not fit single precision."""

    def __init__(self, anchor: Float[np.ndarray, "3"]) -> None:
        self.anchor, self.count = anchor, 0
        self.voxels = np.zeros(0, VOXEL_COLUMNS)
        self._make_room(64 * PAGE)

    def insert(self, points: Points, colors: UInt8[np.ndarray, "points 3"] | None) -> None:
        """One reading's points, relative to the anchor."""
        if self.count + len(points) > len(self.voxels):
            self._make_room(self.count + len(points))
        points = np.ascontiguousarray(points, np.float32)
        keys = keys_from(points, origin_around(np.zeros(3), VOXEL), VOXEL)
        known = np.zeros((0, 3), np.uint8) if colors is None else np.ascontiguousarray(colors)
        self.count = _insert(self.voxels, self._table, self.pages, self.count, keys, points, known)

    def pages_near(self, place: Float[np.ndarray, "3"], distance: float) -> Int[np.ndarray, " near"]:
        pages = self.pages[: -(-self.count // PAGE)]
        gaps = np.maximum(np.maximum(pages[:, :3] - place, place - pages[:, 3:]), 0)
        return np.flatnonzero(np.linalg.norm(gaps, axis=1) < distance)

    def snapshot(self) -> Snapshot:
        slots, points, colors, colored, changed, is_news = _read(self.voxels, self._table, self.count)
        changes = self.voxels[changed]
        known = colors if 2 * colored > len(slots) else None
        return Snapshot(slots, points, known, changed, changes["point"], changes["weight"] > 0, is_news)

    def clear(self, slots: Int[np.ndarray, " cleared"]) -> None:
        self.voxels["weight"][slots] = 0

    def mark_indexed(self, snapshot: Snapshot, changes: Bool[np.ndarray, " changes"]) -> None:
        self.voxels["is_indexed"][snapshot.changed_slots[changes]] = snapshot.has_come[changes]

    def drop_cleared(self) -> bool:
        """Free the slots that passers-by have left, once they are most of the map. True if slots were renumbered."""
        kept = self.voxels["weight"][: self.count] > 0
        if self.count - kept.sum() < max(kept.sum(), 64 * PAGE):
            return False
        self.voxels, self.count = self.voxels[: self.count][kept], int(kept.sum())
        self._make_room(max(self.count, PAGE))
        return True

    def _make_room(self, wanted: int) -> None:
        capacity, old = 1 << (wanted - 1).bit_length(), self.voxels[: self.count]
        self.voxels = np.zeros(capacity, VOXEL_COLUMNS)
        self.voxels[: self.count] = old
        self._table = np.full(2 * capacity, -1, np.int32)
        self.pages = np.tile(np.repeat(np.array([np.inf, -np.inf], np.float32), 3), (capacity // PAGE, 1))
        _rebuild(self.voxels, self._table, self.pages, self.count)


@inline
def _place_of(voxels: np.ndarray, table: np.ndarray, key: int) -> int:
    """Where the hash table holds this key's slot, or else the empty place for it."""
    place = np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(33)) & (len(table) - 1)
    while table[place] >= 0 and voxels[table[place]].key != key:
        place = (place + 1) & (len(table) - 1)
    return int(place)


@inline
def _widen(pages: np.ndarray, slot: int, point: np.ndarray) -> None:
    for axis in range(3):
        pages[slot // PAGE, axis] = min(pages[slot // PAGE, axis], point[axis])
        pages[slot // PAGE, axis + 3] = max(pages[slot // PAGE, axis + 3], point[axis])


@kernel
def _rebuild(voxels: np.ndarray, table: np.ndarray, pages: np.ndarray, count: int) -> None:
    for slot in range(count):
        table[_place_of(voxels, table, voxels[slot].key)] = slot
        _widen(pages, slot, voxels[slot].point)


@kernel
def _insert(
    voxels: np.ndarray,
    table: np.ndarray,
    pages: np.ndarray,
    count: int,
    keys: np.ndarray,
    points: Points,
    colors: np.ndarray,
) -> int:
    for row in range(len(keys)):
        place = _place_of(voxels, table, keys[row])
        if table[place] < 0:
            table[place], voxels[count].key = count, keys[row]
            _widen(pages, count, points[row])
            count += 1
        voxel = voxels[table[place]]
        if voxel.weight == 0:
            voxel.color_weight = 0
        voxel.weight = min(voxel.weight + 1, MOST_WEIGHT)
        for axis in range(3):
            voxel.point[axis] += (points[row, axis] - voxel.point[axis]) / voxel.weight
        if len(colors):
            voxel.color_weight = min(voxel.color_weight + 1, MOST_WEIGHT)
            for channel in range(3):
                voxel.color[channel] += (colors[row, channel] - voxel.color[channel]) / voxel.color_weight
    return count


@kernel
def _read(
    voxels: np.ndarray, table: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, np.ndarray, np.ndarray]:
    slots, changed, is_news = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.bool_)
    points, colors = np.empty((count, 3), np.float32), np.empty((count, 3), np.uint8)
    live = colored = changes = 0
    for slot in range(count):
        voxel = voxels[slot]
        if voxel.weight > 0:
            slots[live] = slot
            for axis in range(3):
                points[live, axis] = voxel.point[axis]
                colors[live, axis] = voxel.color[axis] + 0.5 if voxel.color_weight else GREY
            live += 1
            colored += voxel.color_weight > 0
        if (voxel.weight > 0) != voxel.is_indexed:
            changed[changes], is_news[changes] = slot, not _touches_lasting(voxels, table, voxel.key)
            changes += 1
    return slots[:live], points[:live], colors[:live], colored, changed[:changes], is_news[:changes]


@inline
def _touches_lasting(voxels: np.ndarray, table: np.ndarray, key: int) -> bool:
    """Whether a voxel within two of this one was there at the last look, and still is."""
    for step in (1, -1, 2, -2):
        for axis in range(3):
            other = table[_place_of(voxels, table, key + step * (1 << axis * AXIS_BITS))]
            if other >= 0 and voxels[other].is_indexed and voxels[other].weight > 0:
                return True
    return False
