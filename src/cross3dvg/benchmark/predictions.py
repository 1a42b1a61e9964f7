"""Predictions in the format of the ScanRefer benchmark's submissions: pred.json, alone or in a zip."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.benchmark.outcomes import NO_BOX, Outcome
from cross3dvg.benchmark.tasks import ScoringTask
from cross3dvg.datasets.classes import OTHERS
from cross3dvg.datasets.descriptions import Key, key_name, named_fields, parse_target, plain_id
from cross3dvg.errors import InputError
from cross3dvg.files import note_read, read_json, replacing, write_json
from cross3dvg.geometry.boxes import Bounds, enclosing
from cross3dvg.objects.records import MAX_COORDINATE

NAME_IN_ZIP = "pred.json"
MAX_UNZIPPED_BYTES = 2**30
# The submission's corner order, as columns of a bounds array: +++ +-+ --+ -++ ++- +-- --- -+-
CORNER_COLUMNS = np.array([[3, 4, 5], [3, 1, 5], [0, 1, 5], [0, 4, 5], [3, 4, 2], [3, 1, 2], [0, 1, 2], [0, 4, 2]])


def read_predictions(path: Path) -> dict[Key, Bounds | None]:
    """Each description's box; None where an entry has none."""
    note_read(path)
    if path.suffix.lower() == ".7z":
        raise InputError(f"{path}: unpack the 7z archive, and give the {NAME_IN_ZIP} inside it")
    entries = _read_zip(path) if path.suffix.lower() == ".zip" else read_json(path)
    if not isinstance(entries, list):
        raise InputError(f'{path}: expected a list of {{"scene_id", "object_id", "ann_id", "bbox"}} entries')
    corners: dict[Key, np.ndarray | None] = {}
    for number, entry in enumerate(entries, 1):
        try:
            key, box = _parse(entry)
            if key in corners:
                raise ValueError(f"it is the second prediction for {key_name(key)}")
        except ValueError as error:
            raise InputError(f"{path}: entry {number}: {error}") from error
        corners[key] = box
    given = {key: box for key, box in corners.items() if box is not None}
    bounds = enclosing(np.array(list(given.values())).reshape(-1, 8, 3))
    if len(unusable := np.flatnonzero(~(np.abs(bounds) < MAX_COORDINATE).all(axis=1))):
        raise InputError(f'{path}: the "bbox" of {key_name(list(given)[unusable[0]])} is not finite')
    return dict.fromkeys(corners) | dict(zip(given, bounds, strict=True))


def write_predictions(path: Path, task: ScoringTask, outcomes: Sequence[Outcome]) -> None:
    """One entry for each of the task's descriptions; a point at the origin stands for no answer."""
    classes = task.prepared.classes("18")
    entries = [
        {
            "scene_id": outcome.scene_id,
            "object_id": str(outcome.object_id),
            "ann_id": outcome.ann_id,
            "bbox": np.array(outcome.box or NO_BOX)[CORNER_COLUMNS].tolist(),
            "unique_multiple": int("multiple" in outcome.subsets),
            "others": int(classes.class_of(outcome.true_label or item.object_name) == OTHERS),
        }
        for item, outcome in zip(task.descriptions, outcomes, strict=True)
    ]
    if path.suffix.lower() != ".zip":
        write_json(path, entries)
        return
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(NAME_IN_ZIP, json.dumps(entries))


def _read_zip(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".json") and Path(name).name[0] != "."]
            names = [name for name in names if Path(name).name == NAME_IN_ZIP] or names
            if len(names) != 1:
                raise ValueError(f"expected one {NAME_IN_ZIP} inside, found {len(names)} JSON files")
            if archive.getinfo(names[0]).file_size > MAX_UNZIPPED_BYTES:
                raise ValueError(f"{names[0]} is over {MAX_UNZIPPED_BYTES >> 20:,} MiB")
            return json.loads(archive.read(names[0]))
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _parse(entry: Any) -> tuple[Key, np.ndarray | None]:
    fields = named_fields(entry, ("scene_id", "object_id", "ann_id"))
    key = (*parse_target(fields), plain_id(fields["ann_id"]))
    if not fields.get("bbox"):
        if not any(name.strip().lower() == "bbox" for name in entry):
            raise ValueError('it has no "bbox"')
        return key, None
    try:
        corners = np.array(fields["bbox"], dtype=float)
    except (TypeError, ValueError, OverflowError):
        corners = np.empty(0)
    if corners.shape != (8, 3):
        raise ValueError(f'"bbox" must be eight [x, y, z] corners, not {str(fields["bbox"])[:60]}')
    return key, corners
