"""Take out of a surface what no later step should see."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool

from cross3dvg.objects.records import MAX_COORDINATE
from cross3dvg.scans.colors import are_label_colors, is_one_color
from cross3dvg.scans.surface import Surface

HEAP_OF_ZEROS = 10
"""Fewer points at the origin may be a corner of the room."""

Mask = Bool[np.ndarray, " points"]


def all_finite(surface: Surface) -> bool:
    return bool(surface.points.min(initial=0) > -MAX_COORDINATE and surface.points.max(initial=0) < MAX_COORDINATE)


def drop_invalid_points(surface: Surface) -> None:
    count = len(surface.points)
    if not count:
        raise ValueError("holds no points")
    valid = np.ones(count, bool)

    def drop(unwanted: Mask | None, reason: str) -> None:
        if unwanted is None or not (dropped := np.count_nonzero(unwanted & valid)):
            return
        valid[unwanted] = False
        if not valid.any():
            raise ValueError(f"holds nothing but points {reason}")
        surface.notes.append(f"dropped {dropped:,} of {count:,} points {reason}")

    if not all_finite(surface):
        finite = np.logical_and.reduce([np.abs(axis) < MAX_COORDINATE for axis in surface.points.T])
        drop(~finite, "without finite coordinates")
    drop(_no_returns(surface, valid), "at 0 0 0, which scanners write for no return")
    drop(surface.mist, "that are faint or huge splats")
    if not valid.all():
        _keep(surface, valid)


def _no_returns(surface: Surface, valid: Mask) -> Mask | None:
    """The points at the origin, if they are a heap or lie far from the rest."""
    points = surface.points
    rows = np.flatnonzero(points[:, 0] == 0)
    rows = rows[~points[rows].any(1)]
    if not len(rows):
        return None
    zeros = np.zeros(len(points), bool)
    zeros[rows] = True
    if surface.faces is None and len(rows) >= HEAP_OF_ZEROS:
        return zeros
    others = valid & ~zeros
    if np.count_nonzero(others) < HEAP_OF_ZEROS:
        return None
    low, high = np.array([(axis.min(), axis.max()) for axis in (axis[others] for axis in points.T)]).T
    return zeros if np.maximum(low, -high).max() > (high - low).max() else None


def _keep(surface: Surface, valid: Mask) -> None:
    surface.dropped_rows = np.flatnonzero(~valid)
    surface.points = surface.points.compress(valid, axis=0)
    if surface.colors is not None:
        surface.colors = surface.colors.compress(valid, axis=0)
    if surface.faces is not None:
        whole = valid[surface.faces].all(1)
        surface.faces = (np.cumsum(valid) - 1)[surface.faces[whole]] if whole.any() else None
        _keep_face_colors(surface, whole)


def _keep_face_colors(surface: Surface, kept: Bool[np.ndarray, " faces"]) -> None:
    if surface.face_colors is not None:
        surface.face_colors = surface.face_colors[kept]
    renumbered, materials = np.cumsum(kept) - 1, []
    for material in surface.materials:
        if (staying := kept[material.faces]).any():
            uvs = None if material.corner_uvs is None else material.corner_uvs[staying]
            materials.append(replace(material, faces=renumbered[material.faces[staying]], corner_uvs=uvs))
    surface.materials = materials


def drop_false_colors(surface: Surface) -> None:
    if surface.colors is None or any(material.is_shaded for material in surface.materials):
        return
    if is_one_color(surface.colors):
        surface.colors = None
    elif are_label_colors(surface.colors):
        surface.colors = None
        surface.notes.append("ignored the colours: a few flat, vivid ones show labels, not the room")
