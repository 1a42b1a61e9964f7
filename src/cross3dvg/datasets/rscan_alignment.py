"""Align 3RScan as the paper does: the longest wall along an axis, the floor at zero, rescans on their room."""

import os
import pickle
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from cross3dvg.datasets.labelled import LabelledObject
from cross3dvg.datasets.rscan import GROUPS, LABELLED_MESH, MESH, ROOMS_FILE, SEGMENTS, check_label_mesh, read_labelled
from cross3dvg.errors import InputError
from cross3dvg.files import read_json
from cross3dvg.geometry.boxes import Points, centers, enclosing, sizes, turn_about_z
from cross3dvg.geometry.levelling import floor_height
from cross3dvg.geometry.levelling.axes import wall_angle
from cross3dvg.geometry.levelling.surface import sample_surface
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.scans.formats.ply_elements import read_elements
from cross3dvg.scans.reading import read_mesh
from cross3dvg.scans.storage import blaming

Matrix = Float[np.ndarray, "4 4"]

GUIDES = {"wall": ("wall",), "curtain, window or doorframe": ("curtain", "window", "windows", "doorframe")}
SHORTEST_GUIDE, FEWEST_GUIDE_POINTS = 0.8, 100
GLOBAL_IDS = {188: "floor", 503: "wall", 129: "curtain", 520: "window", 524: "windows", 158: "doorframe"}
"""The classes that matter here, so that the label mesh is enough, without the dataset's class table."""


def is_labelled(folder: Path) -> bool:
    """Whether this is the folder of a 3RScan scan with its labels."""
    return (folder / LABELLED_MESH).is_file() or all((folder / name).is_file() for name in (MESH, GROUPS, SEGMENTS))


def align_folder(folder: Path | str, matrices: Mapping[str, Matrix] | None = None) -> RoomFrame:
    """From the raw coordinates of the scan in `folder` to the paper's.

    A rescan is first moved onto its room's reference scan, if 3RScan.json lies beside the scan folders or one level
    up. It then takes the reference's alignment: from `matrices` if given, or else from the labels.
    """
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (a linked folder keeps its name and its neighbours)
    reference, to_reference = _reference_of(folder)
    if matrices is not None:
        return _supplied(folder, reference, to_reference, matrices)
    if reference == folder.name:
        return _align_scan(folder, np.eye(4))
    if is_labelled(folder.with_name(reference)):
        room = _align_scan(folder.with_name(reference), np.eye(4))
        note = f"Moved onto its reference scan, {reference}, and aligned with that."
    else:
        room = _align_scan(folder, to_reference)
        note = f"Its reference scan, {reference}, is not beside it, so it is aligned by itself."
    return RoomFrame(room.matrix @ to_reference, (note, *room.notes))


def align_labelled(points: Points, objects: Sequence[LabelledObject]) -> RoomFrame:
    """Turn and shift a scan in metres with z up, by its labelled walls and floor or else by its shape."""
    guide, guide_points = _longest_guide(points, objects)
    angle = wall_angle(sample_surface(guide_points, sizes(enclosing(guide_points))), np.eye(3))
    rotation = turn_about_z(angle).T
    floors = [points[item.vertices, 2] for item in objects if item.label == "floor" and len(item.vertices)]
    floor = float(np.median(np.concatenate(floors))) if floors else floor_height(points)
    origin = np.r_[centers(enclosing(points @ rotation.T))[:2], floor] @ rotation
    note = f"Aligned to {guide}, at {np.degrees(angle):.1f}°; the floor was at {floor:.2f} m."
    return RoomFrame.from_parts(rotation, 1.0, origin, (note,))


def read_matrices(path: Path | str) -> dict[str, Matrix]:
    """Alignments by scan id: the paper's reference_axis_align_matrix.pkl, or the same dictionary as JSON."""
    path = Path(path)
    stored = read_json(path) if path.suffix.lower() == ".json" else _unpickle_arrays(path)
    if not isinstance(stored, dict):
        raise InputError(f"{path}: must map scan ids to 4×4 matrices")
    return {str(scan_id): _rigid(values, f"{path}: the matrix of {scan_id}") for scan_id, values in stored.items()}


def _supplied(folder: Path, reference: str, to_reference: Matrix, matrices: Mapping[str, Matrix]) -> RoomFrame:
    if folder.name in matrices:
        return RoomFrame(matrices[folder.name], ("Aligned by its supplied matrix.",))
    if reference in matrices:
        return RoomFrame(matrices[reference] @ to_reference, (f"Aligned by the supplied matrix of {reference}.",))
    raise InputError(
        f"{folder}: none of the supplied matrices is for this scan or its room; a rescan needs {ROOMS_FILE} beside it"
    )


