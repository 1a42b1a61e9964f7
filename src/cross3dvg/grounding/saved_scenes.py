"""Saved scenes: a NumPy archive of plain arrays, with a JSON header as its first member.

Format 2 adds to format 1: every point, each object's points, the mesh and its textures, the floors, the corrections
and the changes.
"""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.files import SCENE_SIGNATURE, replacing
from cross3dvg.geometry.boxes import Box
from cross3dvg.geometry.floors import Floors
from cross3dvg.grounding.contents import Contents, Correction, Earlier, with_masks
from cross3dvg.grounding.listings import room_from_json
from cross3dvg.objects.records import parse_box, parse_id, parse_label
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.materials import Material, Texture
from cross3dvg.scans.scan import Scan

SCENE_FORMAT = 2
SUFFIX = ".scene"
FEATURE_PREFIX = "feature_"
MOST_BYTES = 2**31
"""What an archive may unpack to beyond its own size. Ours are not compressed."""

Arrays = dict[str, np.ndarray]


def is_saved_scene(path: Path) -> bool:
    if path.suffix.lower() == SUFFIX:
        return True
    try:
        with path.open("rb") as file:
            return SCENE_SIGNATURE.encode() in file.read(64)
    except (OSError, ValueError):
        return False


def has_corrections(path: Path) -> bool:
    try:
        return path.is_file() and is_saved_scene(path) and bool(read_scene(path).corrections)
    except InputError:
        return False


