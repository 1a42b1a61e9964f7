"""The room frame of whatever a path holds: by the labels of a 3RScan folder, or else by geometry."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cross3dvg.datasets.rscan_alignment import align_folder, is_labelled, read_matrices
from cross3dvg.errors import InputError
from cross3dvg.files import check_outputs, guarding_inputs, note_read
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.scans.levelling import level
from cross3dvg.scans.reading import read_scan
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan


@guarding_inputs()
def align_scan(
    path: Path,
    out: Path | None = None,
    up: str | None = None,
    unit: str | None = None,
    matrices: Path | None = None,
    level: Callable[[Scan, str | None, str | None, Path], RoomFrame] = level,
) -> RoomFrame:
    """Find the room frame, with the reader's notes before its own; with `out`, also write the scan in it."""
    is_stated = up is not None or unit is not None
    if matrices is not None and (is_stated or not path.is_dir()):
        raise InputError(f"{path}: --matrices needs a 3RScan scan's folder, and neither --up nor --unit")
    note_read(path)
    if matrices is not None:
        note_read(matrices)
    scan = read_scan(path)
    check_outputs(out)
    if matrices is not None:
        room = align_folder(path, read_matrices(matrices))
    else:
        room = align_folder(path) if is_labelled(path) and not is_stated else level(scan, up, unit, path)
    if out is not None:
        write_scan(out, scan.in_room_frame(room))
    return replace(room, notes=scan.notes + room.notes)


def describe(room: RoomFrame, as_json: bool = False) -> str:
    if as_json:
        return json.dumps({"matrix": room.matrix.tolist(), "notes": room.notes, "storeys": room.floors.heights})
    # Survey coordinates multiply any rounding here by millions.
    rows = (" ".join(f"{value + 0.0:20.12g}" for value in row) for row in room.matrix)
    return "\n".join([*room.notes, *rows])
