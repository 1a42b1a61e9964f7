"""Know a room's objects again in a new scan of it.

Boxes alone would mistake the finder's unsteadiness for change. So an object has moved, appeared or gone only if its
points are missing from the other scan.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy.spatial import KDTree

from cross3dvg.geometry.boxes import Bounds, Box, Points, bounds_from, centers, iou, sizes, turn_about_z
from cross3dvg.grounding.contents import Contents, Correction, Earlier
from cross3dvg.grounding.corrections import with_points, with_row
from cross3dvg.grounding.cropping import rows_inside
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.records import ObjectId
from cross3dvg.objects.tables import STRUCTURE

NEIGHBOURS = 24
PADDING = 0.04
"""Metres on every side, without which a thin object's overlap with itself is a matter of luck."""
LEAST_OVERLAP, PLAINLY_THE_SAME = 0.2, 0.8
NOTABLE, WORTH_A_LOOK = 0.4, 0.15
"""Scores: of an object whose change is reported, and of a box that a moved object may have become."""
SAME_SURFACE = 0.06
"""Metres between two scans of one surface."""
SAMPLES = 200
DISTURBED, VANISHED = 0.65, 0.35
"""Shares of an object's points that the other scan has too."""
LEAST_MOVE = 0.15
BETTER_FIT = 0.12
"""An object has moved if shifting it puts this much more of it on the new scan's surfaces."""
SURROUNDINGS, RESCANNED = 0.4, 0.6
"""A place was scanned again if this share of what lay within so many metres of it is still there."""
LEAST_LIKENESS = 0.4
USUAL_MOVE = 4.0
OTHER_LABEL = 0.7
"""How much a likeness counts when the finder's names for the two differ."""


