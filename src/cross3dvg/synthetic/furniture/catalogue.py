"""Designers' furniture from Sweet Home 3D's openly licensed libraries, as points on what can be seen of each model."""

import io
import itertools
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.progress import track
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.rasteriser import rasterise_triangles
from cross3dvg.synthetic.furniture.catalogue_labels import label_of

DEBIAN_FOLDER = Path("/usr/share/sweethome3d/furniture")
LIBRARIES = ("BlendSwap-CC-0", "BlendSwap-CC-BY", "KatorLegaz", "Reallusion", "Scopia")
"""CC0 and CC BY. Any other library in the folder is left out, whatever its terms."""
INDEX = "PluginFurnitureCatalog.properties"
SPACING = 0.018
SMALLEST = 0.12
"""Metres. A scanner shows nothing of a thing with no side this long."""
DIRECTIONS = [step for step in itertools.product((-1, 0, 1), repeat=3) if np.abs(step).sum() in (1, 3)]
EYE_DISTANCE = 4
"""In diagonals of the model."""

Catalogue = Mapping[str, Sequence[Points]]
"""Each label's models at their true sizes, from the origin up, with their fronts at y = 0."""


def read_catalogue(folder: Path, cache: Path) -> Catalogue:
    """Reading the models takes about a minute, so their points are kept in `cache`."""
    if not cache.is_file():
        listed = [entry for name in LIBRARIES for entry in _listed(folder / f"{name}.sh3f")]
        models = {
            f"{label}#{number}": _visible_points(*_mesh(library, fields)).astype(np.float16)
            for number, (library, label, fields) in enumerate(track(listed, "Reading furniture"))
        }
        with replacing(cache) as scratch:
            np.savez(scratch, allow_pickle=False, **models)
    catalogue = defaultdict(list)
    with np.load(cache, allow_pickle=False) as stored:
        for key, points in stored.items():
            catalogue[key.partition("#")[0]].append(points.astype(np.float32))
    return dict(catalogue)


def listed_models(library: zipfile.ZipFile) -> list[dict[str, str]]:
    """Each model's fields in the library's index."""
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    index = library.read(INDEX).decode("latin-1")
    for key, number, value in re.findall(r"^(\w+)#(\d+)[ \t]*=[ \t]*(.*?)\s*?$", index, re.MULTILINE):
        entries[number][key] = value
    return list(entries.values())


def true_size(fields: dict[str, str]) -> np.ndarray:
    return np.array([float(fields[side]) for side in ("width", "depth", "height")]) / 100


def upright(vertices: Points, faces: Int[np.ndarray, "faces 3"], fields: dict[str, str]) -> Points:
    """A library's models have y up, face +z once they are turned, and take their size from the index."""
    turn = np.array(fields.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
    vertices = (vertices @ turn.T)[:, [0, 2, 1]] * [1, -1, 1]
    used = vertices[np.unique(faces)]
    return (vertices - used.min(0)) / (np.ptp(used, axis=0) + 1e-9) * true_size(fields)


def _listed(path: Path) -> Iterator[tuple[zipfile.ZipFile, str, dict[str, str]]]:
    try:
        library = zipfile.ZipFile(path)
        models = listed_models(library)
    except (OSError, zipfile.BadZipFile, KeyError) as error:
        raise InputError(
            f"{path}: missing, or not a furniture library. It comes with Debian's sweethome3d-furniture"
        ) from error
    for fields in models:
        if (label := label_of(fields["name"], fields["category"])) and true_size(fields).max() >= SMALLEST:
            yield library, label, fields


def _mesh(library: zipfile.ZipFile, fields: dict[str, str]) -> tuple[Points, Int[np.ndarray, "faces 3"]]:
    import trimesh

    stream = io.BytesIO(library.read(fields["model"].lstrip("/")))
    mesh = trimesh.load_mesh(stream, "obj", process=False, skip_materials=True, group_material=False)
    return upright(np.asarray(mesh.vertices), np.asarray(mesh.faces), fields), np.asarray(mesh.faces)


def _visible_points(vertices: Float[np.ndarray, "vertices 3"], faces: Int[np.ndarray, "faces 3"]) -> Points:
    """Photographed from all round, which leaves out the insides of closed cupboards."""
    size = vertices[faces].max((0, 1))
    diagonal = float(np.linalg.norm(size))
    side, degrees = int(1.8 * diagonal / SPACING), float(np.degrees(1.05 / EYE_DISTANCE))
    seen = []
    for direction in np.array(DIRECTIONS, float):
        eye = size / 2 + direction / np.linalg.norm(direction) * EYE_DISTANCE * diagonal
        _, ids, weights = rasterise_triangles(Camera.looking_at(eye, size / 2, (side, side), degrees), vertices, faces)
        seen.append(np.einsum("nc,ncd->nd", weights[ids >= 0], vertices[faces[ids[ids >= 0]]]))
    return voxelise(np.concatenate(seen), SPACING).points
