"""Choosing a scan's pictures. Each is taken of one object, and serves all the others that show in it too."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from PIL import Image
from scipy import ndimage

from cross3dvg.geometry.boxes import Box, Points, centers
from cross3dvg.geometry.floors import Floors
from cross3dvg.models.siglip import PATCHES_A_SIDE, SIDE, Picture
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.rendering.object_views import LEAST_WORTH, ObjectViews, rendered_frame
from cross3dvg.rendering.stand_ins import exposed
from cross3dvg.scans.projection import View, best_views, points_in, project, visible
from cross3dvg.scans.scan import Scan

VIEWS_AN_OBJECT = 3
LEAST_VISIBLE, WELL_VISIBLE = 0.25, 0.6
"""The share of an object that a photograph must show; the second, if a texture could be rendered instead."""
CROP_MARGIN = 0.1
OUTLINE_POINTS = 400
REACH = 3.0
"""Metres from a picture's subject within which other objects are sought in it."""
FEWEST_PATCHES, AMPLE_PATCHES = 5, 60
GLIMPSE = 0.25
"""An object that has been seen this well is half as much in need of a picture."""


@dataclass(frozen=True, eq=False)
class Shot:
    picture: Picture
    rows: Int[np.ndarray, " shown"]
    """The objects that it shows, its subject first."""
    weights: Float[np.ndarray, " shown"]
    """From 0 to 1, how whole and how large each shows."""
    photograph: str
    """The frame's name; empty for a rendered view."""
    is_from_points: bool


class Photographer:
    def __init__(self, scan: Scan, table: ObjectTable, floors: Floors, renders: bool) -> None:
        self._scan, self._table, self._floors, self._renders = scan, table, floors, renders
        self._views, self._is_textured = ObjectViews(scan), any(material.texture for material in scan.materials)
        self._middles = centers(table.bounds)
        self._outlines = [self._outline(row) for row in range(len(table))]

    def shots(self, importance: Float[np.ndarray, " objects"], most: int) -> Iterator[Shot]:
        """Each is of the object that is most in need of one: important, and so far little seen."""
        importance, seen = importance.copy(), np.zeros(len(importance))
        unused = [self._views_of(row) for row in range(len(importance))]
        while most and importance.any():
            row = int((importance / (1 + (seen / GLIMPSE) ** 2)).argmax())
            if view := next(unused[row], None):
                shot = self._shot(row, view)
                seen[shot.rows] += shot.weights
                most -= 1
                yield shot
            else:
                importance[row] = 0

    def _outline(self, row: int) -> tuple[Points, np.ndarray | None]:
        """Some of an object's points, and their colours."""
        scan, masks = self._scan, self._table.masks
        if not masks or not len(members := masks[row]()):
            return points_in(Box.from_bounds(self._table.bounds[row]), scan.points), None
        # A stride would line the points of a regular grid up in rows.
        members = np.random.default_rng(0).choice(members, min(OUTLINE_POINTS, len(members)), replace=False)
        return scan.points[members], None if scan.colors is None else scan.colors[members]

    @cached_property
    def _photographs(self) -> list[list[View]]:
        return best_views(self._scan, [Box.from_bounds(bounds) for bounds in self._table.bounds], VIEWS_AN_OBJECT)

    def _views_of(self, row: int) -> Iterator[View]:
        least = WELL_VISIBLE if self._is_textured else LEAST_VISIBLE
        photographs = [view for view in self._photographs[row] if view.visible_share > least]
        yield from photographs
        if self._renders and not photographs:
            (points, colors), floor = self._outlines[row], float(self._floors.heights_under(self._table.bounds[row]))
            views = self._views.chooser.views(points, SIDE, floor, colors)[:VIEWS_AN_OBJECT]
            for view in (view for view in views if view.score >= LEAST_WORTH * views[0].score):
                frame = rendered_frame(self._views.drawable, view.camera, "")
                yield View(frame, (0, 0, SIDE, SIDE), view.visible_share, view.score)

    def _shot(self, subject: int, view: View) -> Shot:
        frame, middle = view.frame, self._middles[subject]
        distances = np.linalg.norm(self._middles - middle, axis=1)
        distances[subject] = -1
        rows = np.argsort(distances, kind="stable")[: np.count_nonzero(distances < REACH)]
        outlines = [self._outlines[row][0] for row in rows]
        points, counts = np.vstack(outlines), np.array(list(map(len, outlines)))
        window, occluders = _square_around(view), None
        image = Image.fromarray(frame.read_color())
        pixels = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, tuple(window.tolist())))
        if frame.name:
            occluders = self._views.chooser.around(middle, np.linalg.norm(frame.pose[:3, 3] - middle) + REACH)
        else:
            pixels = exposed(pixels, pixels[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4].reshape(-1, 3))
        places = (project(frame, points)[0] - window[:2]) / (window[2:] - window[:2])
        shows = visible(frame, points, occluders) & ((places >= 0) & (places < 1)).all(1)
        owners = np.repeat(np.arange(len(rows)), counts)[shows]
        patches = _patches(places[shows], owners, len(rows))
        shares, areas = np.bincount(owners, minlength=len(rows)) / counts, patches.sum((1, 2))
        weights = shares * np.sqrt(np.minimum(areas / AMPLE_PATCHES, 1))
        kept = (shares > LEAST_VISIBLE) & (areas >= FEWEST_PATCHES)
        kept[0], weights[0] = True, max(weights[0], 0.01)
        turns, is_from_points = -frame.quarter_turns, not (frame.name or self._is_textured)
        picture = Picture(np.rot90(pixels, turns), np.rot90(patches[kept], turns, (1, 2)))
        return Shot(picture, rows[kept], weights[kept], frame.name, is_from_points)


def _square_around(view: View) -> Int[np.ndarray, "4"]:
    """Left, top, right and bottom, as far as the frame reaches."""
    low, high = np.reshape(view.rectangle, (2, 2))
    half = (0.5 + CROP_MARGIN) * max(high - low)
    corners = np.array([np.floor((low + high) / 2 - half), np.ceil((low + high) / 2 + half)])
    return corners.clip(0, view.frame.size).astype(int).ravel()


def _patches(
    places: Float[np.ndarray, "points 2"], owners: Int[np.ndarray, " points"], count: int
) -> Bool[np.ndarray, "objects rows columns"]:
    """The patches that each object's points fall on, with the gaps between them closed."""
    columns, rows = (places * PATCHES_A_SIDE).astype(int).T
    padded = np.zeros((count, PATCHES_A_SIDE + 2, PATCHES_A_SIDE + 2), bool)
    padded[owners, rows + 1, columns + 1] = True
    return ndimage.binary_closing(padded, ndimage.generate_binary_structure(2, 1)[None])[:, 1:-1, 1:-1]
