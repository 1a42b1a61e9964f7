"""A room as the viewer draws it, with its walls marked: a mesh with its textures, all else as evenly thinned discs.

The bytes are a 32-bit header length, the JSON header, any triangles (3 x uint32), any texture coordinates
(2 x float32), then for all points in turn: position (3 x uint16), colour (3 x uint8), normal (3 x int8), diameter in
millimetres (uint8), and the way out of the room (2 x int8; zero off walls). Last come the textures, as JPEG files.
"""

import io
import json
import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from PIL import Image

from cross3dvg.geometry.boxes import Points, enclosing
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.objects.tables import ObjectTable, table_from_records
from cross3dvg.rendering.cutaway import ways_out
from cross3dvg.rendering.drawing import is_mesh
from cross3dvg.rendering.stand_ins import blocks, height_tints
from cross3dvg.rendering.surfels import surfels
from cross3dvg.scans.materials import Texture
from cross3dvg.scans.scan import Scan
from cross3dvg.web.meshes import DisplayMesh

MAX_POINTS = 250_000
MAX_MESH_VERTICES = 400_000
MAX_TEXTURED_VERTICES = 1_000_000
MAX_TEXTURE_SIDE = 4096
MAX_TEXTURE_PIXELS = 3 * MAX_TEXTURE_SIDE**2
FINEST_SPACING = 0.012
OUTLIER_PERCENT = 0.3
MARGIN = 0.6
OVERLAP = 1.75
"""A disc's diameter over the mean distance between points."""
MEMBER_CELL = 0.03
MAX_MEMBER_CELLS = 4_000_000
MAX_MEMBER_CELLS_A_SIDE = 1000
BARE_FLOOR = table_from_records([{"label": "floor", "center": [0, 0, 0], "size": [3, 3, 0]}], "an empty room")


@dataclass(frozen=True, eq=False)
class _Shown:
    """The mesh is measured from `origin`, so that single precision is enough. The other arrays are of its vertices."""

    mesh: DisplayMesh
    origin: Float[np.ndarray, "3"]
    storeys: list[list[float]]
    """The bounds of each."""
    normals: Points
    gaps: Float[np.ndarray, " points"]
    outward: Float[np.ndarray, "points 2"]


def encode_room(source: Scan | ObjectTable, floors: Floors) -> bytes:
    """Both are in the room frame. A table's boxes stand in for a scan."""
    shown = _shown_scan(source, floors) if isinstance(source, Scan) else _shown_table(source, floors)
    mesh = shown.mesh
    step = float(mesh.points.max(initial=MARGIN)) / (2**16 - 2)
    images = [_jpeg(texture, len(mesh.textures)) for texture in mesh.textures]
    header = {
        "count": len(mesh.points),
        "triangles": len(mesh.faces),
        "textures": [
            {"triangles": int((mesh.face_textures == number).sum()), "bytes": len(image)}
            for number, image in enumerate(images)
        ],
        "colored": isinstance(source, Scan) and source.colors is not None,
        "origin": shown.origin.tolist(),
        "step": step,
        "storeys": shown.storeys,
    }
    columns = (
        mesh.faces[np.argsort(mesh.face_textures, kind="stable")].astype("<u4"),
        mesh.uvs[: None if images else 0].astype("<f4"),
        (mesh.points / step).astype("<u2"),
        mesh.colors.astype("u1"),
        (127 * shown.normals).astype("i1"),
        (1000 * OVERLAP * shown.gaps).clip(1, 255).astype("u1"),
        (127 * shown.outward).astype("i1"),
    )
    return _packed(header, [*(column.tobytes() for column in columns), *images])


def encode_members(points: Points) -> bytes:
    """A grid that is 255 where these points of the room lie, with x running fastest, for the viewer to light them."""
    low, extent = points.min(0), np.ptp(points, axis=0)
    cell = max(MEMBER_CELL, np.cbrt(extent.prod() / MAX_MEMBER_CELLS), extent.max() / MAX_MEMBER_CELLS_A_SIDE)
    origin = low - 1.5 * cell
    cells = ((points - origin) / cell).astype(int)
    grid = np.zeros(cells.max(0) + 2, np.uint8)
    grid[tuple(cells.T)] = 255
    return _packed({"origin": origin.tolist(), "cell": float(cell), "shape": grid.shape}, [grid.tobytes("F")])