def _align_scan(folder: Path, moved_by: Matrix) -> RoomFrame:
    if (folder / LABELLED_MESH).is_file():
        points, objects = _read_label_mesh(folder / LABELLED_MESH)
    else:
        mesh = read_labelled(folder)
        points, objects = mesh.scan.points, mesh.objects
    if len(points) < FEWEST_GUIDE_POINTS or not np.isfinite(points).all() or not sizes(enclosing(points)).all():
        raise InputError(f"{folder}: its mesh is not a room: the vertices are too few, flat or not finite")
    return align_labelled(RoomFrame(moved_by).to_room(points), objects)


def _read_label_mesh(path: Path) -> tuple[Points, list[LabelledObject]]:
    with blaming(path), path.open("rb") as stream:
        elements, _ = read_elements(stream, path.stat().st_size)
        columns = elements["vertex"].values if "vertex" in elements else {}
        if not {"x", "y", "z", "objectid", "globalid"} <= set(columns):
            raise ValueError("is not a 3RScan label file: its vertices need x, y, z, objectId and globalId")
    object_ids = columns["objectid"]
    objects = [
        LabelledObject(int(number), label, np.flatnonzero(object_ids == number))
        for global_id, label in GLOBAL_IDS.items()
        for number in np.unique(object_ids[columns["globalid"] == global_id])
    ]
    points, mesh = np.column_stack([columns[axis] for axis in "xyz"]).astype(float), path.with_name(MESH)
    check_label_mesh(path.parent, points, object_ids, read_mesh(mesh) if mesh.is_file() else None)
    return points, objects


def _longest_guide(points: Points, objects: Sequence[LabelledObject]) -> tuple[str, Float[np.ndarray, "guide 3"]]:
    for name, labels in GUIDES.items():
        parts = [points[item.vertices] for item in objects if item.label in labels]
        if guides := [part for part in parts if len(part) >= FEWEST_GUIDE_POINTS and _length(part) >= SHORTEST_GUIDE]:
            return f"the longest {name}", max(guides, key=_length)
    return "all its upright surfaces", points


def _length(points: Points) -> float:
    plan = points[:, :2]
    return float(np.ptp(plan @ np.linalg.eigh(np.cov(plan.T)).eigenvectors[:, -1]))


def _reference_of(folder: Path) -> tuple[str, Matrix]:
    """The id of the room's reference scan and the move onto it. A scan with no such move is its own reference."""
    for parent in folder.parents[:2]:
        if (path := parent / ROOMS_FILE).is_file():
            return _read_rescans(path, path.stat().st_mtime_ns).get(folder.name, (folder.name, np.eye(4)))
    return folder.name, np.eye(4)


@lru_cache(maxsize=1)
def _read_rescans(path: Path, modified: int) -> dict[str, tuple[str, Matrix]]:
    try:
        # A rescan's own id is stored under "reference" too.
        return {
            scan["reference"]: (room["reference"], np.array(scan["transform"], float).reshape(4, 4).T)
            for room in read_json(path)
            for scan in room["scans"]
            if scan.get("transform")
        }
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path}: not 3RScan's list of rooms and their rescans ({error!r})") from error


def _rigid(values: Any, name: str) -> Matrix:
    try:
        matrix = np.array(values, float).reshape(4, 4)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not 4×4 numbers") from error
    turn = matrix[:3, :3]
    is_affine = np.isfinite(matrix).all() and np.allclose(matrix[3], [0, 0, 0, 1], atol=1e-4)
    if not (is_affine and np.allclose(turn @ turn.T, np.eye(3), atol=0.01) and np.linalg.det(turn) > 0):
        raise InputError(f"{name} is not a rotation with a translation in its last column")
    return matrix


class _ArrayUnpickler(pickle.Unpickler):
    """Builds NumPy arrays and Python's plain values, and so can run no other code."""

    def find_class(self, module: str, name: str) -> Any:
        if module in ("numpy.core.multiarray", "numpy._core.multiarray") and name == "_reconstruct":
            return np.empty(0).__reduce__()[0]
        if module == "numpy" and name in ("ndarray", "dtype"):
            return getattr(np, name)
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only arrays are allowed")


def _unpickle_arrays(path: Path) -> Any:
    try:
        with path.open("rb") as stream:
            return _ArrayUnpickler(stream).load()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(f"{path}: not a pickle of matrices: {error}") from error
