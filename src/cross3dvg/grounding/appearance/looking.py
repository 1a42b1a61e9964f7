"""A vector for each object, from the pictures that show it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import tee

import numpy as np

from cross3dvg.geometry.boxes import Bounds, iou
from cross3dvg.geometry.floors import Floors
from cross3dvg.grounding.appearance.naming import (
    FROM_POINTS,
    IS_REGION,
    LOOKED_WITH,
    LOOKS,
    PHOTOGRAPH,
    SHAPE_LABELS,
    SHAPE_PROBABILITIES,
    Namer,
)
from cross3dvg.grounding.appearance.pictures import Photographer, Shot
from cross3dvg.grounding.appearance.regions import color_regions
from cross3dvg.models.finder.choosing import OBJECTS_IN_A_ROOM
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, STRUCTURE, ObjectTable
from cross3dvg.scans.scan import Scan

PICTURES, REGIONS = 36, 16
"""In a room. The encoder's time goes by the first."""
MOST_ROOMS = 16
"""In a larger building, only the most confident objects are looked at."""
REGION_IMPORTANCE = 0.8
POINTS_WORTH = 0.2
"""Of a view of coloured points, beside a photograph."""
SAME_IOU = 0.5
"""A box that overlaps one that was looked at by this much takes its picture."""


@dataclass(frozen=True, eq=False)
class Sightings:
    """Boxes that were looked at."""

    bounds: Bounds
    features: dict[str, np.ndarray]


def look_at(
    scan: Scan, table: ObjectTable, floors: Floors, namer: Namer, renders: bool
) -> tuple[Sightings, ObjectTable]:
    """What was seen of the finder's objects, and the colour regions that were seen."""
    things = np.flatnonzero(~np.isin(table.labels, STRUCTURE))[: MOST_ROOMS * OBJECTS_IN_A_ROOM]
    rooms = max(len(things) / OBJECTS_IN_A_ROOM, 1)
    boxes = replace(table.take(things), features={})
    if scan.colors is not None:
        boxes = _together(boxes, color_regions(scan, table, floors, int(REGIONS * rooms)))
    is_region = np.arange(len(boxes)) >= len(things)
    importance = boxes.scores * np.where(is_region, REGION_IMPORTANCE, 1)
    shots = Photographer(scan, boxes, floors, renders).shots(importance**2, int(PICTURES * rooms))
    features = _looks(shots, namer, len(boxes))
    boxes, is_seen = replace(boxes, features=features), features[LOOKS].any(1)
    objects, regions = (boxes.take(np.flatnonzero(is_seen & wanted)) for wanted in (~is_region, is_region))
    return Sightings(objects.bounds, dict(objects.features)), regions


def _looks(shots: Iterator[Shot], namer: Namer, count: int) -> dict[str, np.ndarray]:
    """Each object's vector is the mean over the pictures that show it, the clearest counting most."""
    shots, to_encode = tee(shots)
    vectors = namer.encoder.embed_pictures(shot.picture for shot in to_encode)
    sums, best = np.zeros((count, vectors[0].shape[1] if vectors else 1)), np.zeros(count)
    photographs, from_points = np.full(count, "", object), np.ones(count, bool)
    for shot, seen in zip(shots, vectors, strict=True):
        rows = shot.rows[: len(seen)]
        weights = shot.weights[: len(seen)] * (POINTS_WORTH if shot.is_from_points else 1)
        sums[rows] += (weights * namer.clarity(seen))[:, None] * seen
        from_points[rows] &= shot.is_from_points
        if shot.photograph:
            photographs[rows[weights > best[rows]]] = shot.photograph
            best[rows] = np.maximum(best[rows], weights)
    return {
        LOOKS: (sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)).astype(np.float16),
        PHOTOGRAPH: photographs.astype(str),
        FROM_POINTS: from_points,
        LOOKED_WITH: np.full(count, namer.encoder.name),
    }


def with_looks(table: ObjectTable, sightings: Sightings, regions: ObjectTable) -> ObjectTable:
    """The finder's table with each box's picture, and then the regions."""
    overlaps = iou(table.bounds[:, None], sightings.bounds) * ~np.isin(table.labels, STRUCTURE)[:, None]
    # The first column stands for no picture.
    nearest = np.column_stack([np.full(len(table), SAME_IOU), overlaps]).argmax(1)
    features = {**table.features, IS_REGION: np.zeros(len(table), bool)}
    features |= {SHAPE_LABELS: features[LIKELY_LABELS], SHAPE_PROBABILITIES: features[LABEL_PROBABILITIES]}
    for name, values in sightings.features.items():
        features[name] = np.concatenate([np.zeros((1, *values.shape[1:]), values.dtype), values])[nearest]
    table = replace(table, features=features)
    if not len(regions):
        return table
    blank = {name: np.zeros((len(regions), *values.shape[1:]), values.dtype) for name, values in features.items()}
    blank[SHAPE_LABELS] = blank[LIKELY_LABELS] = np.full(blank[SHAPE_LABELS].shape, "object")
    blank[SHAPE_PROBABILITIES][:, 0] = blank[LABEL_PROBABILITIES][:, 0] = blank[IS_REGION][:] = 1
    return _together(table, replace(regions, features=blank | dict(regions.features)))


def _together(table: ObjectTable, regions: ObjectTable) -> ObjectTable:
    return ObjectTable.joined([table, replace(regions, masks=regions.masks if table.masks else None)])
