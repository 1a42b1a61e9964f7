"""A ScanNet v2 scan folder, as downloaded."""

from pathlib import Path

import numpy as np

from cross3dvg.datasets.labelled import LabelledMesh, objects_from_segments
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.scans.reading import read_mesh
from cross3dvg.scans.storage import blaming, read_text


def read_labelled(folder: Path) -> LabelledMesh:
    """In the scan's raw coordinates. A test scan has no objects."""
    scan = read_mesh(folder / f"{folder.name}_vh_clean_2.ply")
    groups = folder / f"{folder.name}.aggregation.json"
    if not groups.is_file():
        groups = folder / f"{folder.name}_vh_clean.aggregation.json"
    if not groups.is_file():
        return LabelledMesh(scan, [])
    segments = folder / f"{folder.name}_vh_clean_2.0.010000.segs.json"
    return LabelledMesh(scan, objects_from_segments(groups, segments, len(scan.points)))


def axis_alignment(folder: Path) -> RoomFrame:
    path = folder / f"{folder.name}.txt"
    with blaming(path):
        for line in read_text(path).splitlines():
            key, _, value = line.partition("=")
            if key.strip() == "axisAlignment":
                return RoomFrame(np.asarray_chkfinite(value.split(), dtype=float).reshape(4, 4))
    return RoomFrame(notes=("it has no axisAlignment, so it stays as scanned",))
