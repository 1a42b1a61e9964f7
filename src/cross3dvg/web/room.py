"""One room as the pages show it: its points, its boxes, and photographs of each box."""

import io
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from fastapi import HTTPException, Response
from PIL import Image, ImageDraw

from cross3dvg.geometry.boxes import Box
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.projection import View, best_views, upright_pixels
from cross3dvg.scans.scan import Scan
from cross3dvg.web.display import encode_room

PHOTOS_AN_OBJECT = 3
PHOTO_SIDE = 960
OUTLINE_COLOR = "#6ea8ff"


class Room:
    """The scan and the table are in the room frame."""

    def __init__(self, scan: Scan | None, table: ObjectTable) -> None:
        self.scan = scan
        self.table = table
        self._views = lru_cache(maxsize=256)(self._find_views)

    @property
    def has_photos(self) -> bool:
        return bool(self.scan and self.scan.frames)

    def points(self) -> Response:
        return Response(self._encoded, media_type="application/octet-stream")

    def objects(self) -> list[dict[str, Any]]:
        return self.table.to_records()

    def photo_names(self, row: int) -> list[str]:
        return [view.frame.name for view in self._views(row)]

    def photo(self, row: int, rank: int) -> Response:
        """Upright, with the object outlined. Encoding it anew leaves out where and when it was taken."""
        views = self._views(row)
        if not 0 <= rank < len(views):
            raise HTTPException(404, "no such photograph")
        frame = views[rank].frame
        image = Image.fromarray(frame.upright_color())
        corners = upright_pixels(frame, np.reshape(views[rank].rectangle, (2, 2)))
        outline = [*corners.min(0).tolist(), *corners.max(0).tolist()]
        ImageDraw.Draw(image).rectangle(outline, outline=OUTLINE_COLOR, width=max(2, max(image.size) // 130))
        image.thumbnail((PHOTO_SIDE, PHOTO_SIDE), Image.Resampling.BILINEAR)
        image.save(stream := io.BytesIO(), "JPEG", quality=82)
        return Response(stream.getvalue(), media_type="image/jpeg")

    @cached_property
    def _encoded(self) -> bytes:
        return encode_room(self.scan, self.table)

    def _find_views(self, row: int) -> list[View]:
        if not 0 <= row < len(self.table):
            raise HTTPException(404, "no such object")
        if not (self.scan and self.scan.frames):
            return []
        return best_views(self.scan, [Box.from_bounds(self.table.bounds[row])], PHOTOS_AN_OBJECT)[0]
