"""Spread points over the triangles of a coarse mesh."""

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Points
from cross3dvg.scans.surface import Faces, Surface

SPACING = 0.02
"""Metres between sampled points."""
LARGE_TRIANGLE = 0.005
"""Square metres: a right triangle with sides of 10 cm."""
COARSE_SHARE = 0.12
"""A mesh is coarse when large triangles hold this much of its area."""
MAX_SAMPLES = 4_000_000
BLOCK_FACES = 16_384
LOWEST_ROOM, TYPICAL_HEIGHT, ROOM_LENGTH, FLOOR_LENGTH = 1.2, 2.5, 6, 60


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
    surface.sample_counts = counts = np.diff(np.floor(np.cumsum(wanted) + 0.5), prepend=0).astype(np.intp)
    vertices, samples = surface.points, np.arange(surface.sampled)
    surface.points = np.empty((len(vertices) + len(samples), 3))
    surface.points[: len(vertices)] = vertices
    blend(vertices, faces, counts, samples, surface.points[len(vertices) :])
    surface.notes.append(f"the mesh is coarse: sampled {len(samples):,} more points from its triangles")


def blend(
    values: np.ndarray,
    corners: Faces,
    counts: Int[np.ndarray, " faces"],
    samples: Int[np.ndarray, " samples"],
    out: np.ndarray | None = None,
) -> Float[np.ndarray, "samples columns"]:
    """What the rows of `values` at each face's corners give at its samples. A sample's number fixes its place."""
    from cross3dvg.scans.blending import blend_into

    out = np.empty((len(samples), values.shape[1])) if out is None else out
    # One set of types, and so one compilation.
    blend_into(
        out, np.require(values, np.float64, ["C", "W"]), np.require(corners, np.intp, ["C", "W"]), counts, samples
    )
    return out


def sample_rows_of(firsts: Int[np.ndarray, " faces"], counts: Int[np.ndarray, " faces"]) -> Int[np.ndarray, " samples"]:
    """The numbers of some faces' samples."""
    return np.arange(counts.sum()) + np.repeat(firsts - np.cumsum(counts) + counts, counts)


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
