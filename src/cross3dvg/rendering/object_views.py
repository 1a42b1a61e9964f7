"""Pictures of a scan's objects: the photographs that show them best or, failing those, rendered views."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from cross3dvg.geometry.boxes import Box, Points
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.clear_views import ViewChooser
from cross3dvg.rendering.drawing import Drawable
from cross3dvg.scans.projection import View, best_views, points_in
from cross3dvg.scans.scan import Frame, Scan

RENDERED_SIZE = (640, 480)
SURROUNDINGS = 1.35
"""A rendered picture's height over its object's longer side."""
LEAST_TURN = np.cos(np.radians(40))
LEAST_WORTH = 0.4
"""A further view has at least this share of the best one's score."""


def rendered_frame(drawable: Drawable, camera: Camera, name: str) -> Frame:
    """A posed picture with depth, drawn only when it is read."""
    draw = lru_cache(1)(lambda: drawable.draw(camera))
    return Frame(
        name,
        camera.pose,
        camera.intrinsics,
        camera.size,
        lambda: draw().color,
        lambda: np.nan_to_num(draw().depth, posinf=0),
    )


class ObjectViews:
    """For one scan in the room frame. What its objects share is worked out once, when first needed."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan

    @cached_property
    def drawable(self) -> Drawable:
        return Drawable(self.scan)

    @cached_property
    def chooser(self) -> ViewChooser:
        return ViewChooser(self.scan.points)

    def of(self, boxes: Sequence[Box], count: int = 3, floor: float | None = None) -> list[list[View]]:
        """Up to `count` views of each box, best first. None is rendered from a scan without colour."""
        photographs = best_views(self.scan, boxes, count)
        if self.scan.colors is None:
            return photographs
        return [
            views or self._rendered(points_in(box, self.scan.points), count, floor)
            for box, views in zip(boxes, photographs, strict=True)
        ]

    def _rendered(self, target: Points, count: int, floor: float | None) -> list[View]:
        views: list[View] = []
        for view in self.chooser.views(target, floor=floor):
            is_new = all(other.frame.pose[:3, 2] @ view.camera.pose[:3, 2] < LEAST_TURN for other in views)
            if len(views) < count and is_new and not (views and view.score <= LEAST_WORTH * views[0].score):
                side = view.camera.size[0]
                half = SURROUNDINGS * side / 2 * np.divide(RENDERED_SIZE, RENDERED_SIZE[1])
                camera = view.camera.cropped(np.concatenate([side / 2 - half, side / 2 + half]), RENDERED_SIZE)
                places = camera.project(target)[:, :2].clip(0, RENDERED_SIZE).round().astype(int)
                frame = rendered_frame(self.drawable, camera, f"rendered view {len(views) + 1}")
                rectangle = (*places.min(0).tolist(), *places.max(0).tolist())
                views.append(View(frame, rectangle, view.visible_share, view.score))
        return views
