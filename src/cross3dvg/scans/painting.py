"""Colour a mesh's vertices and sampled points from its face colours and materials."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cross3dvg.scans.images import Pixels
from cross3dvg.scans.materials import MID_GREY, Material, Texture, look_up, multiplied
from cross3dvg.scans.sampling import blend, sample_rows_of
from cross3dvg.scans.surface import Colors, Surface

TEXTURES_AT_ONCE = 4


def needs_painting(surface: Surface) -> bool:
    if surface.faces is None:
        return False
    if surface.colors is None:
        return surface.face_colors is not None or bool(surface.materials)
    return surface.sample_counts is not None or bool(surface.materials)


def paint(surface: Surface) -> Colors:
    """A colour for every point. A vertex takes that of one of its corners."""
    faces, counts = surface.faces, surface.sample_counts
    assert faces is not None
    colors = np.full(surface.points.shape, MID_GREY, np.uint8)
    stored = len(colors) - surface.sampled
    if surface.colors is not None:
        colors[:stored] = surface.colors
        if counts is not None:
            colors[stored:] = blend(surface.colors, faces, counts, np.arange(surface.sampled)).round()
    elif surface.face_colors is not None:
        colors[faces] = surface.face_colors[:, None]
        if counts is not None:
            colors[stored:] = np.repeat(surface.face_colors, counts, axis=0)
    if surface.materials:
        _apply_materials(surface, colors, stored)
    return colors


def _apply_materials(surface: Surface, colors: Colors, stored: int) -> None:
    assert surface.faces is not None
    textures = list(dict.fromkeys(material.texture for material in surface.materials if material.texture))
    with ThreadPoolExecutor(TEXTURES_AT_ONCE) as pool:
        images = dict(zip(textures, pool.map(Texture.preview, textures), strict=True))
    shades, counts = colors.copy(), surface.sample_counts
    firsts = None if counts is None else np.cumsum(counts) - counts
    for material in surface.materials:
        image = images[material.texture] if material.texture else None
        places = [(surface.faces[material.faces], material.corner_uvs)]
        if counts is not None and firsts is not None:
            own = counts[material.faces]
            samples, uvs = sample_rows_of(firsts[material.faces], own), material.corner_uvs
            if uvs is not None:
                uvs = blend(uvs.reshape(-1, 2), np.arange(3 * len(own)).reshape(-1, 3), own, samples)
            places.append((stored + samples, uvs))
        for rows, uvs in places:
            found = _colors_at(material, image, uvs)
            colors[rows] = multiplied(found, shades[rows]) if material.is_shaded else found


def _colors_at(material: Material, image: Pixels | None, uvs: np.ndarray | None) -> np.ndarray:
    if image is None or uvs is None:
        return np.array(material.color, np.uint8)
    return material.tinted(look_up(image, uvs, material.wraps))
