"""Some of a scene's objects, without the room, as a mesh or a cloud."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.grounding.contents import Contents
from cross3dvg.objects.records import ObjectId
from cross3dvg.rendering.parts import part_of
from cross3dvg.scans.writing import WRITABLE_SUFFIXES, write_scan


def write_objects(path: Path, contents: Contents, ids: Sequence[ObjectId]) -> None:
    if path.suffix.lower() not in (".glb", *WRITABLE_SUFFIXES):
        raise InputError(f"{path}: an export's name must end in .glb, {', '.join(WRITABLE_SUFFIXES)}")
    masks = [rows for id in ids if (rows := contents.point_rows(id)) is not None and len(rows)]
    if contents.scan is None or not masks:
        raise InputError(f"{path}: the object has no points to export")
    part = part_of(contents.scan, np.concatenate(masks))
    if path.suffix.lower() != ".glb":
        write_scan(path, replace(part, points=contents.room.to_input(part.points)))
        return
    from cross3dvg.rendering.glb import encode_glb

    with replacing(path) as scratch:
        scratch.write_bytes(encode_glb(part, name=contents.table.labels[contents.rows[ids[0]]], is_part=True))
