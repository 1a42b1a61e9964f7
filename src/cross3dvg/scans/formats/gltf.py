"""GLB and glTF, through trimesh, after checking what it would take on trust."""

import io
import json
import struct
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import numpy as np
from jaxtyping import Float
from trimesh.exchange.gltf import load_glb, load_gltf
from trimesh.scene.transforms import SceneGraph

from cross3dvg.scans.colors import MID_GREY, to_colors
from cross3dvg.scans.limits import MAX_FACES, MAX_POINTS, check_count, check_promise
from cross3dvg.scans.materials import Material, Texture
from cross3dvg.scans.storage import Location, folder_of, read_bytes, referenced
from cross3dvg.scans.surface import Surface

UNREADABLE_EXTENSIONS = {
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_mesh_quantization",
    "EXT_mesh_gpu_instancing",
}
COMPONENTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
MAX_NUMBERS_PER_BYTE = 200
"""Several times what Draco achieves."""

Primitive = dict[str, Any]
"""As trimesh decodes it: vertices, and maybe faces, vertex_colors and visual."""


class _Neighbours(dict[str, bytes]):
    """Gives trimesh the files in the scan's own folder, and no others."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder

    def __missing__(self, uri: str) -> bytes:
        file = referenced(self.folder, unquote(uri))
        if file is None:
            raise ValueError(f"needs {uri[:200]!r}, which is not in its folder; a .glb holds everything in one file")
        self[uri] = read_bytes(file)
        return self[uri]


def read(file: Location) -> Surface:
    data, neighbours = read_bytes(file), _Neighbours(folder_of(file))
    is_binary = data.startswith(b"glTF")
    if not is_binary and file.name.lower().endswith(".glb"):
        raise ValueError("not a GLB file: it does not begin with 'glTF'")
    header = _glb_header(data) if is_binary else json.loads(data)
    _check_header(header, len(data), neighbours)
    loaded = (load_glb if is_binary else load_gltf)(io.BytesIO(data), resolver=neighbours)
    placed = _place(loaded)
    if not placed:
        raise ValueError("holds no mesh or points")
    check_count(sum(len(primitive["vertices"]) for primitive, _ in placed), MAX_POINTS, "vertices")
    check_count(sum(len(primitive.get("faces", ())) for primitive, _ in placed), MAX_FACES, "faces")
    if any(len(primitive["vertices"]) > 1 and not primitive["vertices"].any() for primitive, _ in placed):
        raise ValueError("damaged: a mesh in it cannot be decoded")

    textures: dict[int, Texture | None] = {}
    surface = _join([_to_surface(primitive, matrix, textures) for primitive, matrix in placed])
    is_textured = any(
        "baseColorTexture" in entry.get("pbrMetallicRoughness", ()) for entry in header.get("materials", ())
    )
    if is_textured and (not textures or any(image is None for image in textures.values())):
        surface.notes.append(
            "a texture is missing from the scan's folder or cannot be read, so its colours are missing"
        )
    return replace(surface, usual_up="+y", usual_unit="m")


def _glb_header(data: bytes) -> dict[str, Any]:
    check_promise(20, len(data), "bytes")
    version, length, json_length = struct.unpack_from("<3I", data, 4)
    if version != 2:
        raise ValueError(f"is glTF version {version}; only version 2 can be read")
    check_promise(max(length, 20 + json_length), len(data), "bytes")
    return json.loads(data[20 : 20 + json_length])


def _check_header(header: dict[str, Any], size: int, neighbours: _Neighbours) -> None:
    if unreadable := UNREADABLE_EXTENSIONS.intersection(header.get("extensionsRequired", ())):
        raise ValueError(f"needs the extension {min(unreadable)}: export it uncompressed, or with Draco")
    for buffer in header.get("buffers", ()):
        if not buffer.get("uri", "data:").startswith("data:"):
            held = len(neighbours[buffer["uri"]])
            check_promise(buffer["byteLength"], held, f"bytes in {buffer['uri']!r}")
            size += held
    # trimesh copies every view and accessor, and fills those without data with zeros.
    numbers = sum(abs(entry["count"]) * COMPONENTS.get(entry["type"], 16) for entry in header.get("accessors", ()))
    viewed = sum(abs(view["byteLength"]) for view in header.get("bufferViews", ()))
    if numbers > MAX_NUMBERS_PER_BYTE * size or viewed > 4 * size:
        raise ValueError(f"the header promises far more data than its {size:,} bytes can hold")


def _place(loaded: dict[str, Any]) -> list[tuple[Primitive, Float[np.ndarray, "4 4"]]]:
    """Each use of a mesh or cloud, with its transform to the world."""
    graph, primitives = SceneGraph(base_frame=loaded["base_frame"]), loaded["geometry"]
    for edge in loaded["graph"]:
        graph.update(**edge)
    uses = [graph[node] for node in graph.nodes_geometry] or [(np.eye(4), name) for name in primitives]
    return [(primitives[name], matrix) for matrix, name in uses if "entities" not in primitives[name]]


def _to_surface(primitive: Primitive, matrix: Float[np.ndarray, "4 4"], textures: dict[int, Texture | None]) -> Surface:
    surface = Surface(primitive["vertices"] @ matrix[:3, :3].T + matrix[:3, 3])
    visual = primitive.get("visual")
    colors = primitive.get("vertex_colors") if visual is None else visual.vertex_attributes.get("color")
    if colors is not None:
        surface.colors = to_colors(colors[:, :3])
    if "faces" not in primitive:
        return surface
    surface.faces = faces = np.asarray(primitive["faces"], np.intp)
    if faces.max(initial=-1) >= len(surface.points):
        raise ValueError("damaged: a face uses a vertex that its mesh lacks")
    if visual is None:
        return surface
    everywhere, material = np.arange(len(faces)), visual.material
    if material.baseColorTexture is not None and visual.uv is not None:
        if (image := _decode(material.baseColorTexture, textures)) is not None:
            surface.materials.append(Material(everywhere, image, np.asarray(visual.uv)[faces]))
    elif colors is None and material.baseColorFactor is not None:
        surface.materials.append(Material(everywhere, color=tuple(material.baseColorFactor[:3].tolist())))
    return surface


def _decode(image: Any, textures: dict[int, Texture | None]) -> Texture | None:
    if id(image) not in textures:
        try:
            textures[id(image)] = Texture(image.fp.getvalue())
        except (OSError, ValueError, SyntaxError):
            textures[id(image)] = None
    return textures[id(image)]


def _join(parts: list[Surface]) -> Surface:
    if len(parts) == 1:
        return parts[0]
    joined = Surface(np.concatenate([part.points for part in parts]))
    if any(part.colors is not None for part in parts):
        joined.colors = np.full(joined.points.shape, MID_GREY, np.uint8)
    faces, first_point, first_face = [], 0, 0
    for part in parts:
        if joined.colors is not None and part.colors is not None:
            joined.colors[first_point : first_point + len(part.points)] = part.colors
        if part.faces is not None:
            faces.append(part.faces + first_point)
            joined.materials += [replace(material, faces=material.faces + first_face) for material in part.materials]
            first_face += len(part.faces)
        first_point += len(part.points)
    joined.faces = np.concatenate(faces) if faces else None
    return joined
