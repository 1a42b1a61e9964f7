"""All that a scene knows, apart from its model: what was found, and what the user has corrected."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Box, iou
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.cropping import rows_inside
from cross3dvg.objects.records import ObjectId
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Scan

DUPLICATE_IOU = 0.5
DUPLICATE_SCORE = 1e-4
"""Other boxes around a corrected object would still answer to its old name, so they sink to this."""
REAL_BUT_UNNAMED = 0.99
"""The score of an object whose box alone was corrected. A score of 1 would make its label certain too."""


@dataclass(frozen=True, eq=False)
class Correction:
    """What the user has said about one object."""

    label: str | None = None
    box: Box | None = None
    """In the room frame."""
    is_turn_stated: bool = True
    """False for a box that only encloses merged parts. The object's oriented box is then fitted to its points."""
    is_removed: bool = False


class Earlier(NamedTuple):
    """An object as the previous scene had it, with its box in the input's coordinates."""

    label: str
    score: float
    box: Box
    storey: int


@dataclass(frozen=True, eq=False)
class Contents:
    """`found` and `scan` are in the room frame. Removed objects keep their rows, so that a rescan knows them again."""

    found: ObjectTable
    room: RoomFrame
    scan: Scan | None = None
    notes: tuple[str, ...] = ()
    corrections: Mapping[ObjectId, Correction] = field(default_factory=dict)
    ids_used: int = 0
    """Earlier scans gave out the whole numbers below this, so no new object gets one."""
    appeared: tuple[ObjectId, ...] | None = None
    """None where there was no previous scene."""
    departed: Mapping[ObjectId, Earlier] = field(default_factory=dict)
    """The objects that have moved or gone since the previous scene."""

    @cached_property
    def table(self) -> ObjectTable:
        """The objects as corrected."""
        found = self.found
        if not self.corrections:
            return found
        labels, boxes = list(found.labels), list(found.boxes or [None] * len(found))
        bounds, scores, is_kept = found.bounds.copy(), found.scores.copy(), np.ones(len(found), bool)
        corrected = {self.found_rows[id]: correction for id, correction in self.corrections.items()}
        doubtful = np.setdiff1d(np.flatnonzero(found.scores < 1), list(corrected))
        for row, correction in corrected.items():
            if correction.box is not None:
                boxes[row] = correction.box if correction.is_turn_stated else None
                bounds[row], scores[row] = correction.box.bounds, max(scores[row], REAL_BUT_UNNAMED)
            if correction.label is not None:
                labels[row], scores[row] = correction.label, 1
            is_kept[row] = not correction.is_removed
            overlaps = iou(np.stack([bounds[row], found.bounds[row]])[:, None], found.bounds[doubtful]).max(0)
            duplicates = doubtful[(overlaps > DUPLICATE_IOU) & (found.scores[doubtful] < scores[row])]
            scores[duplicates] = np.minimum(scores[duplicates], DUPLICATE_SCORE)
        table = replace(found, labels=tuple(labels), bounds=bounds, scores=scores, boxes=tuple(boxes))
        return table.take(np.flatnonzero(is_kept))

    @cached_property
    def found_rows(self) -> dict[ObjectId, int]:
        return {id: row for row, id in enumerate(self.found.ids)}

    @cached_property
    def rows(self) -> dict[ObjectId, int]:
        """Of `table`."""
        return {id: row for row, id in enumerate(self.table.ids)}

    @property
    def next_id(self) -> int:
        numbers = (id + 1 if isinstance(id, int) else int(id) + 1 if id.isdecimal() else 0 for id in self.found.ids)
        return max(self.ids_used, max(numbers, default=0))

    def correction_of(self, id: ObjectId) -> Correction:
        return self.corrections.get(id, Correction())

    def own_id(self, id: object) -> ObjectId | None:
        """The id as the scene spells it, since a command line or an address gives numbers as text."""
        row = self.found_rows.get(id) if isinstance(id, int | str) else None
        spelled = (own for own in self.found.ids if str(own) == str(id))
        own = next(spelled, None) if row is None else self.found.ids[row]
        return None if own is None or self.correction_of(own).is_removed else own

    def known_id(self, id: object) -> ObjectId:
        if (own := self.own_id(id)) is None:
            raise InputError(f"the scene has no object with the id {id!r}")
        return own

    def point_rows(self, id: ObjectId) -> Int[np.ndarray, " members"] | None:
        """The object's rows of the scan's points."""
        return self.found.masks[self.found_rows[id]]() if self.found.masks else None


def with_masks(table: ObjectTable, scan: Scan | None) -> ObjectTable:
    """Where a model does not know its objects' points, they are those in each box."""
    if scan is None or table.masks is not None:
        return table
    return replace(table, masks=tuple(partial(rows_inside, scan, Box.from_bounds(bounds)) for bounds in table.bounds))
