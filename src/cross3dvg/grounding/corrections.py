"""Edits to a scene's contents, in the room frame. Each leaves the old contents as they were."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Int

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Box, enclosing
from cross3dvg.grounding.contents import Contents, Correction
from cross3dvg.grounding.cropping import rows_inside
from cross3dvg.objects.records import ObjectId
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, MAX_OBJECTS, ObjectTable
from cross3dvg.scans.scan import Scan

Rows = Int[np.ndarray, " members"]


def corrected(contents: Contents, id: ObjectId, **said: Any) -> Contents:
    return replace(contents, corrections={**contents.corrections, id: replace(contents.correction_of(id), **said)})


def added(contents: Contents, id: ObjectId, label: str, box: Box, rows: Rows | None = None) -> Contents:
    """The id may be that of a removed object, which is then forgotten."""
    if len(contents.found) >= MAX_OBJECTS:
        raise InputError(f"a scene may hold {MAX_OBJECTS:,} objects")
    others = contents.found.take([row for row, own in enumerate(contents.found.ids) if own != id])
    corrections = {**contents.corrections, id: Correction(label)}
    return reshaped(replace(contents, found=with_row(others, id, label, box), corrections=corrections), id, box, rows)


def reshaped(contents: Contents, id: ObjectId, box: Box, rows: Rows | None = None) -> Contents:
    """Its points become `rows`, or else those in the box."""
    return corrected(with_points(contents, id, box, rows), id, box=box, is_turn_stated=True)


def merged(contents: Contents, ids: Sequence[ObjectId]) -> Contents:
    """The first takes the boxes and points of the others."""
    bounds = contents.table.bounds[[contents.rows[id] for id in ids]]
    box, rows = Box.from_bounds(enclosing(bounds.reshape(-1, 3))), None
    if contents.scan is not None:
        rows = np.unique(np.concatenate([contents.point_rows(id) for id in ids]))
    for id in ids[1:]:
        contents = corrected(contents, id, is_removed=True)
    return corrected(reshaped(contents, ids[0], box, rows), ids[0], is_turn_stated=False)


def with_points(contents: Contents, id: ObjectId, box: Box, rows: Rows | None = None) -> Contents:
    found, scan, row = contents.found, contents.scan, contents.found_rows[id]
    if scan is None:
        return contents
    rows = rows_inside(scan, box) if rows is None else rows
    masks, colors = found.masks or (), found.colors.copy()
    if scan.colors is not None and len(rows):
        colors[row] = scan.colors[rows].mean(0)
    return replace(contents, found=replace(found, colors=colors, masks=(*masks[:row], rows.copy, *masks[row + 1 :])))


def with_row(table: ObjectTable, id: ObjectId, label: str, box: Box, score: float = 1.0) -> ObjectTable:
    """One more object, of which the model knows nothing: its features are zeros. Its mask is still to be added."""
    blank = {name: np.zeros((1, *values.shape[1:]), values.dtype) for name, values in table.features.items()}
    if LIKELY_LABELS in blank:
        blank[LIKELY_LABELS] = np.full(blank[LIKELY_LABELS].shape, label)
        blank[LABEL_PROBABILITIES][0, 0] = 1
    return replace(
        table,
        ids=(*table.ids, id),
        labels=(*table.labels, label),
        bounds=np.vstack([table.bounds, box.bounds]),
        scores=np.append(table.scores, score),
        colors=np.vstack([table.colors, np.full(3, np.nan)]),
        features={name: np.concatenate([values, blank[name]]) for name, values in table.features.items()},
        boxes=table.boxes and (*table.boxes, None),
    )


def scan_rows(scan: Scan, indices: np.ndarray) -> Rows:
    """The rows of the scan's points for some of the input's rows, given by number or as a mask."""
    indices = np.flatnonzero(indices) if indices.dtype == bool else np.unique(indices)
    dropped = np.zeros(0, int) if scan.dropped_rows is None else scan.dropped_rows
    count = len(scan.points) - scan.sampled + len(dropped)
    if len(indices) and (indices.dtype.kind not in "iu" or indices[0] < 0 or indices[-1] >= count):
        raise ValueError(f"rows must be whole numbers from 0 to {count - 1}")
    if not len(kept := np.setdiff1d(indices, dropped, assume_unique=True).astype(np.intp)):
        raise ValueError("no point of the scan was chosen")
    return kept - np.searchsorted(dropped, kept)
