"""Take out of a surface what no later step should see."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool

from cross3dvg.scans.colors import are_label_colors, is_one_color
from cross3dvg.scans.limits import MAX_COORDINATE
from cross3dvg.scans.surface import Surface


def all_finite(surface: Surface) -> bool:
    return bool(surface.points.min(initial=0) > -MAX_COORDINATE and surface.points.max(initial=0) < MAX_COORDINATE)


def drop_invalid_points(surface: Surface) -> None:
    if not len(surface.points):
        raise ValueError("holds no points")
    if all_finite(surface):
        return
    valid = np.logical_and.reduce([np.abs(axis) < MAX_COORDINATE for axis in surface.points.T])
    if not valid.any():
        raise ValueError(f"none of its {len(valid):,} points has finite coordinates")
    surface.notes.append(f"dropped {np.count_nonzero(~valid):,} of {len(valid):,} points without finite coordinates")
    surface.dropped_rows = np.flatnonzero(~valid)
    surface.points = surface.points[valid]
    if surface.colors is not None:
        surface.colors = surface.colors[valid]
    if surface.faces is not None:
        whole = valid[surface.faces].all(1)
        surface.faces = (np.cumsum(valid) - 1)[surface.faces[whole]] if whole.any() else None
        _keep_face_colors(surface, whole)


def _keep_face_colors(surface: Surface, kept: Bool[np.ndarray, " faces"]) -> None:
    if surface.face_colors is not None:
        surface.face_colors = surface.face_colors[kept]
    renumbered = np.cumsum(kept) - 1
    for index, material in enumerate(surface.materials):
        staying = kept[material.faces]
        uvs = None if material.corner_uvs is None else material.corner_uvs[staying]
        surface.materials[index] = replace(material, faces=renumbered[material.faces[staying]], corner_uvs=uvs)


def drop_false_colors(surface: Surface) -> None:
    if surface.colors is None:
        return
    if is_one_color(surface.colors):
        surface.colors = None
    elif are_label_colors(surface.colors):
        surface.colors = None
        surface.notes.append("ignored the colours: a few flat, vivid ones show labels, not the room")


def drop_broken_textures(surface: Surface) -> None:
    for texture in dict.fromkeys(material.texture for material in surface.materials if material.texture):
        try:
            texture.preview  # noqa: B018 (decodes it)
        except (OSError, ValueError, SyntaxError) as error:
            surface.notes.append(f"a texture cannot be read, so its colours are missing: {error}")
            surface.materials = [material for material in surface.materials if material.texture is not texture]
