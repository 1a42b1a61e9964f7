"""Pictures of a scan: a textured mesh, a coloured mesh or points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Int, UInt8

from cross3dvg.geometry.kernels import inline, kernel
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.rasteriser import (
    Depth,
    HeightLimits,
    Ids,
    blend_points,
    rasterise_points,
    rasterise_triangles,
)
from cross3dvg.rendering.stand_ins import height_tints
from cross3dvg.rendering.surfels import point_spacing
from cross3dvg.scans.images import Pixels
from cross3dvg.scans.materials import Texture
from cross3dvg.scans.scan import Scan

BACKGROUND = (128, 128, 128)
TEXTURE_SIDE = 2048
REPEAT, CLAMP, MIRROR = range(3)
WRAPS = {"repeat": REPEAT, "clamp": CLAMP, "mirror": MIRROR}
DISC_RADIUS = 1.1
"""In distances between neighbouring points: wide enough to close a surface that was sampled at random."""


@dataclass(frozen=True, eq=False)
class Rendering:
    color: Pixels
    depth: Depth
    ids: Ids
    """Rows of the scan's faces where it is drawn as a mesh, and otherwise of its points."""


class Drawable:
    """A scan in metres, made ready for many cameras. Without colours, it is tinted by height."""

    def __init__(self, scan: Scan, texture_side: int = TEXTURE_SIDE) -> None:
        """Larger textures are read at a fraction of their size, but not below `texture_side`."""
        self.points = np.ascontiguousarray(scan.points, np.float32)
        self.colors = height_tints(scan.points) if scan.colors is None else scan.colors
        self.faces = np.ascontiguousarray(scan.faces, np.int32) if is_mesh(scan) else None
        self._materials, self._texture_side = scan.materials, texture_side
        self._images: dict[Texture, Pixels] = {}

    @cached_property
    def spacing(self) -> float:
        return point_spacing(self.points)

    def draw(
        self, camera: Camera, rows: Int[np.ndarray, " drawn"] | None = None, limits: HeightLimits | None = None
    ) -> Rendering:
        """`rows` are the faces, or points, to draw; all by default."""
        if self.faces is None:
            color, depth, ids = self._draw_points(camera, rows, limits)
        else:
            faces = self.faces if rows is None else self.faces[rows]
            depth, ids, weights = rasterise_triangles(camera, self.points, faces, limits)
            ids = _renumbered(ids, rows)
            color = self._paint(self.faces, ids.ravel(), weights.reshape(-1, 3)).reshape(weights.shape)
        color[ids < 0] = BACKGROUND
        return Rendering(color, depth, ids)

    def _draw_points(
        self, camera: Camera, rows: np.ndarray | None, limits: HeightLimits | None
    ) -> tuple[Pixels, Depth, Ids]:
        if limits is not None:
            rows = np.flatnonzero(limits.keeps(self.points)) if rows is None else rows[limits.keeps(self.points[rows])]
        points, colors = (self.points, self.colors) if rows is None else (self.points[rows], self.colors[rows])
        front, ids = rasterise_points(camera, points, DISC_RADIUS * self.spacing)
        color, depth = blend_points(camera, points, colors, DISC_RADIUS * self.spacing, front)
        return color.round().astype(np.uint8), depth, _renumbered(ids, rows)

    def _paint(self, faces: np.ndarray, ids: np.ndarray, weights: np.ndarray) -> UInt8[np.ndarray, "pixels 3"]:
        colors = np.empty((len(ids), 3), np.uint8)
        pixels = np.flatnonzero(ids >= 0)
        material_of_face, place_of_face = self._face_materials
        numbers = material_of_face[ids[pixels]]
        for number in np.flatnonzero(np.bincount(numbers + 1)) - 1:
            covered = pixels[numbers == number]
            if number < 0:
                colors[covered] = _blend_corners(self.colors, faces, ids[covered], weights[covered])
            elif (material := self._materials[number]).texture is None or material.corner_uvs is None:
                colors[covered] = material.color
            else:
                places, image = place_of_face[ids[covered]], self._image(material.texture)
                wraps = WRAPS[material.wraps[0]], WRAPS[material.wraps[1]]
                colors[covered] = material.tinted(_sample(image, wraps, material.corner_uvs, places, weights[covered]))
        return colors

    @cached_property
    def _face_materials(self) -> tuple[np.ndarray, np.ndarray]:
        """Each face's material, or -1, and its place among that material's faces."""
        numbers, places = np.full((2, 0 if self.faces is None else len(self.faces)), -1, np.int32)
        for number, material in enumerate(self._materials):
            numbers[material.faces], places[material.faces] = number, np.arange(len(material.faces))
        return numbers, places

    def _image(self, texture: Texture) -> Pixels:
        if texture not in self._images:
            self._images[texture] = texture.reduced(self._texture_side)
        return self._images[texture]


def is_mesh(scan: Scan) -> bool:
    """Whether its triangles stand for the scan. A file may also hold a cloud with a few triangles beside it."""
    if scan.faces is None or not len(scan.faces):
        return False
    return bool(scan.sampled or 2 * scan.faces.size >= len(scan.points))


def _renumbered(ids: Ids, rows: np.ndarray | None) -> Ids:
    if rows is not None:
        ids[ids >= 0] = rows[ids[ids >= 0]]
    return ids


@kernel
def _blend_corners(colors: np.ndarray, faces: np.ndarray, ids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    blended = np.empty((len(ids), 3), np.uint8)
    for pixel in range(len(ids)):
        for channel in range(3):
            total = 0.5
            for corner in range(3):
                total += weights[pixel, corner] * colors[faces[ids[pixel], corner], channel]
            blended[pixel, channel] = total
    return blended


@inline
def _wrapped(pixel: int, side: int, wrap: int) -> int:
    if wrap == MIRROR:
        return min(pixel % (2 * side), (-1 - pixel) % (2 * side))
    return pixel % side if wrap == REPEAT else min(max(pixel, 0), side - 1)


@kernel
def _sample(
    image: np.ndarray, wraps: tuple[int, int], corner_uvs: np.ndarray, places: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Between the four nearest pixels."""
    height, width = image.shape[:2]
    colors = np.empty((len(places), 3), np.uint8)
    for pixel in range(len(places)):
        u = v = 0.0
        for corner in range(3):
            u += weights[pixel, corner] * corner_uvs[places[pixel], corner, 0]
            v += weights[pixel, corner] * corner_uvs[places[pixel], corner, 1]
        if not abs(u) + abs(v) < 1e6:
            u = v = 0.0
        column, row = u * width - 0.5, (1 - v) * height - 0.5
        across, down = column - np.floor(column), row - np.floor(row)
        x, y = int(np.floor(column)), int(np.floor(row))
        left, right = _wrapped(x, width, wraps[0]), _wrapped(x + 1, width, wraps[0])
        top, bottom = _wrapped(y, height, wraps[1]), _wrapped(y + 1, height, wraps[1])
        for channel in range(3):
            upper = (1 - across) * image[top, left, channel] + across * image[top, right, channel]
            lower = (1 - across) * image[bottom, left, channel] + across * image[bottom, right, channel]
            colors[pixel, channel] = (1 - down) * upper + down * lower + 0.5
    return colors
