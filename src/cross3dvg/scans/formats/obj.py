"""Wavefront OBJ with its materials. Vertices keep their count and order, on which datasets' labels rely."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.scans.colors import color_triple, to_colors
from cross3dvg.scans.limits import MAX_FACES, MAX_POINTS, check_count
from cross3dvg.scans.materials import Material, load_texture
from cross3dvg.scans.storage import Location, folder_of, open_binary, read_text, referenced
from cross3dvg.scans.surface import Faces, Surface, triangulate

BLOCK_CHARACTERS = 2**20
# Options such as "-s 1 1 1" or "-clamp on" may stand before a texture's name, which may hold spaces.
TEXTURE_OPTIONS = re.compile(r"^(?:-[a-z]+(?:\s+(?:[-+.\d]+|on|off)(?=\s))+\s+)*")

Polygons = tuple[Int[np.ndarray, " polygons"], Int[np.ndarray, "corners 2"]]
"""The number of sides of each; and each corner's vertex and texture coordinate, counted from 1, with 0 for none."""


@dataclass
class ObjContents:
    """What the blocks read so far hold."""

    vertices: list[Float[np.ndarray, "vertices columns"]] = field(default_factory=list)
    uvs: list[Float[np.ndarray, "uvs 2"]] = field(default_factory=list)
    faces: list[Faces] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    material: str | None = None
    painted: dict[str, list[tuple[Int[np.ndarray, " faces"], Faces]]] = field(default_factory=lambda: defaultdict(list))
    """By material: runs of faces, with their corners' texture coordinates."""
    vertex_count: int = 0
    uv_count: int = 0
    face_count: int = 0


def read(file: Location) -> Surface:
    contents, block = ObjContents(), ""
    with io.TextIOWrapper(open_binary(file), "utf-8-sig", errors="replace") as text:
        for block in _blocks(text):
            _read_block(contents, block)
    if not contents.vertices:
        raise ValueError("holds no vertices: not an OBJ mesh")
    surface = Surface(np.concatenate([table[:, :3] for table in contents.vertices]))
    if all(table.shape[1] == 6 for table in contents.vertices):
        surface.colors = to_colors(np.concatenate([table[:, 3:] for table in contents.vertices], dtype=np.float32))
    contents.vertices.clear()
    if not contents.faces:
        if contents.uvs:
            raise ValueError("truncated: it has texture coordinates, but ends before its faces")
        return surface
    surface.faces = np.concatenate(contents.faces)
    if not block.endswith("\n") and len(np.unique(surface.faces)) < 0.9 * len(surface.points):
        raise ValueError("truncated: it stops within a line, before its faces have used its vertices")
    _add_materials(surface, folder_of(file), contents)
    return surface


def _blocks(text: IO[str]) -> Iterator[str]:
    """Whole statements, each one straight after a line end."""
    while block := text.read(BLOCK_CHARACTERS):
        lines = [block + text.readline()]
        while lines[-1].endswith("\\\n"):
            lines.append(text.readline())
        block = "\n" + "".join(lines).replace("\\\n", " ").replace("\t", " ")
        yield re.sub(r"\n +", "\n", block) if "\n " in block else block


def _read_block(contents: ObjContents, block: str) -> None:
    contents.libraries += _statements(block, "mtllib")
    first, *rest = re.split(r"\nusemtl\b(.*)", block)
    for material, piece in zip([contents.material, *map(str.strip, rest[::2])], [first, *rest[1::2]], strict=True):
        contents.material = material
        _read_faces(contents, piece)
        if lines := _statements(piece, "v"):
            contents.vertices.append(_read_vertices(lines))
            contents.vertex_count += len(lines)
        if lines := _statements(piece, "vt"):
            contents.uvs.append(_numbers(lines, 2, "texture coordinates"))
            contents.uv_count += len(lines)
    check_count(contents.vertex_count, MAX_POINTS, "vertices")
    check_count(contents.face_count, MAX_FACES, "faces")


def _statements(text: str, keyword: str) -> list[str]:
    return re.findall(rf"\n{keyword} (.*)", text) if f"\n{keyword} " in text else []


def _numbers(lines: list[str], width: int, things: str) -> Float[np.ndarray, "lines width"]:
    if not all(line.strip(" #") for line in lines):
        raise ValueError(f"truncated or damaged: one of its {things} is empty")
    try:
        return np.loadtxt(lines, usecols=range(width), ndmin=2).reshape(len(lines), width)
    except ValueError as error:
        raise ValueError(f"truncated or damaged within its {things}: {str(error).partition(' at row')[0]}") from error