def write_scene(path: Path, contents: Contents) -> None:
    table, scan = contents.found, contents.scan
    header = {
        "format": SCENE_FORMAT,
        "ids": table.ids,
        "labels": table.labels,
        "boxes": table.boxes,
        "notes": contents.notes,
        "corrections": [[id, vars(correction)] for id, correction in contents.corrections.items()],
        "ids_used": contents.ids_used,
        "appeared": contents.appeared,
        "departed": [[id, *earlier] for id, earlier in contents.departed.items()],
    }
    arrays = {"matrix": contents.room.matrix, "floors": contents.room.floors.rectangles}
    arrays |= {"bounds": table.bounds, "scores": table.scores, "colors": table.colors}
    arrays |= {FEATURE_PREFIX + name: values for name, values in table.features.items()}
    if scan is not None:
        materials, scan_arrays = _scan_parts(scan)
        header |= {"name": scan.name, "sampled": scan.sampled, "materials": materials}
        masks = [mask().astype(np.uint32) for mask in table.masks or ()]
        arrays |= scan_arrays | {"mask_sizes": np.array([len(mask) for mask in masks], int)}
        arrays["mask_rows"] = np.concatenate([*masks, np.zeros(0, np.uint32)])
    text = json.dumps(header, default=Box.to_json)
    arrays = {SCENE_SIGNATURE: np.frombuffer(text.encode(), np.uint8)} | arrays
    with replacing(path, updating=is_saved_scene(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_scene(path: Path) -> Contents:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES + path.stat().st_size:
                raise InputError(f"{path}: a saved scene may unpack to {MOST_BYTES >> 30} GiB at most")
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays[SCENE_SIGNATURE].tobytes())
            if header["format"] not in range(1, SCENE_FORMAT + 1):
                raise InputError(f"{path}: scene format {header['format']} needs a newer cross3dvg")
            return _contents(header, dict(arrays))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except Exception as error:  # zipfile, zlib, NumPy and json each have their own.
        raise InputError(f"{path}: not a saved scene, or cut short ({error})") from error


def _scan_parts(scan: Scan) -> tuple[list[dict[str, Any]], Arrays]:
    """The materials for the header, and the arrays. Textures stay as their files had them."""
    optional = {"point_colors": scan.colors, "dropped_rows": scan.dropped_rows}
    optional["faces"] = None if scan.faces is None else scan.faces.astype(np.uint32)
    arrays = {"points": scan.points.astype(np.float32)} | {
        name: part for name, part in optional.items() if part is not None
    }
    materials: list[dict[str, Any]] = []
    textures: dict[Texture, str] = {}
    for number, material in enumerate(scan.materials):
        materials.append({"color": [int(value) for value in material.color]})
        arrays[f"material_faces_{number}"] = material.faces.astype(np.uint32)
        if material.texture is not None and material.corner_uvs is not None:
            name = materials[-1]["texture"] = textures.setdefault(material.texture, f"texture_{len(textures)}")
            arrays[name] = np.frombuffer(material.texture.data, np.uint8)
            arrays[f"material_uvs_{number}"] = material.corner_uvs.astype(np.float32)
    return materials, arrays


def _contents(header: dict[str, Any], arrays: Arrays) -> Contents:
    room = room_from_json({"matrix": arrays["matrix"], "floors": arrays.get("floors", Floors().rectangles)})
    scan = _scan(header, arrays) if "points" in arrays else None
    table = _table(header, arrays)
    if scan is not None and "mask_rows" in arrays:
        rows = np.split(_rows(arrays["mask_rows"], len(scan.points)), arrays["mask_sizes"].reshape(len(table)).cumsum())
        table = replace(table, masks=tuple(part.copy for part in rows[:-1]))
    corrections = {id: _correction(**said) for id, said in header.get("corrections", ())}
    if len(set(table.ids)) < len(table) or not corrections.keys() <= set(table.ids):
        raise ValueError("its ids do not agree")
    appeared = header.get("appeared")
    departed = {
        id: Earlier(parse_label(label), float(score), parse_box(box), int(storey))
        for id, label, score, box, storey in header.get("departed", ())
    }
    return Contents(
        with_masks(table, scan),
        room,
        scan,
        tuple(header["notes"]),
        corrections,
        int(header.get("ids_used", 0)),
        None if appeared is None else tuple(appeared),
        departed,
    )


def _table(header: dict[str, Any], arrays: Arrays) -> ObjectTable:
    count = len(header["ids"])
    features = {name.removeprefix(FEATURE_PREFIX): arrays[name] for name in arrays if name.startswith(FEATURE_PREFIX)}
    boxes = tuple(box and parse_box(box) for box in header.get("boxes") or ()) or None
    if any(len(column) != count for column in (header["labels"], boxes or header["ids"], *features.values())):
        raise ValueError("its columns differ in length")
    bounds = np.asarray_chkfinite(arrays["bounds"]).reshape(count, 6)
    scores, colors = np.asarray_chkfinite(arrays["scores"]).reshape(count), arrays["colors"].reshape(count, 3)
    ids, labels = tuple(map(parse_id, header["ids"])), tuple(map(parse_label, header["labels"]))
    return ObjectTable(ids, labels, bounds, scores, colors, features, boxes=boxes)


def _correction(label: str | None, box: dict[str, Any] | None, **flags: bool) -> Correction:
    return Correction(None if label is None else parse_label(label), None if box is None else parse_box(box), **flags)


def _scan(header: dict[str, Any], arrays: Arrays) -> Scan:
    points = np.asarray_chkfinite(arrays["points"], dtype=float).reshape(-1, 3)
    colors = arrays["point_colors"].reshape(len(points), 3) if "point_colors" in arrays else None
    faces = _rows(arrays["faces"], len(points)).reshape(-1, 3) if "faces" in arrays else None
    stored = header.get("materials", ())
    textures = {
        name: Texture(arrays[name].tobytes()) for name in {part["texture"] for part in stored if "texture" in part}
    }
    materials = []
    for number, part in enumerate(stored):
        covered = _rows(arrays[f"material_faces_{number}"], len(arrays["faces"]))
        uvs = arrays[f"material_uvs_{number}"].reshape(len(covered), 3, 2) if "texture" in part else None
        materials.append(Material(covered, textures.get(part.get("texture")), uvs, tuple(part["color"])))
    return Scan(
        points,
        colors,
        faces,
        name=header["name"],
        usual_up="+z",
        usual_unit="m",
        materials=tuple(materials),
        dropped_rows=arrays.get("dropped_rows"),
        # Format 1 did not record which of the input's rows it kept.
        sampled=int(header.get("sampled", len(points))),
    )


def _rows(rows: np.ndarray, count: int) -> np.ndarray:
    if rows.dtype != np.uint32 or (rows.size and rows.max() >= count):
        raise ValueError("it refers to points or faces that it lacks")
    return rows.view(np.int32)
