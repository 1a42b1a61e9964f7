"""Which objects to look at, a picture of each, and its vector."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from cross3dvg.geometry.boxes import Bounds, Box, iou
from cross3dvg.geometry.floors import Floors
from cross3dvg.grounding.appearance.encoders import Encoder
from cross3dvg.grounding.appearance.naming import (
    FROM_POINTS,
    IS_REGION,
    LOOKED_WITH,
    LOOKS,
    PHOTOGRAPH,
    SHAPE_LABELS,
    SHAPE_PROBABILITIES,
)
from cross3dvg.grounding.appearance.regions import color_regions
from cross3dvg.models.finder.choosing import OBJECTS_IN_A_ROOM
from cross3dvg.models.siglip import SIDE
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, STRUCTURE, ObjectTable
from cross3dvg.rendering.object_views import ObjectViews
from cross3dvg.rendering.stand_ins import exposed
from cross3dvg.scans.images import Pixels
from cross3dvg.scans.projection import View, best_views
from cross3dvg.scans.scan import Scan

OBJECT_PICTURES, SECOND_PICTURES, REGION_PICTURES = 48, 16, 16
"""In a room; the second pictures are among the objects'. The encoder's time goes by these."""
MOST_ROOMS = 16
"""A larger building shares this many rooms' pictures among its most confident objects."""
LEAST_SCORE = 0.04
SAME_IOU = 0.5
"""Boxes that overlap this much share one picture."""
LEAST_VISIBLE, WELL_VISIBLE = 0.25, 0.6
CROP_MARGIN = 0.05


@dataclass(frozen=True, eq=False)
class Sightings:
    """Boxes that were looked at."""

    bounds: Bounds
    features: dict[str, np.ndarray]


def look_at(
    scan: Scan, table: ObjectTable, floors: Floors, encoder: Encoder, renders: bool
) -> tuple[Sightings, ObjectTable | None]:
    """What was seen of the finder's objects, and the colour regions that were seen."""
    things = np.flatnonzero(~np.isin(table.labels, STRUCTURE))
    rooms = np.clip(len(things) / OBJECTS_IN_A_ROOM, 1, MOST_ROOMS)
    pictures, most = _Pictures(scan, floors, encoder, renders), int(OBJECT_PICTURES * rooms)
    objects = table.take(_distinct(table, things, 2 * most))
    rows, features = pictures.of(objects, most, int(SECOND_PICTURES * rooms))
    sightings = Sightings(objects.bounds[rows], features)
    if scan.colors is None:
        return sightings, None
    regions = color_regions(scan, table, floors, int(REGION_PICTURES * rooms))
    rows, features = pictures.of(regions, len(regions))
    return sightings, replace(regions.take(rows), features=features)


def with_looks(table: ObjectTable, sightings: Sightings, regions: ObjectTable | None) -> ObjectTable:
    """The finder's table with each box's picture, and then the regions."""
    overlaps = iou(table.bounds[:, None], sightings.bounds) * ~np.isin(table.labels, STRUCTURE)[:, None]
    # The first column stands for no picture.
    nearest = np.column_stack([np.full(len(table), SAME_IOU), overlaps]).argmax(1)
    features = {**table.features, IS_REGION: np.zeros(len(table), bool)}
    features |= {SHAPE_LABELS: features[LIKELY_LABELS], SHAPE_PROBABILITIES: features[LABEL_PROBABILITIES]}
    for name, values in sightings.features.items():
        features[name] = np.concatenate([np.zeros((1, *values.shape[1:]), values.dtype), values])[nearest]
    table = replace(table, features=features)
    if regions is None or not len(regions):
        return table
    blank = {name: np.zeros((len(regions), *values.shape[1:]), values.dtype) for name, values in features.items()}
    blank[SHAPE_LABELS] = blank[LIKELY_LABELS] = np.full(blank[SHAPE_LABELS].shape, "object")
    blank[SHAPE_PROBABILITIES][:, 0] = blank[LABEL_PROBABILITIES][:, 0] = blank[IS_REGION][:] = 1
    masks = regions.masks if table.masks else None
    return ObjectTable.joined([table, replace(regions, features=blank | dict(regions.features), masks=masks)])


def _distinct(table: ObjectTable, rows: np.ndarray, most: int) -> list[int]:
    """The most confident, without those that share a picture with one of them."""
    kept: list[int] = []
    for row in rows[np.argsort(-table.scores[rows], kind="stable")]:
        if len(kept) == most or table.scores[row] < LEAST_SCORE:
            break
        if not (iou(table.bounds[row], table.bounds[kept]) > SAME_IOU).any():
            kept.append(row)
    return kept


class _Pictures:
    def __init__(self, scan: Scan, floors: Floors, encoder: Encoder, renders: bool) -> None:
        self._scan, self._floors, self._encoder, self._renders = scan, floors, encoder, renders
        self._views, self._is_textured = ObjectViews(scan), any(material.texture for material in scan.materials)

    def of(self, table: ObjectTable, most: int, twice: int = 0) -> tuple[list[int], dict[str, np.ndarray]]:
        """The first rows that `most` pictures show, and their features. Textures show the first few `twice`."""
        least = WELL_VISIBLE if self._is_textured else LEAST_VISIBLE
        found = best_views(self._scan, [Box.from_bounds(bounds) for bounds in table.bounds], count=1)
        photographs = {row: view for row, views in enumerate(found) for view in views if view.visible_share > least}
        wanted = []
        for row in range(len(table)):
            if row in photographs or self._renders:
                wanted += [row] * (2 if self._is_textured and row < twice and row not in photographs else 1)
        names = {row: photographs[row].frame.name if row in photographs else "" for row in wanted}
        counts = Counter(sorted(wanted[:most], key=names.__getitem__))
        vectors = self._encoder.embed_images(self._crops(table, counts, photographs))
        sums = np.add.reduceat(vectors, np.cumsum([0, *counts.values()])[:-1]) if counts else vectors
        return list(counts), {
            LOOKS: (sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype(np.float16),
            PHOTOGRAPH: np.array([names[row] for row in counts], str),
            FROM_POINTS: np.array([not (self._is_textured or row in photographs) for row in counts], bool),
            LOOKED_WITH: np.full(len(counts), self._encoder.name),
        }

    def _crops(self, table: ObjectTable, counts: Counter[int], photographs: dict[int, View]) -> Iterator[Pixels]:
        """Rows with one photograph come together, so that it is decoded once."""
        for frame, rows in groupby(counts, lambda row: photographs[row].frame if row in photographs else None):
            if frame is None:
                yield from (image for row in rows for image in self._rendered(table, row, counts[row]))
            else:
                image = frame.read_color()
                yield from (photographs[row].crop(CROP_MARGIN, image) for row in rows)

    def _rendered(self, table: ObjectTable, row: int, count: int) -> Iterator[Pixels]:
        bounds = table.bounds[row]
        own, colors, drawable = Box.from_bounds(bounds).corners, None, self._views.drawable
        if table.masks and len(members := table.masks[row]()):
            own, colors = drawable.points[members], drawable.colors[members]
        for view in self._views.chooser.views(own, SIDE, float(self._floors.heights_under(bounds)), colors)[:count]:
            pixels = drawable.draw(view.camera).color
            yield exposed(pixels, pixels[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4].reshape(-1, 3))
