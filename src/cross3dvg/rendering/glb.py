"""Writing a scan as GLB: in metres with y up, with its textures, and with frames round any boxes.

trimesh's writer would compress each JPEG again, and round linear colours to eight bits, which bands dark rooms.
"""

import io
import json
import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw

from cross3dvg.geometry.boxes import BOX_EDGES, CORNER_SIGNS, Points
from cross3dvg.rendering.drawing import is_mesh
from cross3dvg.rendering.stand_ins import BOX_FACES, height_tints
from cross3dvg.scans.colors import srgb_to_linear
from cross3dvg.scans.materials import Material, Texture, Wrap
from cross3dvg.scans.scan import Scan

Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
COMPONENT_TYPES = {"uint32": 5125, "float32": 5126}
WRAP_MODES = {"repeat": 10497, "clamp": 33071, "mirror": 33648}
POINTS, TRIANGLES = 0, 4
WHITE = (255, 255, 255)
STORED_AS_THEY_ARE = ("image/jpeg", "image/png")
BLEED_PIXELS = 9


@dataclass(frozen=True, eq=False)
class Outline:
    """A box drawn in rods, since viewers draw lines one pixel wide."""

    name: str
    corners: Float[np.ndarray, "8 3"]
    color: tuple[int, int, int]
    radius: float


def encode_glb(scan: Scan, outlines: Sequence[Outline] = (), name: str = "scan", is_part: bool = False) -> bytes:
    """All is in the room frame; the file has the middle of the scan's base at its origin.

    If the scan `is_part` of a larger one, its textures are blanked where they show the rest.
    """
    origin = np.array([*(scan.points.min(0) + scan.points.max(0))[:2] / 2, scan.points[:, 2].min()])
    file = _File(origin)
    colors = height_tints(scan.points) if scan.colors is None else scan.colors
    if scan.faces is None or not is_mesh(scan):
        file.add_mesh(name, [file.primitive(scan.points, file.material(WHITE), colors=colors)])
    else:
        primitives, bare = [], np.ones(len(scan.faces), bool)
        for material in scan.materials:
            bare[material.faces] = False
            if material.texture and material.texture not in file.images:
                sharing = [other for other in scan.materials if other.texture is material.texture]
                file.add_image(material.texture, *_stored(material.texture, sharing if is_part else ()))
            if len(material.faces):
                primitives.append(_painted(file, scan.points, scan.faces[material.faces], material))
        if bare.any():
            used, faces = np.unique(scan.faces[bare], return_inverse=True)
            primitives.append(file.primitive(scan.points[used], file.material(WHITE), faces, colors[used]))
        file.add_mesh(name, primitives)
    for outline in outlines:
        vertices, faces = _rods(outline)
        file.add_mesh(outline.name, [file.primitive(vertices, file.material(outline.color), faces)])
    return file.encoded()


def _painted(file: "_File", points: Points, faces: np.ndarray, material: Material) -> dict[str, Any]:
    """A vertex is split where its corners lie at different places in the texture."""
    number = file.material(material.color, material.texture, material.wraps)
    if material.corner_uvs is None:
        used, corners = np.unique(faces, return_inverse=True)
        return file.primitive(points[used], number, corners)
    uvs = np.nan_to_num(material.corner_uvs.reshape(-1, 2) * [1, -1] + [0, 1]).astype(np.float32)
    keys = np.column_stack([faces.ravel().astype(np.int32), uvs.view(np.int32)]).view("V12").ravel()
    _, firsts, corners = np.unique(keys, return_index=True, return_inverse=True)
    return file.primitive(points[faces.ravel()[firsts]], number, corners, uvs=uvs[firsts])


def _stored(texture: Texture, only: Sequence[Material]) -> tuple[bytes, str]:
    """The image and its media type. An atlas is blanked outside the triangles of `only`; a tiled image is not."""
    uvs = np.concatenate([np.zeros((0, 3, 2)), *(part.corner_uvs for part in only if part.corner_uvs is not None)])
    is_blanked = len(uvs) > 0 and bool((np.abs(uvs - 0.5) < 0.501).all())
    if not is_blanked and texture.media_type in STORED_AS_THEY_ARE:
        return texture.data, texture.media_type
    image = Image.fromarray(texture.reduced(min(texture.size)))
    if is_blanked:
        draw = ImageDraw.Draw(mask := Image.new("1", image.size))
        for corners in ((uvs * [1, -1] + [0, 1]) * image.size).reshape(-1, 6).tolist():
            draw.polygon(corners, 1)
            draw.line(corners + corners[:2], 1, BLEED_PIXELS)
        image = Image.composite(image, Image.new("RGB", image.size, "grey"), mask)
    image.save(stream := io.BytesIO(), "JPEG", quality=95)
    return stream.getvalue(), "image/jpeg"


