"""A room as the viewer draws it, with its walls marked: a fine mesh as it is, all else as evenly thinned discs.

The bytes are a 32-bit header length, the JSON header, any triangles (3 x uint32), then for all points in turn: position
(3 x uint16), colour (3 x uint8), normal (3 x int8), diameter in millimetres (uint8), and the way out of the room
(2 x int8; zero off walls).
"""

import json
import struct

import numpy as np
from jaxtyping import Float, Int
from scipy import ndimage

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.neighbours import nearest_neighbours, surface_normals
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.rendering.room_views import surface_of
from cross3dvg.scans.scan import Scan

MAX_POINTS = 250_000
MAX_MESH_VERTICES = 400_000
FINEST_SPACING = 0.012
OUTLIER_PERCENT = 0.3
MARGIN = 0.6
NEIGHBOURS = 10
OVERLAP = 1.75
"""A disc's diameter over the mean distance between points."""
PLAN_CELL = 0.1
MAX_PLAN_CELLS = 400
OUTLINE_BLUR = 0.35
OVERHEAD = 1.25
"""Little but walls, and what hangs on them, stands higher."""


def encode_room(scan: Scan | None, table: ObjectTable) -> bytes:
    """Both are in the room frame. Without a scan, the table's boxes stand in for it."""
    points, colors = surface_of(scan or table)
    sample = points[:: len(points) // 50_000 + 1]
    low, high = np.percentile(sample, [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT], axis=0)
    origin, extent = low - MARGIN, high - low + 2 * MARGIN
    offsets = (points - origin).astype(np.float32)
    inside = ((offsets >= 0) & (offsets < extent)).all(1)
    faces = _fine_triangles(scan)
    if len(faces):
        faces = (inside.cumsum() - 1)[faces[inside[faces].all(1)]]
        offsets, colors, spacing = offsets[inside], colors[inside], FINEST_SPACING
    else:
        offsets, colors, spacing = _thinned(offsets[inside], colors[inside])
    normals, diameters = _discs(offsets, 2.5 * spacing)

    step = extent.max() / (2**16 - 1)
    header = {
        "count": len(offsets),
        "triangles": len(faces),
        "colored": bool(scan and scan.colors is not None),
        "origin": origin.tolist(),
        "step": step,
        "bounds": [*low, *high],
    }
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 4)
    columns = (
        faces.astype("<u4"),
        (offsets / step).astype("<u2"),
        colors.clip(0, 255).astype("u1"),
        (127 * normals).astype("i1"),
        (1000 * diameters).clip(1, 255).astype("u1"),
        (127 * _ways_out(offsets, normals)).astype("i1"),
    )
    return b"".join([struct.pack("<I", len(text)), text, *(column.tobytes() for column in columns)])


def _fine_triangles(scan: Scan | None) -> Int[np.ndarray, "faces 3"]:
    """None of a coarse mesh: the points that were sampled from it hold its texture, and its vertices do not."""
    if scan and scan.faces is not None and len(scan.points) <= MAX_MESH_VERTICES:
        unused = len(scan.points) - scan.faces.max(initial=0)
        if unused < 0.1 * len(scan.points):
            return scan.faces
    return np.empty((0, 3), int)


def _thinned(points: Points, colors: Float[np.ndarray, "points 3"]) -> tuple[Points, np.ndarray, float]:
    spacing = FINEST_SPACING
    while len((voxels := voxelise(points, spacing)).points) > MAX_POINTS:
        spacing *= 1.15 * np.sqrt(len(voxels.points) / MAX_POINTS)
    sums = np.column_stack([np.bincount(voxels.of_point, channel) for channel in colors.T])
    return voxels.points, sums / np.bincount(voxels.of_point)[:, None], spacing


def _discs(points: Points, patch_size: float) -> tuple[Points, Float[np.ndarray, " points"]]:
    """Each point's normal and diameter, from patches that are large enough to average out a scanner's noise."""
    patches = voxelise(points, patch_size)
    neighbours, distances = nearest_neighbours(patches.points, NEIGHBOURS, 2 * patch_size, doublings=1)
    normals, _ = surface_normals(patches.points, neighbours)
    points_around = np.bincount(patches.of_point)[neighbours].sum(1)
    spacing = distances[:, -1] * np.sqrt(np.pi / points_around)
    return np.nan_to_num(normals)[patches.of_point], OVERLAP * spacing[patches.of_point]


def _ways_out(points: Points, normals: Points) -> Float[np.ndarray, "points 2"]:
    """A wall has the room on one side and nothing on the other. The viewer hides it when the camera is outside."""
    cell = max(PLAN_CELL, points[:, :2].max() / MAX_PLAN_CELLS)
    x, y = (points[:, :2] / cell).astype(int).T
    covered = np.zeros((x.max() + 8, y.max() + 8), bool)
    covered[x, y] = True
    footprint = ndimage.binary_fill_holes(covered | ndimage.binary_closing(covered, iterations=4))
    blur = OUTLINE_BLUR / cell
    # Scaled to length 1 on a straight edge of the footprint, from which it fades inwards.
    slopes = np.stack(np.gradient(ndimage.gaussian_filter(footprint.astype(np.float32), blur)), -1)
    outward = -blur * np.sqrt(2 * np.pi) * slopes[x, y]
    nearness = np.linalg.norm(outward, axis=1)
    outward /= np.maximum(nearness, 1e-6)[:, None]

    facing = (normals[:, :2] * outward).sum(1)
    upright = (np.abs(facing) > 0.45) & (np.abs(normals[:, :2]).max(1) > 0.93)
    outward[upright] = (normals[:, :2] * np.sign(facing)[:, None])[upright]
    overhead = points[:, 2] > MARGIN + OVERHEAD
    under_wall = np.zeros_like(covered)
    under_wall[x[overhead], y[overhead]] = True
    wall = ndimage.binary_dilation(under_wall)[x, y] | (upright & (nearness > 0.9))
    # Rounded to the compass's eight points, so that a wall goes all at once and not speck by speck.
    bearing = np.round(np.arctan2(outward[:, 1], outward[:, 0]) * 4 / np.pi) * np.pi / 4
    return np.column_stack([np.cos(bearing), np.sin(bearing)]) * (wall & (nearness > 0.55))[:, None]
