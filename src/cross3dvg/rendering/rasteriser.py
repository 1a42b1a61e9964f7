"""The z-buffer: which triangle or point is nearest at each pixel, and how far ahead it lies."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Bool, Float, Int

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.kernels import inline, kernel
from cross3dvg.rendering.camera import Camera

NEAR = 0.05
"""Metres. Nothing nearer is drawn."""
LEAST_REACH = 0.71
"""Pixels that a point's disc reaches at least, which covers the pixel that it falls on."""
MOST_REACH = 24.0
CUBE_SIDE = 48
"""Pixels along each of the six faces on which an eye sees all round."""
DEPTH_SHARE = 0.05
"""A point counts as seen when it lies this share of its distance behind the nearest, as on a slanted surface."""

Depth = Float[np.ndarray, "height width"]
"""Metres along the camera's axis; infinite where nothing is drawn."""
Ids = Int[np.ndarray, "height width"]
"""Rows of the faces or points; -1 where nothing is drawn."""


@dataclass(frozen=True, eq=False)
class HeightLimits:
    """For each cell of a floor plan, the height above which nothing is drawn. The edge cells reach out for ever."""

    heights: Float[np.ndarray, "along_x along_y"] = field(default_factory=lambda: np.zeros((0, 0)))
    origin: Float[np.ndarray, "2"] = field(default_factory=lambda: np.zeros(2))
    cell: float = 1.0

    def cells(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        x, y = ((points[:, :2] - self.origin) / self.cell).clip(0, np.subtract(self.heights.shape, 1)).astype(int).T
        return x, y

    def keeps(self, points: Points) -> Bool[np.ndarray, " points"]:
        return points[:, 2] < self.heights[self.cells(points)]


def rasterise_triangles(
    camera: Camera, vertices: Points, faces: Int[np.ndarray, "faces 3"], limits: HeightLimits | None = None
) -> tuple[Depth, Ids, Float[np.ndarray, "height width 3"]]:
    """Both sides of each triangle are drawn. The third image holds the weights of its corners at each pixel."""
    depth, ids = _blank(camera)
    weights = np.zeros((*ids.shape, 3), np.float32)
    limits, faces = limits or HeightLimits(), np.ascontiguousarray(faces, np.int32)
    _triangles(_single(vertices), faces, camera.matrix, limits.heights, limits.origin, limits.cell, depth, ids, weights)
    return depth, ids, weights


def rasterise_points(camera: Camera, points: Points, radius: float) -> tuple[Depth, Ids]:
    """Each point is a disc of `radius` metres that faces the camera."""
    depth, ids = _blank(camera)
    _points(_single(points), camera.matrix, float(radius * camera.focal), depth, ids)
    return depth, ids


def blend_points(
    camera: Camera, points: Points, colors: np.ndarray, radius: float, front: Depth
) -> tuple[Float[np.ndarray, "height width 3"], Depth]:
    """Smooth colour and depth: at each pixel, a weighted mean of the discs that lie just behind `front`."""
    sums = np.zeros((*front.shape, 5), np.float32)
    colors = np.ascontiguousarray(colors, np.uint8)
    _blend(_single(points), colors, camera.matrix, float(radius * camera.focal), 3.0 * radius, front, sums)
    means = sums[..., :4] / np.maximum(sums[..., 4:], 1e-12)
    return means[..., :3], np.where(sums[..., 4] > 0, means[..., 3], front)


def seen_from(eyes: Float[np.ndarray, "eyes 3"], points: Points, spacing: float) -> Bool[np.ndarray, "eyes points"]:
    """Which points each eye sees, looking all round. `spacing` is the distance between neighbouring points."""
    return _seen_from(_single(eyes), _single(points), float(spacing))


def _single(points: np.ndarray) -> np.ndarray:
    """One type and order, so that each kernel is compiled once."""
    return np.ascontiguousarray(points, np.float32)


def _blank(camera: Camera) -> tuple[Depth, Ids]:
    return np.full(camera.size[::-1], np.inf, np.float32), np.full(camera.size[::-1], -1, np.int32)


@inline
def _transformed(matrix: np.ndarray, points: np.ndarray, row: int) -> tuple[float, float, float]:
    x, y, z = points[row, 0], points[row, 1], points[row, 2]
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@inline
def _span(low: float, high: float, count: int) -> tuple[int, int]:
    """The range of the pixels whose middles lie from `low` to `high`."""
    return int(np.ceil(min(max(low, 0.0), count))), int(np.floor(max(min(high, count - 1.0), -1.0))) + 1


@inline
def _disc(column: float, row: float, z: float, reach: float, owner: int, depth: np.ndarray, ids: np.ndarray) -> None:
    top, bottom = _span(row - reach, row + reach, depth.shape[0])
    left, right = _span(column - reach, column + reach, depth.shape[1])
    for y in range(top, bottom):
        for x in range(left, right):
            if z < depth[y, x] and (x - column) ** 2 + (y - row) ** 2 <= reach * reach:
                depth[y, x], ids[y, x] = z, owner


@kernel
def _points(points: np.ndarray, matrix: np.ndarray, reach_at_one: float, depth: np.ndarray, ids: np.ndarray) -> None:
    for point in range(len(points)):
        x, y, z = _transformed(matrix, points, point)
        if z > NEAR:
            _disc(x / z, y / z, z, min(max(reach_at_one / z, LEAST_REACH), MOST_REACH), point, depth, ids)


@kernel
def _blend(
    points: np.ndarray,
    colors: np.ndarray,
    matrix: np.ndarray,
    reach_at_one: float,
    thickness: float,
    front: np.ndarray,
    sums: np.ndarray,
) -> None:
    for point in range(len(points)):
        column, row, z = _transformed(matrix, points, point)
        if z <= NEAR:
            continue
        column, row, reach = column / z, row / z, min(max(reach_at_one / z, LEAST_REACH), MOST_REACH)
        top, bottom = _span(row - reach, row + reach, front.shape[0])
        left, right = _span(column - reach, column + reach, front.shape[1])
        for y in range(top, bottom):
            for x in range(left, right):
                nearness = 1 - ((x - column) ** 2 + (y - row) ** 2) / (reach * reach)
                if nearness > 0 and z < front[y, x] + thickness:
                    weight = nearness**3
                    for channel in range(3):
                        sums[y, x, channel] += weight * colors[point, channel]
                    sums[y, x, 3] += weight * z
                    sums[y, x, 4] += weight


@kernel
def _seen_from(eyes: np.ndarray, points: np.ndarray, spacing: float) -> np.ndarray:
    seen = np.empty((len(eyes), len(points)), np.bool_)
    # The faces lie one below the other, so far apart that no disc reaches the next.
    most_reach, half = 3.0, CUBE_SIDE / 2
    pitch = CUBE_SIDE + 4
    depth, ids = np.empty((6 * pitch, CUBE_SIDE), np.float32), np.empty((6 * pitch, CUBE_SIDE), np.int32)
    pixels, distances = np.empty(len(points), np.uint32), np.empty(len(points), np.float32)
    for eye in range(len(eyes)):
        depth[:] = np.inf
        for point in range(len(points)):
            x, y, z = points[point, 0] - eyes[eye, 0], points[point, 1] - eyes[eye, 1], points[point, 2] - eyes[eye, 2]
            distance, face = np.sqrt(x * x + y * y + z * z), 0
            if abs(x) > max(abs(y), abs(z)):
                x, z, face = z, x, 2
            elif abs(y) > abs(z):
                y, z, face = z, y, 4
            zoom = 0.999 * half / (abs(z) + 1e-6)
            column, row = half + x * zoom, half + y * zoom + (face + (z < 0)) * pitch
            pixels[point], distances[point] = int(row) * CUBE_SIDE + int(column), distance
            reach = min(max(0.7 * spacing * zoom, LEAST_REACH), most_reach)
            _disc(column - 0.5, row - 0.5, distance, reach, point, depth, ids)
        nearest = depth.ravel()
        for point in range(len(points)):
            seen[eye, point] = distances[point] * (1 - DEPTH_SHARE) - 2.5 * spacing < nearest[pixels[point]]
    return seen


@inline
def _cross(a: tuple[float, float, float], b: tuple[float, float, float]) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def _extent(start: tuple[float, float, float], end: tuple[float, float, float]) -> tuple[float, float, float, float]:
    """Left, top, right and bottom of the part of an edge that lies ahead of the camera."""
    if max(start[2], end[2]) <= NEAR:
        return np.inf, np.inf, -np.inf, -np.inf
    if start[2] < end[2]:
        start, end = end, start
    share = 1.0 if end[2] >= NEAR else (start[2] - NEAR) / (start[2] - end[2])
    z = start[2] + share * (end[2] - start[2])
    column, row = (start[0] + share * (end[0] - start[0])) / z, (start[1] + share * (end[1] - start[1])) / z
    first_column, first_row = start[0] / start[2], start[1] / start[2]
    return min(column, first_column), min(row, first_row), max(column, first_column), max(row, first_row)


@kernel
def _triangles(
    vertices: np.ndarray,
    faces: np.ndarray,
    matrix: np.ndarray,
    heights: np.ndarray,
    origin: np.ndarray,
    cell: float,
    depth: np.ndarray,
    ids: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Edges are tested before the division by depth, so a triangle that passes the camera needs no clipping."""
    height, width = depth.shape
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        a, b, c = (
            _transformed(matrix, vertices, i),
            _transformed(matrix, vertices, j),
            _transformed(matrix, vertices, k),
        )
        if max(a[0] + a[2], b[0] + b[2], c[0] + c[2]) < 0 or max(a[1] + a[2], b[1] + b[2], c[1] + c[2]) < 0:
            continue
        if min(a[0] - width * a[2], b[0] - width * b[2], c[0] - width * c[2]) > 0:
            continue
        ab, bc, ca = _extent(a, b), _extent(b, c), _extent(c, a)
        left, right = _span(min(ab[0], bc[0], ca[0]), max(ab[2], bc[2], ca[2]), width)
        top, bottom = _span(min(ab[1], bc[1], ca[1]), max(ab[3], bc[3], ca[3]), height)
        facing_a, facing_b, facing_c = _cross(b, c), _cross(c, a), _cross(a, b)
        volume = a[0] * facing_a[0] + a[1] * facing_a[1] + a[2] * facing_a[2]
        if volume == 0:
            continue
        for y in range(top, bottom):
            for x in range(left, right):
                u = (facing_a[0] * x + facing_a[1] * y + facing_a[2]) / volume
                v = (facing_b[0] * x + facing_b[1] * y + facing_b[2]) / volume
                w = (facing_c[0] * x + facing_c[1] * y + facing_c[2]) / volume
                if min(u, v, w) < -1e-9:
                    continue
                z = 1 / (u + v + w)
                if not NEAR < z < depth[y, x]:
                    continue
                u, v, w = u * z, v * z, w * z
                if heights.size:
                    east = (u * vertices[i, 0] + v * vertices[j, 0] + w * vertices[k, 0] - origin[0]) / cell
                    north = (u * vertices[i, 1] + v * vertices[j, 1] + w * vertices[k, 1] - origin[1]) / cell
                    limit = heights[
                        int(min(max(east, 0), heights.shape[0] - 1)), int(min(max(north, 0), heights.shape[1] - 1))
                    ]
                    if u * vertices[i, 2] + v * vertices[j, 2] + w * vertices[k, 2] >= limit:
                        continue
                depth[y, x], ids[y, x] = z, face
                weights[y, x, 0], weights[y, x, 1], weights[y, x, 2] = u, v, w