def _rods(outline: Outline) -> tuple[Points, np.ndarray]:
    rods = []
    for start, end in outline.corners[BOX_EDGES,]:
        axes = np.linalg.svd((end - start)[None])[2]
        half_sizes = outline.radius + np.array([np.linalg.norm(end - start) / 2, 0, 0])
        rods.append((start + end) / 2 + (CORNER_SIGNS * half_sizes) @ axes)
    return np.vstack(rods), BOX_FACES + 8 * np.arange(len(rods))[:, None, None]


class _File:
    def __init__(self, origin: np.ndarray) -> None:
        self.images: dict[Texture, int] = {}
        self._origin, self._buffer = origin, bytearray()
        self._lists: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)

    def add_mesh(self, name: str, primitives: list[dict[str, Any]]) -> None:
        self._add("nodes", name=name, mesh=self._add("meshes", name=name, primitives=primitives))

    def add_image(self, texture: Texture, data: bytes, media_type: str) -> None:
        self.images[texture] = self._add("images", bufferView=self._view(data), mimeType=media_type)

    def material(self, color: tuple[int, int, int], texture: Texture | None = None, wraps: Sequence[Wrap] = ()) -> int:
        """Matte: without a material, viewers show dark metal."""
        factor = [*srgb_to_linear(np.array(color, np.uint8)).tolist(), 1.0]
        surface: dict[str, Any] = {"baseColorFactor": factor, "metallicFactor": 0.0, "roughnessFactor": 1.0}
        if texture:
            sampler = self._add("samplers", wrapS=WRAP_MODES[wraps[0]], wrapT=WRAP_MODES[wraps[1]])
            surface["baseColorTexture"] = {"index": self._add("textures", source=self.images[texture], sampler=sampler)}
        return self._add("materials", pbrMetallicRoughness=surface, doubleSided=True)

    def primitive(
        self,
        points: Points,
        material: int,
        faces: np.ndarray | None = None,
        colors: np.ndarray | None = None,
        uvs: np.ndarray | None = None,
    ) -> dict[str, Any]:
        places = ((points - self._origin) @ Z_UP_TO_Y_UP.T).astype(np.float32)
        attributes = {"POSITION": self._accessor(places, min=places.min(0).tolist(), max=places.max(0).tolist())}
        if colors is not None:
            attributes["COLOR_0"] = self._accessor(srgb_to_linear(colors).astype(np.float32))
        if uvs is not None:
            attributes["TEXCOORD_0"] = self._accessor(uvs)
        primitive = {"attributes": attributes, "material": material, "mode": POINTS if faces is None else TRIANGLES}
        return primitive if faces is None else primitive | {"indices": self._accessor(faces.ravel().astype(np.uint32))}

    def encoded(self) -> bytes:
        scenes = [{"nodes": list(range(len(self._lists["nodes"])))}]
        tree = {"asset": {"version": "2.0", "generator": "cross3dvg"}, "scene": 0, "scenes": scenes, **self._lists}
        text = json.dumps(tree | {"buffers": [{"byteLength": len(self._buffer)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self._buffer), b"BIN\0")
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(self._buffer)) + chunks + self._buffer

    def _accessor(self, values: np.ndarray, **bounds: list[float]) -> int:
        kind = "SCALAR" if values.ndim == 1 else f"VEC{values.shape[1]}"
        view, component = self._view(values.tobytes()), COMPONENT_TYPES[values.dtype.name]
        return self._add("accessors", bufferView=view, componentType=component, count=len(values), type=kind, **bounds)

    def _view(self, data: bytes) -> int:
        view = self._add("bufferViews", buffer=0, byteOffset=len(self._buffer), byteLength=len(data))
        self._buffer += data + bytes(-len(data) % 4)
        return view

    def _add(self, kind: str, **item: Any) -> int:
        self._lists[kind].append(item)
        return len(self._lists[kind]) - 1
