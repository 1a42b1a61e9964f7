"""Saved scenes: a NumPy archive of plain arrays, with a JSON header as its first member."""

import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.files import SCENE_SIGNATURE as HEADER
from cross3dvg.files import replacing
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Scan

SCENE_FORMAT = 1
SUFFIX = ".scene"
FEATURE_PREFIX = "feature_"
MOST_POINTS = 1_000_000
"""The points are kept only for pictures."""
MOST_BYTES = 2**31


def is_saved_scene(path: Path) -> bool:
    if path.suffix.lower() == SUFFIX:
        return True
    try:
        with path.open("rb") as file:
            return HEADER.encode() in file.read(64)
    except (OSError, ValueError):
        return False


def write_scene(path: Path, table: ObjectTable, room: RoomFrame, scan: Scan | None, notes: Sequence[str]) -> None:
    header = {
        "format": SCENE_FORMAT,
        "ids": table.ids,
        "labels": table.labels,
        "notes": notes,
        "name": scan and scan.name,
    }
    arrays = {HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8), "matrix": room.matrix}
    arrays |= {"bounds": table.bounds, "scores": table.scores, "colors": table.colors}
    arrays |= {FEATURE_PREFIX + name: values for name, values in table.features.items()}
    if scan is not None:
        count = len(scan.points)
        rows = (
            np.random.default_rng(0).choice(count, MOST_POINTS, replace=False) if count > MOST_POINTS else slice(None)
        )
        arrays["points"] = scan.points[rows].astype(np.float32)
        if scan.colors is not None:
            arrays["point_colors"] = scan.colors[rows]
    with replacing(path, updating=is_saved_scene(path)) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_scene(path: Path) -> tuple[ObjectTable, RoomFrame, Scan | None, list[str]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise InputError(f"{path}: a saved scene may unpack to {MOST_BYTES >> 30} GiB at most")
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays[HEADER].tobytes())
            if header["format"] != SCENE_FORMAT:
                raise InputError(f"{path}: scene format {header['format']} needs a newer cross3dvg")
            return _parts(header, dict(arrays))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except Exception as error:  # zipfile, zlib, NumPy and json each have their own.
        raise InputError(f"{path}: not a saved scene, or cut short ({error})") from error


def _parts(header: dict, arrays: dict[str, np.ndarray]) -> tuple[ObjectTable, RoomFrame, Scan | None, list[str]]:
    count = len(header["ids"])
    features = {name.removeprefix(FEATURE_PREFIX): arrays[name] for name in arrays if name.startswith(FEATURE_PREFIX)}
    if any(len(column) != count for column in (header["labels"], *features.values())):
        raise ValueError("its columns differ in length")
    bounds = np.asarray_chkfinite(arrays["bounds"]).reshape(count, 6)
    scores, colors = np.asarray_chkfinite(arrays["scores"]).reshape(count), arrays["colors"].reshape(count, 3)
    table = ObjectTable(tuple(header["ids"]), tuple(header["labels"]), bounds, scores, colors, features)
    scan = None
    if "points" in arrays:
        points = np.asarray_chkfinite(arrays["points"], dtype=float).reshape(-1, 3)
        scan = Scan(points, arrays.get("point_colors"), name=header["name"], usual_up="+z", usual_unit="m")
    return table, RoomFrame(np.asarray_chkfinite(arrays["matrix"]).reshape(4, 4)), scan, header["notes"]
