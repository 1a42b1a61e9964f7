"""One room as the pages show it: its points, its boxes, and pictures of each box."""

import copy
import io
import threading
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from fastapi import HTTPException, Response
from PIL import Image, ImageDraw

from cross3dvg.geometry.boxes import Box
from cross3dvg.geometry.floors import Floors
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.rendering.object_views import ObjectViews
from cross3dvg.scans.projection import View, upright_pixels
from cross3dvg.scans.scan import Scan
from cross3dvg.web.display import encode_room

PHOTOS_AN_OBJECT = 3
PHOTO_SIDE = 960
OUTLINE_COLOR = "#6ea8ff"
KEPT_VIEWS = 16
"""A rendered view keeps its picture."""


class ShownRoom:
    """The scan and the table are in the room frame."""

    def __init__(self, scan: Scan | None, table: ObjectTable, floors: Floors | None = None) -> None:
        self.scan, self.table, self.floors = scan, table, floors or Floors()
        self._encoded = cache(partial(encode_room, scan or table, self.floors))
        self._views = lru_cache(KEPT_VIEWS)(partial(_views_of, ObjectViews(scan) if scan else None, self.floors))
        # Pages often arrive together; the second waits for the first one's work.
        self._encoding = threading.Lock()

    def with_table(self, table: ObjectTable) -> "ShownRoom":
        """The same room with other objects. What was made from its scan is not made again."""
        if self.scan is None:
            return ShownRoom(None, table, self.floors)
        room = copy.copy(self)
        room.table = table
        return room

    @property
    def has_photos(self) -> bool:
        return bool(self.scan and (self.scan.frames or self.scan.colors is not None))

    def points(self) -> Response:
        with self._encoding:
            return Response(self._encoded(), media_type="application/octet-stream")

    def objects(self) -> list[dict[str, Any]]:
        return viewer_objects(self.table)

    def photo_names(self, row: int) -> list[str]:
        return [view.frame.name for view in self._views_of_row(row)]

    def photo(self, row: int, rank: int) -> Response:
        """Upright, with the object outlined. Encoding it anew leaves out where and when it was taken."""
        views = self._views_of_row(row)
        if not 0 <= rank < len(views):
            raise HTTPException(404, "no such photograph")
        frame = views[rank].frame
        image = Image.fromarray(frame.upright_color())
        corners = upright_pixels(frame, np.array(views[rank].rectangle, float).reshape(2, 2))
        outline = [*corners.min(0).tolist(), *corners.max(0).tolist()]
        ImageDraw.Draw(image).rectangle(outline, outline=OUTLINE_COLOR, width=max(2, max(image.size) // 130))
        image.thumbnail((PHOTO_SIDE, PHOTO_SIDE), Image.Resampling.BILINEAR)
        image.save(stream := io.BytesIO(), "JPEG", quality=82)
        return Response(stream.getvalue(), media_type="image/jpeg")

    def _views_of_row(self, row: int) -> list[View]:
        if not 0 <= row < len(self.table):
            raise HTTPException(404, "no such object")
        return self._views(tuple(self.table.bounds[row].tolist()))


def viewer_objects(table: ObjectTable) -> list[dict[str, Any]]:
    """The table's records, with the turned box of each object that has one."""
    records = table.to_records()
    for record, box in zip(records, table.boxes or (), strict=False):
        if box:
            record.update(center=box.center.tolist(), size=box.size.tolist(), rotation=box.rotation.tolist())
    return records


def _views_of(views: ObjectViews | None, floors: Floors, limits: tuple[float, ...]) -> list[View]:
    if views is None:
        return []
    bounds = np.array(limits)
    floor = float(floors.heights_under(bounds)) if len(floors.levels) > 1 else None
    return views.of([Box.from_bounds(bounds)], PHOTOS_AN_OBJECT, floor)[0]
