"""Wavefront OBJ with its materials. Vertices keep their count and order, on which datasets' labels rely."""

import re
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.scans.colors import to_colors
from cross3dvg.scans.limits import MAX_FACES, MAX_POINTS, check_count
from cross3dvg.scans.storage import Location, read_text, referenced
from cross3dvg.scans.surface import Material, Surface, triangulate

# Options such as "-s 1 1 1" or "-clamp on" may stand before a texture's name, which may hold spaces.
TEXTURE_OPTIONS = re.compile(r"^(?:-[a-z]+(?:\s+(?:[-+.\d]+|on|off)(?=\s))+\s+)*")


@dataclass
class Corners:
    """The corners of all polygons, end to end, counted from 0."""

    sides: Int[np.ndarray, " polygons"]
    vertices: Int[np.ndarray, " corners"]
    uvs: Int[np.ndarray, " corners"]
    """-1 where there is none."""


def read(file: Location) -> Surface:
    text = "\n" + read_text(file).replace("\r\n", "\n").replace("\r", "\n").replace("\\\n", " ").replace("\t", " ")
    if "\n " in text:
        text = re.sub(r"\n +", "\n", text)
    surface = _read_vertices(_statements(text, "v"))
    # Alternating material names and the text that they govern.
    pieces = ["", *re.split(r"\nusemtl\b(.*)", text)]
    groups = [_statements(piece, "f") for piece in pieces[1::2]]
    polygons = [polygon for group in groups for polygon in group]
    if not polygons:
        if "\nvt " in text:
            raise ValueError("truncated: it has texture coordinates, but ends before its faces")
        return surface
    corners = _read_corners(polygons, text)
    places, owners = triangulate(corners.sides)
    surface.faces = corners.vertices[places]
    if not text.endswith("\n") and len(np.unique(surface.faces)) < 0.9 * len(surface.points):
        raise ValueError("truncated: it stops within a line, before its faces have used its vertices")

    names, group_materials = np.unique([name.strip() for name in pieces[::2]], return_inverse=True)
    face_materials = np.repeat(group_materials, [len(group) for group in groups])[owners]
    by_material = np.split(np.argsort(face_materials, kind="stable"), np.cumsum(np.bincount(face_materials))[:-1])
    _add_materials(surface, file.parent, text, dict(zip(names, by_material, strict=False)), corners.uvs[places])
    return surface


def _statements(text: str, keyword: str) -> list[str]:
    return re.findall(rf"\n{keyword} ([^\n#]*)", text)


def _numbers(lines: list[str], width: int, things: str) -> Float[np.ndarray, "lines width"]:
    try:
        table = np.loadtxt(lines, usecols=range(width), ndmin=2)
    except ValueError as error:
        raise ValueError(f"truncated or damaged within its {things}: {error}") from error
    if len(table) < len(lines):
        raise ValueError(f"truncated or damaged: one of its {things} is empty")
    return table


def _read_vertices(lines: list[str]) -> Surface:
    if not lines:
        raise ValueError("holds no vertices: not an OBJ mesh")
    check_count(len(lines), MAX_POINTS, "vertices")
    widths = {len(line.split()) for line in lines} if len(lines[0].split()) >= 6 else {3}
    table = _numbers(lines, 6 if min(widths) >= 6 else 3, "vertices")
    if max(widths) >= 6 and len(lines[-1].split()) not in (3, *range(6, 8)):
        raise ValueError("truncated: its last vertex is incomplete")
    return Surface(np.ascontiguousarray(table[:, :3]), to_colors(table[:, 3:]) if table.shape[1] == 6 else None)


def _read_corners(polygons: list[str], text: str) -> Corners:
    check_count(len(polygons), MAX_FACES, "faces")
    try:
        sides, indices = _parse_alike(polygons)
    except ValueError:
        sides, indices = _parse_mixed(polygons)
    if sides[-1] < 3:
        raise ValueError("truncated: its last face is incomplete")
    if (indices < 0).any():  # Counted back from the latest vertex before the face.
        keywords = np.array(re.findall(r"\n(vt|v|f) ", text))
        so_far = np.column_stack([np.cumsum(keywords == keyword)[keywords == "f"] for keyword in ("v", "vt")])
        indices = np.where(indices < 0, indices + 1 + np.repeat(so_far, sides, axis=0), indices)
    return Corners(sides, indices[:, 0] - 1, indices[:, 1] - 1)


def _parse_alike(polygons: list[str]) -> tuple[Int[np.ndarray, " polygons"], Int[np.ndarray, "corners 2"]]:
    """The fast way, for polygons that all have the first one's form."""
    joined, sides = "\n".join(polygons), len(polygons[0].split())
    if not sides or joined.count("/") != len(polygons) * polygons[0].count("/"):
        raise ValueError("several forms")
    lines = joined.replace("//", "/0/").replace("/", " ").split("\n")
    table = np.loadtxt(lines, np.int64, ndmin=2).reshape(len(polygons) * sides, -1)
    indices = table[:, :2] if table.shape[1] > 1 else np.pad(table, ((0, 0), (0, 1)))
    return np.full(len(polygons), sides), indices


def _parse_mixed(polygons: list[str]) -> tuple[Int[np.ndarray, " polygons"], Int[np.ndarray, "corners 2"]]:
    if len({corner.count("/") for corner in polygons[-1].split()}) > 1:
        raise ValueError("truncated: its last face is incomplete")
    corners = (f"{corner}/".split("/") for polygon in polygons for corner in polygon.split())
    try:
        indices = np.fromiter(((int(parts[0]), int(parts[1] or 0)) for parts in corners), (np.int64, 2))
    except ValueError as error:
        raise ValueError(f"damaged within its faces: {error}") from error
    return np.array([len(polygon.split()) for polygon in polygons]), indices


def _add_materials(
    surface: Surface, folder: Location, text: str, covered: dict[str, np.ndarray], face_uvs: Int[np.ndarray, "faces 3"]
) -> None:
    library = _read_libraries(surface, folder, text)
    used = [(library[name], faces) for name, faces in covered.items() if name in library and len(faces)]
    references = dict.fromkeys(settings["map_kd"] for settings, _ in used if "map_kd" in settings)
    images = {reference: surface.load_texture(folder, TEXTURE_OPTIONS.sub("", reference)) for reference in references}
    uv_lines = _statements(text, "vt") if any(image is not None for image in images.values()) else []
    uvs = _numbers(uv_lines, 2, "texture coordinates") if uv_lines else np.empty((0, 2))
    for settings, faces in used:
        if "map_kd" in settings:
            mapped = faces[((face_uvs[faces] >= 0) & (face_uvs[faces] < len(uvs))).all(1)]
            if (image := images[settings["map_kd"]]) is not None and len(mapped):
                surface.materials.append(Material(mapped, image, uvs[face_uvs[mapped]]))
        elif surface.colors is None and re.fullmatch(r"(\d*\.?\d+\s+){3}", settings.get("kd", "") + " "):
            surface.materials.append(Material.flat(faces, to_colors(np.array(settings["kd"].split(), float))))


def _read_libraries(surface: Surface, folder: Location, text: str) -> dict[str, dict[str, str]]:
    """Each material's settings, by lower-case keyword."""
    library: dict[str, dict[str, str]] = {}
    for names in dict.fromkeys(line.strip() for line in re.findall(r"\nmtllib (.*)", text)):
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
