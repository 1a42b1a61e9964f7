"""A 3RScan (v2) scan folder and the dataset's lists, as downloaded."""

import csv
import io
import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from cross3dvg.datasets.labelled import LabelledMesh, LabelledObject, objects_from_segments, read_groups
from cross3dvg.errors import InputError
from cross3dvg.files import read_json
from cross3dvg.geometry.boxes import Points, centers, enclosing
from cross3dvg.scans.formats.ply_elements import read_elements
from cross3dvg.scans.reading import read_labelled_ply, read_mesh
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.storage import blaming, read_text

MESH = "mesh.refined.v2.obj"
LABELLED_MESH = "labels.instances.annotated.v2.ply"
GROUPS = "semseg.v2.json"
SEGMENTS = "mesh.refined.0.010000.segs.v2.json"
ROOMS_FILE = "3RScan.json"
CLASSES_PATTERN = "3RScan*Mapping*.csv"
SAME_VERTEX, SAME_PLACE = 0.01, 0.25
"""Metres. The second allows for the recorded boxes being turned, and the ones made here not."""


def read_labelled(folder: Path) -> LabelledMesh:
    """In the scan's raw coordinates. Colours come from the texture alone, since the PLY's show its labels."""
    mesh = read_mesh(folder / MESH) if (folder / MESH).is_file() else None
    if mesh and (folder / GROUPS).is_file() and (folder / SEGMENTS).is_file():
        return LabelledMesh(mesh, objects_from_segments(folder / GROUPS, folder / SEGMENTS, len(mesh.points)))
    if not (folder / LABELLED_MESH).is_file():
        if mesh is None:
            raise InputError(f"{folder}: has neither {MESH} nor {LABELLED_MESH}")
        return LabelledMesh(mesh, [])
    scan, object_ids = read_labelled_ply(folder / LABELLED_MESH)
    check_label_mesh(folder, scan.points, object_ids, mesh)
    scan = mesh or replace(scan, colors=None, notes=())
    labels = _labels(folder, object_ids)
    return LabelledMesh(scan, [LabelledObject(n, labels[n], np.flatnonzero(object_ids == n)) for n in sorted(labels)])


def check_label_mesh(folder: Path, points: Points, object_ids: np.ndarray, mesh: Scan | None = None) -> None:
    """Refuse the label mesh of another scan, by the plain mesh and by the objects' recorded centres, where given."""
    fault = f"{folder / LABELLED_MESH}: belongs to another scan"
    if mesh and (mesh.points.shape != points.shape or np.abs(mesh.points - points).max() > SAME_VERTEX):
        raise InputError(f"{fault}: its {len(points):,} vertices are not the {len(mesh.points):,} of {MESH}")
    if not (path := folder / GROUPS).is_file():
        return
    with blaming(path):
        recorded = {int(group["objectId"]): group.get("obb") for group in read_json(path)["segGroups"]}
        misses = [
            math.dist(centers(enclosing(points[object_ids == number])), box["centroid"])
            if (object_ids == number).any()
            else np.inf
            for number, box in recorded.items()
            if box
        ]
    if misses and np.median(misses) > SAME_PLACE:
        raise InputError(f"{fault}: its objects are not where {GROUPS} has them")


def read_rooms(path: Path) -> dict[str, tuple[str, str]]:
    """Each scan's room, named by its reference scan, and split."""
    top = read_json(path)
    with blaming(path):
        return {
            scan["reference"]: (room["reference"], room["type"].replace("validation", "val"))
            for room in top
            for scan in (room, *room["scans"])
        }


def _labels(folder: Path, object_ids: np.ndarray) -> dict[int, str]:
    if (folder / GROUPS).is_file():
        return {group["id"]: group["label"] for group in read_groups(folder / GROUPS)}
    tables = [path for above in folder.resolve().parents[:2] for path in sorted(above.glob(CLASSES_PATTERN))]
    if not tables:
        raise InputError(f"{folder}: its objects have no names: it needs {GROUPS}, or {CLASSES_PATTERN} beside it")
    with blaming(tables[0]):
        rows = csv.reader(io.StringIO(read_text(tables[0])))
        names = {int(row[0]): row[1].strip() for row in rows if row and row[0].isdecimal()}
    path = folder / LABELLED_MESH
    with blaming(path), path.open("rb") as stream:
        global_ids = read_elements(stream, path.stat().st_size)[0]["vertex"].values["globalid"]
    numbers, firsts = np.unique(object_ids, return_index=True)
    return {
        int(number): names.get(int(global_ids[first]), "object")
        for number, first in zip(numbers, firsts, strict=True)
        if number > 0
    }
