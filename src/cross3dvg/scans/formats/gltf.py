"""GLB and glTF: every mesh and cloud of the scene, where its nodes put it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.scans.colors import color_triple
from cross3dvg.scans.formats.gltf_data import Document, Entry, extension
from cross3dvg.scans.formats.gltf_materials import Finishes
from cross3dvg.scans.limits import MAX_FACES, MAX_POINTS, check_count
from cross3dvg.scans.materials import Material
from cross3dvg.scans.placing import Placement, placement_from, transformed
from cross3dvg.scans.storage import Location
from cross3dvg.scans.surface import Faces, Surface, join

POINTS, TRIANGLES, STRIP, FAN = 0, 4, 5, 6
DRACO = "KHR_draco_mesh_compression"


def read(file: Location) -> Surface:
    document = Document(file)
    header, finishes = document.header, Finishes(document)
    uses: dict[int, list[Placement]] = defaultdict(list)
    for mesh, placement in _uses(document):
        uses[mesh].append(placement)
    groups = {mesh: _by_vertices(header["meshes"][mesh]) for mesh in sorted(uses)}
    _check_counts(header, [(group, len(uses[mesh])) for mesh in groups for group in groups[mesh]])
    parts = []
    for mesh in groups:
        for part in (_read_group(document, finishes, group) for group in groups[mesh]):
            parts += [replace(part, points=transformed(part.points, placement)) for placement in uses[mesh]]
    if not parts:
        raise ValueError("holds no mesh or points")
    return replace(join(parts), usual_up="+y", usual_unit="m", notes=finishes.notes)


def _uses(document: Document) -> Iterator[tuple[int, Placement]]:
    """Each use of a mesh in the scene that viewers show."""
    header = document.header
    nodes = header.get("nodes", [])
    if not nodes:
        yield from ((mesh, np.eye(4)) for mesh in range(len(header.get("meshes", ()))))
        return
    children = {child for node in nodes for child in node.get("children", ())}
    roots = header["scenes"][header.get("scene", 0)].get("nodes") if header.get("scenes") else None
    waiting = [(root, np.eye(4)) for root in roots or sorted(set(range(len(nodes))) - children)]
    seen: set[int] = set()
    for index, above in waiting:
        if index in seen:
            continue
        seen.add(index)
        node = nodes[index]
        placement = above @ _placement(node)
        waiting += [(child, placement) for child in node.get("children", ())]
        if "mesh" in node:
            yield from ((node["mesh"], placement @ own) for own in _instances(document, node))


def _placement(node: Entry) -> Placement:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    placement = placement_from(node.get("rotation", (0, 0, 0, 1)), node.get("translation", (0, 0, 0)))
    return placement * [*node.get("scale", (1, 1, 1)), 1]


def _instances(document: Document, node: Entry) -> list[Placement]:
    attributes = extension(node, "EXT_mesh_gpu_instancing").get("attributes", {})
    columns = {name.lower(): document.numbers(index) for name, index in attributes.items()}
    rows = zip(*columns.values(), strict=True)
    return [_placement(dict(zip(columns, row, strict=True))) for row in rows] or [np.eye(4)]


def _by_vertices(mesh: Entry) -> list[list[Entry]]:
    """Its triangles and points, grouped by the vertices that they share."""
    groups = defaultdict(list)
    for primitive in mesh["primitives"]:
        attributes = primitive["attributes"]
        if "POSITION" in attributes and primitive.get("mode", TRIANGLES) in (POINTS, TRIANGLES, STRIP, FAN):
            tint = (attributes["COLOR_0"], primitive.get("material")) if "COLOR_0" in attributes else None
            groups[attributes["POSITION"], tint, extension(primitive, DRACO).get("bufferView")].append(primitive)
    return list(groups.values())


def _check_counts(header: Entry, groups: list[tuple[list[Entry], int]]) -> None:
    vertices = corners = 0
    for group, uses in groups:
        positions = group[0]["attributes"]["POSITION"]
        vertices += uses * header["accessors"][positions]["count"]
        corners += uses * sum(header["accessors"][entry.get("indices", positions)]["count"] for entry in group)
    check_count(vertices, MAX_POINTS, "vertices")
    check_count(corners // 3, MAX_FACES, "faces")


class _Primitive:
    """A primitive's arrays, from accessors or from Draco."""

    def __init__(self, document: Document, entry: Entry) -> None:
        self.document, self.entry = document, entry
        self._unpacked: dict[str, np.ndarray] = {}
        if packed := extension(entry, DRACO):
            import DracoPy

            decoded = DracoPy.decode(bytes(document.view(packed["bufferView"])))
            by_id = {attribute["unique_id"]: attribute["data"] for attribute in decoded.attributes}
            self._unpacked = {name: by_id[number] for name, number in packed["attributes"].items()}
            if hasattr(decoded, "faces"):
                self._unpacked["indices"] = decoded.faces

    def attribute(self, name: str) -> Float[np.ndarray, "vertices columns"] | None:
        if (index := self.entry["attributes"].get(name)) is None:
            return None
        values = self.document.numbers(index, self._unpacked.get(name))
        return values if values.dtype.kind == "f" else values.astype(np.float32)

    def faces(self, vertices: int) -> Faces:
        mode = self.entry.get("mode", TRIANGLES)
        if mode == POINTS:
            return np.empty((0, 3), np.intp)
        if "indices" in self._unpacked:
            corners, mode = self._unpacked["indices"], TRIANGLES
        else:
            corners = self.document.accessor(self.entry["indices"]) if "indices" in self.entry else np.arange(vertices)
        if corners.max(initial=0) >= vertices:
            raise ValueError("damaged: a face uses a vertex that its mesh lacks")
        return _triangles(corners.astype(np.intp).ravel(), mode)