class _Sighting:
    """One scene's objects, in the new scene's room frame."""

    def __init__(self, contents: Contents, to_new: Float[np.ndarray, "4 4"]) -> None:
        self.contents, self.to_new = contents, to_new
        found = contents.found
        middles = centers(found.bounds) @ to_new[:3, :3].T + to_new[:3, 3]
        self.bounds: Bounds = bounds_from(middles, sizes(found.bounds) @ np.abs(to_new[:3, :3]).T + 2 * PADDING)
        self.kinds = np.array([canonical(label) for label in found.labels], dtype=str)
        self.is_thing = ~np.isin(self.kinds, STRUCTURE)
        self.is_corrected, self.is_removed = np.zeros((2, len(found)), bool)
        for id, correction in contents.corrections.items():
            row = contents.found_rows[id]
            self.is_corrected[row], self.is_removed[row] = True, correction.is_removed
        self.weights = np.where(self.is_corrected & ~self.is_removed, 1, found.scores)
        self._samples: dict[int, Points] = {}

    @cached_property
    def _surfaces(self) -> KDTree:
        assert self.contents.scan is not None
        return KDTree(self._moved(self.contents.scan.points), 32, compact_nodes=False, balanced_tree=False)

    def samples(self, row: int) -> Points:
        if row not in self._samples:
            scan, rows = self.contents.scan, self.contents.point_rows(self.contents.found.ids[row])
            assert scan is not None
            assert rows is not None
            self._samples[row] = self._moved(scan.points[rows[:: len(rows) // SAMPLES + 1]])
        return self._samples[row]

    def surroundings(self, row: int) -> Points:
        assert self.contents.scan is not None
        box, scan = Box.from_bounds(self.contents.found.bounds[row]), self.contents.scan
        near = scan.points[rows_inside(scan, box, SURROUNDINGS)]
        near = near[~box.holds(near, SAME_SURFACE)]
        return self._moved(near[:: len(near) // SAMPLES + 1])

    def share_near(self, points: Points) -> float:
        """The share of the points that this scan has too. An object without any is taken to be still there."""
        return (
            float(np.isfinite(self._surfaces.query(points, distance_upper_bound=SAME_SURFACE)[0]).mean())
            if len(points)
            else 1
        )

    def _moved(self, points: Points) -> Points:
        return points @ self.to_new[:3, :3].T + self.to_new[:3, 3]


class _Comparison:
    """Pairs of an old row and a new row, and what became of the others."""

    def __init__(self, old: _Sighting, new: _Sighting) -> None:
        self.old, self.new = old, new
        self.has_points = old.contents.scan is not None and new.contents.scan is not None
        olds, news, overlaps = _overlapping(old.bounds, new.bounds)
        self.old_shares = self._shares(old, new, (old.weights >= NOTABLE) | old.is_corrected, olds, news, overlaps)
        self.new_shares = self._shares(new, old, new.weights >= WORTH_A_LOOK, news, olds, overlaps)
        self.has_left = self.old_shares < DISTURBED
        self.has_left[self.has_left] = [self._is_rescanned(row) for row in np.flatnonzero(self.has_left).tolist()]
        is_namesake = old.kinds[olds] == new.kinds[news]
        gains = overlaps * (old.weights[olds] * new.weights[news]) ** 0.25 * np.where(is_namesake, 1, OTHER_LABEL)
        # What stands where an object has left is something else, unless it is plainly the same kind.
        may_pair = ~self.has_left[olds] | (is_namesake & (new.weights[news] >= NOTABLE))
        # Nor does a removed box swallow a real object that has since been put there.
        may_pair &= ~(old.is_removed[olds] & (self.new_shares[news] < VANISHED) & self.has_points)
        in_place = zip(gains[may_pair].tolist(), olds[may_pair].tolist(), news[may_pair].tolist(), strict=True)
        self.new_row_of: dict[int, int] = {}
        self.old_row_of: dict[int, int] = {}
        for _, old_row, new_row in sorted([*in_place, *self._moves()], reverse=True):
            if old_row not in self.new_row_of and new_row not in self.old_row_of:
                self.new_row_of[old_row], self.old_row_of[new_row] = new_row, old_row

    def shift(self, old_row: int) -> Float[np.ndarray, "3"] | None:
        """How far a paired object has moved, or None if it has not."""
        new_row = self.new_row_of[old_row]
        shift = centers(self.new.bounds[new_row]) - centers(self.old.bounds[old_row])
        if np.linalg.norm(shift) < LEAST_MOVE or self.old_shares[old_row] == 1:
            return None
        if self.has_left[old_row] and self.new_shares[new_row] < DISTURBED:
            return shift
        if not self.has_points or self.new_shares[new_row] > 1 - BETTER_FIT:
            return None
        fit = self.new.share_near(self.old.samples(old_row) + shift)
        return shift if fit > self.old_shares[old_row] + BETTER_FIT else None

    def is_gone(self, old_row: int) -> bool:
        """Of an unpaired object. Without points, nothing says that one which the user placed has gone."""
        is_placed = self.old.contents.correction_of(self.old.contents.found.ids[old_row]).box is not None
        has_vanished = self.has_left[old_row] and self.old_shares[old_row] < VANISHED
        return bool(has_vanished and (self.has_points or not is_placed))

    def has_appeared(self, new_row: int) -> bool:
        old_row = self.old_row_of.get(new_row)
        was_known = old_row is not None and (self.old.weights[old_row] >= NOTABLE or self.old.is_removed[old_row])
        return bool(not was_known and self.new.weights[new_row] >= NOTABLE and self.new_shares[new_row] < VANISHED)

    def _shares(
        self,
        own: _Sighting,
        other: _Sighting,
        matters: np.ndarray,
        rows: np.ndarray,
        others: np.ndarray,
        overlaps: np.ndarray,
    ) -> np.ndarray:
        """How much of each object the other scene has too. It is 1 for those that need no look."""
        best = np.zeros(len(own.bounds))
        np.maximum.at(best, rows, overlaps * (other.weights[others] >= WORTH_A_LOOK))
        shares = np.ones(len(best))
        for row in np.flatnonzero(matters & (own.is_thing | own.is_corrected) & (best < PLAINLY_THE_SAME)).tolist():
            shares[row] = other.share_near(own.samples(row)) if self.has_points else best[row]
        return shares

    def _is_rescanned(self, old_row: int) -> bool:
        """An object has not left a place that the new scan does not reach."""
        return not self.has_points or self.new.share_near(self.old.surroundings(old_row)) > RESCANNED

    def _moves(self) -> Iterator[tuple[float, int, int]]:
        """Pair what has left with what has come, by size, name and distance. These outrank all weak pairs in place."""
        old, new = self.old, self.new
        come = np.flatnonzero(self.new_shares < DISTURBED)
        shapes = _shapes(new.bounds[come])
        for row in np.flatnonzero(self.has_left & ~old.is_removed):
            likeness = iou(_shapes(old.bounds[row]), shapes) * np.where(
                new.kinds[come] == old.kinds[row], 1, OTHER_LABEL**2
            )
            distances = np.linalg.norm(centers(new.bounds[come]) - centers(old.bounds[row]), axis=1)
            gains = 0.3 + 0.4 * likeness * np.exp(-distances / USUAL_MOVE) * np.sqrt(
                new.weights[come] * old.weights[row]
            )
            alike = np.flatnonzero(likeness > LEAST_LIKENESS)
            for place in alike[np.argsort(-gains[alike])[:NEIGHBOURS]]:
                yield float(gains[place]), int(row), int(come[place])


def carried_over(previous: Contents, fresh: Contents) -> Contents:
    """The fresh contents with the previous ids and corrections, and with what has changed."""
    to_new = fresh.room.matrix @ np.linalg.inv(previous.room.matrix)
    old, new = _Sighting(previous, to_new), _Sighting(fresh, np.eye(4))
    comparison = _Comparison(old, new)
    ids = _ids(previous, fresh, comparison.old_row_of)
    found = replace(fresh.found, ids=ids)
    corrections = {ids[fresh.found_rows[id]]: correction for id, correction in fresh.corrections.items()}
    departed: dict[ObjectId, Earlier] = {}
    boxes_to_fill: dict[ObjectId, Box] = {}
    for row in np.flatnonzero((old.weights >= NOTABLE) | old.is_corrected).tolist():
        id, is_paired = previous.found.ids[row], row in comparison.new_row_of
        shift = comparison.shift(row) if is_paired else None
        is_gone = not is_paired and comparison.is_gone(row)
        if (is_gone or shift is not None) and not old.is_removed[row]:
            departed[id] = _earlier(previous, id)
        if is_gone or not old.is_corrected[row] or id in corrections:
            continue
        corrections[id] = _moved(previous.corrections[id], to_new, shift)
        if not is_paired:
            # The finder missed it this time, or the scan does not reach it. The user's word still holds.
            box = Box(centers(old.bounds[row]), sizes(old.bounds[row]) - 2 * PADDING)
            found = with_row(found, id, previous.found.labels[row], box, previous.found.scores[row])
            found.colors[-1], boxes_to_fill[id] = previous.found.colors[row], box
        if (stated := corrections[id].box) is not None:
            boxes_to_fill[id] = stated
    appeared = tuple(id for row, id in enumerate(ids) if comparison.has_appeared(row))
    contents = replace(
        fresh, found=found, corrections=corrections, ids_used=previous.next_id, appeared=appeared, departed=departed
    )
    for id in sorted(boxes_to_fill, key=contents.found_rows.__getitem__):
        contents = with_points(contents, id, boxes_to_fill[id])
    return contents


def _overlapping(
    old: Float[np.ndarray, "old 6"], new: Float[np.ndarray, "new 6"]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The old rows, the new rows and the overlaps of all pairs that could be one object."""
    if not len(old) or not len(new):
        return np.zeros(0, int), np.zeros(0, int), np.zeros(0)
    _, nearest = KDTree(new).query(old, list(range(1, min(NEIGHBOURS, len(new)) + 1)))
    overlaps = iou(old[:, None], new[nearest])
    olds, places = np.nonzero(overlaps > LEAST_OVERLAP)
    return olds, nearest[olds, places], overlaps[olds, places]


def _shapes(bounds: Bounds) -> Bounds:
    """Boxes at the origin, long side first, so that neither a move nor a quarter turn changes them."""
    size = sizes(bounds)
    return bounds_from(np.zeros_like(size), np.concatenate([np.sort(size[..., :2]), size[..., 2:]], -1))


def _ids(previous: Contents, fresh: Contents, old_row_of: dict[int, int]) -> tuple[ObjectId, ...]:
    """A new object gets a number that no earlier one had, unless it comes with an unused name of its own."""
    ids, number = [], previous.next_id
    for row, own in enumerate(fresh.found.ids):
        if row in old_row_of:
            ids.append(previous.found.ids[old_row_of[row]])
        elif isinstance(own, str) and not own.isdecimal() and own not in previous.found_rows:
            ids.append(own)
        else:
            ids.append(number)
            number += 1
    return tuple(ids)


def _moved(correction: Correction, to_new: np.ndarray, shift: np.ndarray | None) -> Correction:
    if correction.box is None:
        return correction
    box = correction.box.transformed(to_new)
    # Two scans are never levelled quite alike, and a box that was set upright again each time would grow.
    box = Box(box.center if shift is None else box.center + shift, box.size, turn_about_z(box.heading))
    return replace(correction, box=box)


def _earlier(previous: Contents, id: ObjectId) -> Earlier:
    table, row = previous.table, previous.rows[id]
    storey = int(previous.room.floors.storeys(table.bounds[row]))
    return Earlier(table.labels[row], float(table.scores[row]), previous.room.box_to_input(table.bounds[row]), storey)
