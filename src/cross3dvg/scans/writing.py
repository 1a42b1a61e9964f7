"""Save scans and frames."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
from jaxtyping import Int

from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.scans.scan import Frame, Scan

PLY_TYPES = {"<f4": "float", "<f8": "double", "u1": "uchar", "<i4": "int"}
TEXT_DELIMITERS = {".xyz": " ", ".txt": " ", ".csv": ","}
WRITABLE_SUFFIXES = (".ply", ".npy", *TEXT_DELIMITERS)
FAR_FROM_ORIGIN = 1000
"""Past it, single precision is coarser than a tenth of a millimetre."""


def write_scan(path: str | Path, scan: Scan, object_ids: Int[np.ndarray, " points"] | None = None) -> None:
    """Save points and colours in the format of the suffix.

    A PLY also keeps the faces or, given `object_ids`, those in their place: the layout of a prepared set.
    """
    suffix = Path(path).suffix.lower()
    allowed = WRITABLE_SUFFIXES if object_ids is None else (".ply",)
    if suffix not in allowed:
        raise InputError(f"{path}: cannot be written in this format: use {', '.join(allowed)}")
    if object_ids is not None and len(object_ids) != len(scan.points):
        raise InputError(f"{scan.name}: {len(object_ids):,} labels do not match its {len(scan.points):,} points")
    with replacing(path) as scratch, scratch.open("wb") as stream:
        if suffix == ".ply":
            _write_ply(stream, scan, object_ids)
            return
        table = scan.points if scan.colors is None else np.hstack([scan.points, scan.colors])
        if suffix == ".npy":
            np.save(stream, table)
        else:
            width, delimiter = table.shape[1], TEXT_DELIMITERS[suffix]
            header = ",".join("xyzrgb"[:width]) if suffix == ".csv" else ""
            np.savetxt(stream, table, (["%.6f"] * 3 + ["%d"] * 3)[:width], delimiter, header=header, comments="")


def _write_ply(stream: IO[bytes], scan: Scan, object_ids: Int[np.ndarray, " points"] | None) -> None:
    is_far = max(scan.points.max(initial=0), -scan.points.min(initial=0)) > FAR_FROM_ORIGIN
    columns = [(name, "<f8" if is_far else "<f4", axis) for name, axis in zip("xyz", scan.points.T, strict=True)]
    if scan.colors is not None:
        columns += [(name, "u1", values) for name, values in zip(("red", "green", "blue"), scan.colors.T, strict=True)]
    if object_ids is not None:
        columns.append(("objectId", "<i4", object_ids))
    tables = [np.rec.fromarrays([values for *_, values in columns], [(name, kind) for name, kind, _ in columns])]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(scan.points)}"]
    header += [f"property {PLY_TYPES[kind]} {name}" for name, kind, _ in columns]
    if scan.faces is not None and object_ids is None:
        header += [f"element face {len(scan.faces)}", "property list uchar int vertex_indices"]
        tables.append(np.rec.fromarrays([np.full(len(scan.faces), 3), *scan.faces.T], formats="u1,<i4,<i4,<i4"))
    stream.write("\n".join([*header, "end_header\n"]).encode())
    for table in tables:
        stream.write(table.data)


def write_frames(folder: str | Path, frames: Iterable[Frame]) -> None:
    """Save frames as nerfstudio lays them out, so that `read_frames(folder)` gives them back."""
    from cross3dvg.scans.frames import nerfstudio

    nerfstudio.write(Path(folder), frames)
