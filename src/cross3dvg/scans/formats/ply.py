"""PLY points, meshes and Gaussian splats. Read with NumPy alone: it is the commonest input, and must open at once."""

import numpy as np

from cross3dvg.scans.colors import follow_labels
from cross3dvg.scans.formats.columns import Columns, from_named, named_colors, stack
from cross3dvg.scans.formats.ply_elements import Element, read_elements
from cross3dvg.scans.formats.splats import read_splats
from cross3dvg.scans.materials import Material, load_texture
from cross3dvg.scans.storage import Location, folder_of, open_with_header, size_of
from cross3dvg.scans.surface import Surface, triangulate

UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))


def read(file: Location) -> Surface:
    with open_with_header(file) as stream:
        elements, comments = read_elements(stream, size_of(file))
    if "vertex" not in elements:
        raise ValueError("holds no points")
    vertex = elements["vertex"]
    columns = {name: values for name, values in vertex.values.items() if name not in vertex.lengths}
    if "packed_position" in columns:
        raise ValueError("holds compressed Gaussian splats: export them as a plain PLY")
    surface = from_named(columns)
    if "objectid" in columns:
        surface.object_ids = columns["objectid"].astype(np.int32)
    if "face" in elements:
        textures = [text.split(None, 1)[-1] for text in comments if text.lower().startswith("texturefile ")]
        _add_faces(surface, elements["face"], columns, folder_of(file), textures)
    read_splats(surface, columns)
    if _shows_labels(surface, columns):
        surface.colors = None
        surface.notes.append("ignored the colours: they show the file's labels, not the room")
    return surface


def _shows_labels(surface: Surface, columns: Columns) -> bool:
    """3RScan's annotated meshes have `globalId`; ScanNet's have `label`."""
    if surface.colors is None:
        return False
    return "globalid" in columns or ("label" in columns and follow_labels(surface.colors, columns["label"]))


def _add_faces(surface: Surface, face: Element, vertex_columns: Columns, folder: Location, textures: list[str]) -> None:
    lists = sorted(face.lengths, key=lambda name: not name.startswith("vertex_ind"))
    name = next((name for name in lists if name != "texcoord"), None)
    if name is None:
        return
    indices, sides = face.values[name], face.lengths[name]
    if len(face.properties) == 1 and not textures and (sides == 3).all():
        surface.faces = stack(list(indices.reshape(-1, 3).T), np.intp)
        return
    corners, polygons = triangulate(sides.astype(np.intp))
    surface.faces = indices.astype(np.intp).ravel()[corners]
    if (colors := named_colors(face.values)) is not None:
        surface.face_colors = colors[polygons]

    if "texcoord" in face.lengths and np.array_equal(face.lengths["texcoord"], 2 * sides):
        corner_uvs = face.values["texcoord"].reshape(-1, 2)[corners]
    elif names := next((pair for pair in UV_NAMES if set(pair) <= set(vertex_columns)), None):
        corner_uvs = stack([vertex_columns[name] for name in names]).take(surface.faces, axis=0, mode="clip")
    else:
        return
    numbers = face.values.get("texnumber", np.zeros(face.count))[polygons]
    for number, reference in enumerate(textures):
        covered = np.flatnonzero(numbers == number)
        if len(covered) and (image := load_texture(folder, reference, surface.notes)) is not None:
            surface.materials.append(Material(covered, image, corner_uvs[covered]))