def _triangles(corners: Int[np.ndarray, " corners"], mode: int) -> Faces:
    if mode == TRIANGLES:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    steps = np.arange(len(corners) - 2)
    odd = steps % 2  # Every other triangle of a strip is wound the other way.
    places = (0 * steps, steps + 1, steps + 2) if mode == FAN else (steps, steps + 1 + odd, steps + 2 - odd)
    return corners[np.column_stack(places)]


def _read_group(document: Document, finishes: Finishes, group: list[Entry]) -> Surface:
    primitives = [_Primitive(document, entry) for entry in group]
    points, shades = primitives[0].attribute("POSITION"), primitives[0].attribute("COLOR_0")
    assert points is not None
    if points.shape[1] != 3 or (shades is not None and (len(shades) != len(points) or shades.shape[1] < 3)):
        raise ValueError("damaged: a mesh's positions or colours have the wrong shape")
    if len(points) > 1 and not points[:100].any() and not points.any():
        raise ValueError("damaged: a mesh in it cannot be decoded")
    surface, runs, first_face = Surface(points), [], 0
    # Exporters write white where they have no colours.
    shades = None if shades is None or (shades[0].min() == 1 and shades[:, :3].min() == 1) else shades[:, :3]
    for primitive in primitives:
        finish, faces = finishes.of(primitive.entry), primitive.faces(len(points))
        uvs = primitive.attribute(finish.uv_set) if finish.texture and len(faces) else None
        covered, factor = np.arange(first_face, first_face + len(faces)), finish.factor
        color = (255, 255, 255) if factor is None else color_triple(finishes.to_srgb(factor[None]))
        if uvs is not None:
            corner_uvs = finish.placed(uvs).take(faces, axis=0)
            surface.materials.append(
                Material(covered, finish.texture, corner_uvs, color, finish.wraps, shades is not None)
            )
        elif factor is not None and shades is None and len(faces):
            surface.materials.append(Material(covered, color=color))
        if shades is not None and surface.colors is None:
            surface.colors = finishes.to_srgb(shades if factor is None or uvs is not None else shades * factor)
        runs.append(faces)
        first_face += len(faces)
    if first_face:
        surface.faces = runs[0] if len(runs) == 1 else np.concatenate(runs)
    return surface