def _read_vertices(lines: list[str]) -> Float[np.ndarray, "vertices columns"]:
    """With colours if all of them have one."""
    if len(lines[0].partition("#")[0].split()) >= 6:
        try:
            return _numbers(lines, 6, "vertices")
        except ValueError:
            if len(lines[-1].split()) in (4, 5):
                raise
    return _numbers(lines, 3, "vertices")


def _read_faces(contents: ObjContents, piece: str) -> None:
    polygons = _statements(piece, "f")
    if not polygons:
        return
    try:
        sides, indices = _parse_alike(polygons)
    except ValueError:
        sides, indices = _parse_mixed([polygon.partition("#")[0] for polygon in polygons])
    if sides[-1] < 3 and not piece.endswith("\n") and piece.endswith(polygons[-1]):
        raise ValueError("truncated: its last face is incomplete")
    if (indices < 0).any():  # Counted back from the latest vertex before the face.
        keywords = np.array(re.findall(r"\n(vt|v|f) ", piece))
        so_far = np.column_stack([np.cumsum(keywords == keyword)[keywords == "f"] for keyword in ("v", "vt")])
        so_far += (contents.vertex_count, contents.uv_count)
        indices = np.where(indices < 0, indices + 1 + np.repeat(so_far, sides, axis=0), indices)
    places = triangulate(sides)[0]
    contents.faces.append(indices[places, 0] - 1)
    if contents.material is not None:
        numbers = contents.face_count + np.arange(len(places))
        contents.painted[contents.material].append((numbers, indices[places, 1] - 1))
    contents.face_count += len(places)


def _parse_alike(polygons: list[str]) -> Polygons:
    """The fast way, for polygons that all have the first one's form."""
    joined, sides = "\n".join(polygons), len(polygons[0].split())
    if not sides or joined.count("/") != len(polygons) * polygons[0].count("/"):
        raise ValueError("several forms")
    lines = joined.replace("//", "/0/").replace("/", " ").split("\n") if "/" in joined else polygons
    table = np.loadtxt(lines, np.int64, ndmin=2, comments=None).reshape(len(polygons) * sides, -1)
    indices = table[:, :2] if table.shape[1] > 1 else np.hstack([table, np.zeros_like(table)])
    return np.full(len(polygons), sides), indices


def _parse_mixed(polygons: list[str]) -> Polygons:
    if len({corner.count("/") for corner in polygons[-1].split()}) > 1:
        raise ValueError("truncated: its last face is incomplete")
    corners = (f"{corner}/".split("/") for polygon in polygons for corner in polygon.split())
    try:
        indices = np.fromiter(((int(parts[0]), int(parts[1] or 0)) for parts in corners), (np.int64, 2))
    except ValueError as error:
        raise ValueError(f"damaged within its faces: {error}") from error
    return np.array([len(polygon.split()) for polygon in polygons]), indices


def _add_materials(surface: Surface, folder: Location, contents: ObjContents) -> None:
    library = _read_libraries(surface, folder, contents.libraries)
    used = [(library[name], runs) for name, runs in contents.painted.items() if name in library]
    references = dict.fromkeys(settings["map_kd"] for settings, _ in used if "map_kd" in settings)
    images = {name: load_texture(folder, TEXTURE_OPTIONS.sub("", name), surface.notes) for name in references}
    uvs = np.concatenate([np.empty((0, 2)), *contents.uvs], dtype=np.float32)
    for settings, runs in used:
        faces, face_uvs = map(np.concatenate, zip(*runs, strict=True))
        if "map_kd" in settings:
            mapped = ((face_uvs >= 0) & (face_uvs < len(uvs))).all(1)
            if (image := images[settings["map_kd"]]) is not None and mapped.any():
                surface.materials.append(Material(faces[mapped], image, uvs[face_uvs[mapped]]))
        elif surface.colors is None and re.fullmatch(r"([\d.]+\s+){3}", settings.get("kd", "") + " "):
            color = to_colors(np.array([settings["kd"].split()], float))[0]
            surface.materials.append(Material(faces, color=color_triple(color)))


def _read_libraries(surface: Surface, folder: Location, references: list[str]) -> dict[str, dict[str, str]]:
    """Each material's settings, by lower-case keyword."""
    library: dict[str, dict[str, str]] = {}
    for names in dict.fromkeys(reference.strip() for reference in references):
        # One name with spaces, or several names.
        files = [file for name in dict.fromkeys([names, *names.split()]) if (file := referenced(folder, name))]
        if not files:
            surface.notes.append(f"the material file {names!r} is not in the scan's folder, so its colours are missing")
        settings: dict[str, str] = {}
        for line in (line for file in files for line in read_text(file).splitlines()):
            match line.strip().split(None, 1):
                case ["newmtl", name]:
                    settings = library[name] = {}
                case [keyword, value]:
                    settings[keyword.lower()] = value
    return library
