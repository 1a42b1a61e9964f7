"""Which object each point belongs to. The table decides, so that an edit to it reaches the points."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Bool, Float, Int

from cross3dvg.geometry.boxes import enclosing, sizes
from cross3dvg.objects.tables import ObjectTable

UNLABELLED = -1
ROUNDING = 1e-3
"""Metres by which a file may have moved a point or a box's side."""
UNSAMPLED = 0.3
"""Metres by which a true box may pass its points, where those are a sample of the scan that it was drawn on."""

ObjectIds = Int[np.ndarray, " points"]
Extent = Float[np.ndarray, "6"]


def rows_by_id(table: ObjectTable) -> dict[int, int]:
    """Points and descriptions name objects by whole numbers, which a table may spell as text."""
    return {int(object_id): row for row, object_id in enumerate(table.ids) if str(object_id).isdecimal()}


def boxes_by_id(table: ObjectTable) -> dict[int, Extent]:
    return {number: table.bounds[row] for number, row in rows_by_id(table).items()}


def following_table(
    points: Float[np.ndarray, "points 3"], stored: ObjectIds, made_for: Mapping[int, Extent], table: ObjectTable
) -> ObjectIds:
    """The labels that were stored for the boxes `made_for`, brought in line with the table's boxes.

    A point loses its label when its object is gone or its box has left it. A new or changed box, the smallest first,
    takes the free points that it has reached. Unless those are most of what is there, it takes those of larger objects
    too, as a pillow does from its bed, but the floor's only if it would otherwise have none.
    """
    boxes, labels = boxes_by_id(table), stored.astype(np.int32)
    edited = [n for n in boxes if n not in made_for or np.abs(boxes[n] - made_for[n]).max() > ROUNDING]
    labels[~np.isin(labels, list(boxes))] = UNLABELLED
    for number in edited:
        members = np.flatnonzero(labels == number)
        labels[members[~_within(points[members], boxes[number])]] = UNLABELLED
    freed = labels != stored
    volumes = {number: (sizes(box) + ROUNDING).prod() for number, box in boxes.items()}
    floors = [number for number, row in rows_by_id(table).items() if table.labels[row] == "floor"]
    for number in sorted(edited, key=volumes.__getitem__):
        reached = np.flatnonzero(_within(points, boxes[number]))
        if has_points := number in made_for and (labels == number).any():
            reached = reached[freed[reached] | ~_within(points[reached], made_for[number])]
        owners = labels[reached]
        taken = owners == UNLABELLED
        if taken.sum() <= len(taken) / 2:
            larger = np.isin(owners, [other for other in boxes if volumes[other] > volumes[number]])
            taken |= larger & ~np.isin(owners, floors)
            taken = taken if has_points or taken.any() else larger
        labels[reached[taken]] = number
    return labels


def presumed_boxes(points: Float[np.ndarray, "points 3"], stored: ObjectIds, table: ObjectTable) -> dict[int, Extent]:
    """The boxes that labels were made for, where no record says: the table's if it fits the points, or else theirs."""
    order = np.argsort(stored, kind="stable")
    numbers, starts = np.unique(stored[order], return_index=True)
    members = dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=False))
    presumed = {}
    for number, box in boxes_by_id(table).items():
        if number in members:
            extent = enclosing(points[members[number]])
            room_to_spare = np.r_[extent[:3] - box[:3], box[3:] - extent[3:]]
            fits = room_to_spare.min() > -UNSAMPLED / 10 and room_to_spare.max() < UNSAMPLED
            presumed[number] = box if fits else extent
    return presumed


def _within(points: Float[np.ndarray, "points 3"], box: Extent) -> Bool[np.ndarray, " points"]:
    inside = np.ones(len(points), bool)
    for values, low, high in zip(points.T, box[:3] - ROUNDING, box[3:] + ROUNDING, strict=True):
        inside &= (values >= low) & (values <= high)
    return inside
