"""Spread points over the triangles of a coarse mesh, and colour points from its materials."""

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Points
from cross3dvg.scans.colors import MID_GREY
from cross3dvg.scans.materials import Material, look_up
from cross3dvg.scans.surface import Colors, Faces, Surface

SPACING = 0.02
"""Metres between sampled points."""
LARGE_TRIANGLE = 0.005
"""Square metres: a right triangle with sides of 10 cm."""
COARSE_SHARE = 0.12
"""A mesh is coarse when large triangles hold this much of its area."""
MAX_SAMPLES = 4_000_000
BLOCK_FACES = 16_384
LOWEST_ROOM, TYPICAL_HEIGHT, ROOM_LENGTH, FLOOR_LENGTH = 1.2, 2.5, 6, 60
# Steps of the R2 sequence, which covers a square more evenly than chance does.
EVEN_STEPS = np.array([0.7548776662466927, 0.5698402909980532])

Weights = Float[np.ndarray, "samples 3"]
"""Barycentric."""


def add_samples(surface: Surface) -> None:
    """Append points to a coarse mesh's vertices. A dense mesh stays as it is."""
    faces = surface.faces
    if faces is None or not len(faces):
        return
    areas = _areas(surface.points, faces)
    if not 0 < areas.sum() < np.inf:
        return
    areas *= _metres_per_unit(surface.points, faces, areas, surface.usual_unit) ** 2
    if areas[areas > LARGE_TRIANGLE].sum() < COARSE_SHARE * areas.sum():
        return
    wanted = areas / SPACING**2
    wanted *= min(1, MAX_SAMPLES / wanted.sum())
    wanted = np.maximum(wanted - 0.5, 0)  # A mesh has half a vertex a triangle already.
    if len(surface.points) - 1 - faces.max() > wanted.sum() / 2:  # Sampled before it was saved.
        return
    owners, weights = _spread(wanted)
    if surface.colors is not None:
        surface.colors = np.concatenate([surface.colors, _paint(surface, faces, owners, weights)])
    surface.points = np.concatenate([surface.points, _blend(surface.points, faces[owners], weights)])
    surface.sampled = len(owners)
    surface.notes.append(f"the mesh is coarse: sampled {len(owners):,} more points from its triangles")


def color_vertices(surface: Surface) -> None:
    """Give each vertex the colour that a material or face colour has at one of its corners."""
    if surface.faces is None:
        return
    if surface.colors is not None:
        surface.face_colors = None
    if surface.face_colors is None and not surface.materials:
        return
    colors = np.full(surface.points.shape, MID_GREY, np.uint8) if surface.colors is None else surface.colors.copy()
    if surface.face_colors is not None:
        colors[surface.faces] = surface.face_colors[:, None]
    for material in surface.materials:
        colors[surface.faces[material.faces]] = _look_up(material, material.corner_uvs)
    surface.colors = colors


def _areas(points: Points, faces: Faces) -> Float[np.ndarray, " faces"]:
    # Every mesh comes through here: single precision, in blocks that fit the cache, is several times faster.
    axes = [(axis - axis[0]).astype(np.float32) for axis in points.T]
    areas = np.empty(len(faces))
    for start in range(0, len(faces), BLOCK_FACES):
        corners = np.ascontiguousarray(faces[start : start + BLOCK_FACES].T)
        (ax, bx), (ay, by), (az, bz) = (placed[1:] - placed[0] for placed in (axis.take(corners) for axis in axes))
        squares = (ay * bz - az * by) ** 2 + (az * bx - ax * bz) ** 2 + (ax * by - ay * bx) ** 2
        areas[start : start + BLOCK_FACES] = np.sqrt(squares) / 2
    return areas


def _metres_per_unit(points: Points, faces: Faces, areas: Float[np.ndarray, " faces"], usual_unit: str | None) -> float:
    """A rough scale from the mesh's thinnest direction, which for a room or a floor is about a storey."""
    total = np.cumsum(areas)
    chosen = np.searchsorted(total, np.linspace(0, total[-1], 1002)[1:-1])
    corners = points[faces[chosen]].reshape(-1, 3)
    corners -= corners.mean(0)
    extents = np.ptp(corners @ np.linalg.eigh(corners.T @ corners)[1], axis=0)
    height, length = max(extents.min(), 1e-9), extents.max()
    for scale, tallest in ((1.0, 30 if usual_unit == "m" else 7), (0.01, 7), (0.001, 7)):
        if LOWEST_ROOM <= height * scale <= tallest:
            return scale
    # Feet, inches or any scale. A lone wall or table top is thin too, so bound the length that the guess implies.
    bound = max(1, ROOM_LENGTH / length) if height < LOWEST_ROOM else FLOOR_LENGTH / length
    return min(TYPICAL_HEIGHT / height, bound)


def _spread(wanted: Float[np.ndarray, " faces"]) -> tuple[Int[np.ndarray, " samples"], Weights]:
    """About `wanted` places on each triangle: their triangles and their weights."""
    counts = np.diff(np.floor(np.cumsum(wanted) + 0.5), prepend=0).astype(np.intp)
    owners = np.repeat(np.arange(len(wanted)), counts)
    square = np.arange(len(owners))[:, None] * EVEN_STEPS + np.random.default_rng(0).random(2)
    square -= np.floor(square)
    np.subtract(1, square, out=square, where=square.sum(1, keepdims=True) > 1)
    return owners, np.column_stack([1 - square.sum(1), square])


def _blend(values: np.ndarray, corners: Int[np.ndarray, "samples 3"], weights: Weights) -> np.ndarray:
    blended = values.take(corners[:, 0], axis=0) * weights[:, :1]
    for corner in (1, 2):
        blended += values.take(corners[:, corner], axis=0) * weights[:, corner, None]
    return blended


def _paint(surface: Surface, faces: Faces, owners: Int[np.ndarray, " samples"], weights: Weights) -> Colors:
    assert surface.colors is not None
    if surface.face_colors is not None:
        colors = surface.face_colors[owners]
    else:
        colors = _blend(surface.colors, faces[owners], weights).round().astype(np.uint8)
    first_samples = np.searchsorted(owners, np.arange(len(faces) + 1))
    for material in surface.materials:
        starts = first_samples[material.faces]
        counts = first_samples[material.faces + 1] - starts
        places = np.repeat(np.arange(len(counts)), counts)
        samples = np.arange(len(places)) + (starts - np.cumsum(counts) + counts)[places]
        uvs = None
        if material.corner_uvs is not None:
            uvs = _blend(material.corner_uvs.reshape(-1, 2), 3 * places[:, None] + np.arange(3), weights[samples])
        colors[samples] = _look_up(material, uvs)
    return colors


def _look_up(material: Material, uvs: Float[np.ndarray, "*places 2"] | None) -> np.ndarray:
    if material.texture is None or uvs is None:
        return np.array(material.color, np.uint8)
    return material.tinted(look_up(material.texture.preview, uvs))
