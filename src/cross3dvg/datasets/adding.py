"""A user's own scan joins a set, with found or corrected objects standing in for true ones."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float

from cross3dvg.datasets.descriptions import is_scan_id
from cross3dvg.datasets.point_labels import UNLABELLED, ObjectIds, boxes_by_id, following_table, rows_by_id
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.files import read_json, write_json
from cross3dvg.geometry.boxes import iou
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.scans.scan import Scan

LEAST_SCORE = 0.5
CORRECTED_SCORE = 0.99
"""An object that a user has named or reshaped has this score at least, and is kept wherever it lies."""
MOST_OVERLAP = 0.25
"""Two found boxes that share more than this IoU are taken for one object."""


def add_scan(
    folder: Path, name: str, scan: Scan | None, found: ObjectTable, matrix: Float[np.ndarray, "4 4"]
) -> ObjectTable:
    """Store a scan and its confident objects, both in the room frame, to which `matrix` leads from the input.

    The set is made if need be. The same scan may be added again, as after more corrections; another of its name is
    refused. Returns the objects as stored.
    """
    if not is_scan_id(name):
        raise InputError(f"{name!r} cannot name a scan of a set: it must be a file's name that starts with no dot")
    if scan is None:
        raise InputError(f"{name}: has no points, which a set needs")
    table = _numbered(_confident(found))
    if all(label in STRUCTURE for label in table.labels):
        raise InputError(f"{name}: no object was found with enough confidence")
    prepared = PreparedSet.create(folder)
    _refuse_namesake(prepared, name, matrix)
    write_json(prepared.matrix_path(name), {"matrix": matrix.tolist()})
    if scan.frames:
        prepared.write_frames(name, scan.frames)
    prepared.write_labelled_scan(name, scan, _object_ids(scan, table), table)
    prepared.write_table(name, table)  # last, since it is what marks the scan as added
    return table


def _confident(found: ObjectTable) -> ObjectTable:
    kept: list[int] = []
    for row in np.argsort(-found.scores, kind="stable"):
        is_repeat = (iou(found.bounds[kept], found.bounds[row]) > MOST_OVERLAP).any()
        if found.scores[row] >= CORRECTED_SCORE or (found.scores[row] >= LEAST_SCORE and not is_repeat):
            kept.append(int(row))
    return replace(found.take(kept), scores=np.ones(len(kept)), features={})


def _numbered(table: ObjectTable) -> ObjectTable:
    """Whole numbers stay, since descriptions may rely on them. Other ids get the next ones."""
    numbers = {row: number for number, row in rows_by_id(table).items() if number < 2**30}
    unused = itertools.count(max(numbers.values(), default=-1) + 1)
    return replace(table, ids=tuple(numbers[row] if row in numbers else next(unused) for row in range(len(table))))


def _object_ids(scan: Scan, table: ObjectTable) -> ObjectIds:
    """By the objects' masks, of which the smaller keeps a shared point, or by the box for an object without one."""
    object_ids = np.full(len(scan.points), UNLABELLED, np.int32)
    masks = {number: mask() for number, mask in zip(table.ids, table.masks or (), strict=False)}
    for number in sorted(masks, key=lambda number: -len(masks[number])):
        object_ids[masks[number]] = number
    masked = set(np.unique(object_ids).tolist())
    made_for = {number: box for number, box in boxes_by_id(table).items() if number in masked}
    return following_table(scan.points, object_ids, made_for, table)


def _refuse_namesake(prepared: PreparedSet, name: str, matrix: Float[np.ndarray, "4 4"]) -> None:
    for other in {*prepared.table_ids(), *prepared.scan_ids()}:
        if other.casefold() == name.casefold():
            path = prepared.matrix_path(other)
            if other != name or not path.is_file() or not np.allclose(read_json(path)["matrix"], matrix, 0, 1e-6):
                raise InputError(f"{prepared.folder}: already has another scan called {other!r}; choose another name")