def _packed(header: dict[str, Any], parts: Iterable[bytes]) -> bytes:
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 4)
    return b"".join([struct.pack("<I", len(text)), text, *parts])


def _shown_table(table: ObjectTable, floors: Floors) -> _Shown:
    scan = blocks(table if len(table) else BARE_FLOOR)
    bounds = enclosing(scan.points)
    mesh = DisplayMesh.of(replace(scan, points=scan.points - bounds[:3]))
    storeys = _storey_bounds(scan.points, floors.storeys_of_points(scan.points), floors.heights) or [bounds.tolist()]
    nothing = np.zeros_like(mesh.points)
    return _Shown(mesh, bounds[:3], storeys, nothing, nothing[:, 0], nothing[:, :2])


def _shown_scan(scan: Scan, floors: Floors) -> _Shown:
    low, high = _bounds(scan.points)
    origin, extent = low - MARGIN, high - low + 2 * MARGIN
    colors = height_tints(scan.points) if scan.colors is None else scan.colors
    scan = replace(scan, points=(scan.points - origin).astype(np.float32), colors=colors)
    inside = ((scan.points >= 0) & (scan.points < extent)).all(1)
    vertex_count = len(scan.points) - scan.sampled
    if is_mesh(scan) and vertex_count <= (MAX_TEXTURED_VERTICES if scan.materials else MAX_MESH_VERTICES):
        mesh, spacing = DisplayMesh.of(scan).subdivided().within(extent), FINEST_SPACING
        # A coarse mesh's vertices alone are too sparse to tell its walls by.
        points = np.vstack([mesh.points, scan.points[vertex_count:][inside[vertex_count:]]])
    else:
        points, colors, spacing = _thinned(scan.points[inside], colors[inside])
        mesh = DisplayMesh.of(Scan(points, colors))
    normals, gaps = surfels(points, 2.5 * spacing)
    storeys = floors.storeys_of_points(placed := points + origin)
    outward = _ways_out(points, normals, storeys, np.array(floors.heights) - origin[2])
    bounds, count = _storey_bounds(placed, storeys, floors.heights) or [[*low, *high]], len(mesh.points)
    return _Shown(mesh, origin, bounds, normals[:count], gaps[:count], outward[:count])


def _bounds(points: Points) -> Float[np.ndarray, "2 3"]:
    sample = points[:: len(points) // 50_000 + 1].astype(float)
    return np.percentile(sample, [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT], axis=0, method="nearest")


def _thinned(points: Points, colors: np.ndarray) -> tuple[Float[np.ndarray, "kept 3"], np.ndarray, float]:
    spacing = FINEST_SPACING
    while len((voxels := voxelise(points, spacing)).points) > MAX_POINTS:
        spacing *= 1.15 * np.sqrt(len(voxels.points) / MAX_POINTS)
    sums = np.column_stack([np.bincount(voxels.of_point, channel) for channel in colors.T])
    return voxels.points, (sums / np.bincount(voxels.of_point)[:, None]).astype(np.uint8), spacing


def _ways_out(
    points: Points, normals: Points, storeys: Int[np.ndarray, " points"], heights: np.ndarray
) -> Float[np.ndarray, "points 2"]:
    if len(heights) == 1:
        return ways_out(points, normals)
    outward = np.zeros((len(points), 2))
    for storey in np.unique(storeys):
        on_it = storeys == storey
        outward[on_it] = ways_out(points[on_it], normals[on_it], float(heights[storey]))
    return outward


def _storey_bounds(points: Points, storeys: Int[np.ndarray, " points"], heights: Sequence[float]) -> list[list[float]]:
    """Each from its floor up; none where there is only one."""
    if len(heights) == 1:
        return []
    bounds = []
    for storey, height in enumerate(heights):
        on_it = points[storeys == storey]
        low, high = _bounds(on_it if len(on_it) else points)
        bounds.append([*low[:2], height, *high[:2], max(high[2], height + MARGIN)])
    return bounds


def _jpeg(texture: Texture, among: int) -> bytes:
    """Encoded anew, so that the textures fit a phone's memory and carry no record of where they were taken."""
    side = min(MAX_TEXTURE_SIDE, math.isqrt(MAX_TEXTURE_PIXELS // among))
    image = Image.fromarray(texture.reduced(side))
    image.thumbnail((side, side), Image.Resampling.BILINEAR)
    image.save(stream := io.BytesIO(), "JPEG", quality=88)
    return stream.getvalue()
