"""nerfstudio's transforms.json, which is also how frames are stored in a prepared set."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.files import replacing, write_json
from cross3dvg.scans.frames.capture import (
    NO_READING,
    NOT_PINHOLES,
    OPENGL_TO_OPENCV,
    Capture,
    ColorFile,
    DepthFile,
    Intrinsics,
    intrinsics_from,
    pinhole,
    pose_from,
    resized,
)
from cross3dvg.scans.limits import MAX_FRAMES, check_count
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.storage import Location, blaming, folder_of, load_json, read_bytes, referenced

FILE_NAME = "transforms.json"
SPARSE_POINTS = "sparse_pc.ply"
VERSION_KEY, VERSION = "cross3dvg_version", 1
"""Of our additions to a frame: name, quarter_turns, may_be_sideways and depth_intrinsics."""
DEPTH_SCALE_NAMES = ("depth_unit_scale_factor", "integer_depth_scale", "depth_integer_scale")


def read(folder: Location, entries: dict[str, Location]) -> Capture | None:
    return read_file(entries[FILE_NAME]) if FILE_NAME in entries else None


def read_file(file: Location) -> Capture:
    with blaming(file):
        top = load_json(file)
        if not isinstance(top, dict) or not isinstance(top.get("frames"), list):
            raise ValueError("neither a list of objects, a glTF, nor nerfstudio's transforms.json with its 'frames'")
        if top.get(VERSION_KEY, VERSION) > VERSION:
            raise ValueError("written by a later release of cross3dvg: upgrade to read it")
        check_count(len(top["frames"]), MAX_FRAMES, "frames")
        records = [top | record for record in top["frames"]]
        frames = [frame for record in records if (frame := _frame(folder_of(file), record))]
        # Photographs alone give a reconstruction of any scale.
        capture = Capture(frames, usual_unit="m" if any(frame.read_depth for frame in frames) else None)
        if any("depth_path" in record for record in records):  # NeRFCapture: a phone's world, and held any way.
            capture.pictures_show_up = False
            _drop_unreadable_depth(capture)
        capture.note_dropped(len(records) - len(frames), "whose image is not in the scan's folder")
        if any(record.get("camera_model", "OPENCV") not in ("OPENCV", "PINHOLE") for record in records):
            capture.notes.append(NOT_PINHOLES)
        if "applied_transform" in top and not np.allclose(applied := pose_from(top["applied_transform"]), np.eye(4)):
            capture.to_original_world = np.linalg.inv(applied)
        capture.geometry = referenced(folder_of(file), points := top.get("ply_file_path") or SPARSE_POINTS)
        capture.geometry_yields = "sparse" in points.lower()
        if capture.geometry is None and "ply_file_path" in top:
            capture.notes.append(f"the points {points!r} are not in the scan's folder")
        return capture


def _drop_unreadable_depth(capture: Capture) -> None:
    """NeRFCapture's offline mode saves only a preview of the depth. Its photographs still serve."""
    read_depth = next((frame.read_depth for frame in capture.frames if frame.read_depth), None)
    try:
        if read_depth:
            read_depth()
    except InputError as fault:
        capture.frames = [replace(frame, read_depth=None) for frame in capture.frames]
        capture.notes.append(f"ignored the depth: {fault}")


def _frame(folder: Location, record: dict[str, Any]) -> Frame | None:
    image = referenced(folder, record["file_path"]) or referenced(folder, record["file_path"] + ".png")
    if image is None:
        return None
    color = ColorFile(image)
    size = (int(record["w"]), int(record["h"])) if VERSION_KEY in record else color.size()
    # instant-ngp and NeRFCapture have names of their own.
    depth_name = record.get("depth_file_path") or record.get("depth_path")
    depth = referenced(folder, depth_name) if depth_name else None
    metres_per_unit = next((record[name] for name in DEPTH_SCALE_NAMES if record.get(name)), 0.001)
    return Frame(
        str(record.get("name", image.stem)),
        pose_from(record["transform_matrix"], opengl=True),
        _intrinsics(record, size),
        size,
        color,
        DepthFile(depth, 1 / metres_per_unit) if depth else None,
        intrinsics_from(record["depth_intrinsics"]) if "depth_intrinsics" in record else None,
        int(record.get("quarter_turns", 0)),
        bool(record.get("may_be_sideways", VERSION_KEY not in record)),
    )


def _intrinsics(record: dict[str, Any], size: tuple[int, int]) -> Intrinsics:
    width, height = record.get("w", size[0]), record.get("h", size[1])
    if "fl_x" not in record and "camera_angle_x" in record:
        record = record | {"fl_x": width / 2 / math.tan(record["camera_angle_x"] / 2)}
    focal = record["fl_x"]
    stated = pinhole(focal, record.get("fl_y", focal), record.get("cx", width / 2), record.get("cy", height / 2))
    return resized(stated, (width, height), size)


def write(folder: Path, frames: Iterable[Frame]) -> None:
    records = [_write_frame(folder, f"{index:06d}", frame) for index, frame in enumerate(frames)]
    write_json(folder / FILE_NAME, {VERSION_KEY: VERSION, "camera_model": "OPENCV", "frames": records})


def _write_frame(folder: Path, stem: str, frame: Frame) -> dict[str, Any]:
    from PIL import Image

    (fx, _, cx), (_, fy, cy), _ = frame.intrinsics.tolist()
    record: dict[str, Any] = {"name": frame.name, "file_path": f"images/{stem}.jpg"}
    record |= {"fl_x": fx, "fl_y": fy, "cx": cx, "cy": cy, "w": int(frame.size[0]), "h": int(frame.size[1])}
    record |= {"transform_matrix": (frame.pose @ OPENGL_TO_OPENCV).tolist(), "quarter_turns": frame.quarter_turns}
    if frame.may_be_sideways:
        record["may_be_sideways"] = True
    with replacing(folder / record["file_path"]) as scratch:
        if isinstance(frame.read_color, ColorFile) and frame.read_color.file.name.lower().endswith(".jpg"):
            scratch.write_bytes(read_bytes(frame.read_color.file))
        else:
            Image.fromarray(frame.read_color()).save(scratch, quality=95)
    if frame.read_depth is not None:
        record["depth_file_path"] = f"depth/{stem}.png"
        millimetres = np.rint(frame.read_depth() * 1000).clip(0, NO_READING).astype(np.uint16)
        with replacing(folder / record["depth_file_path"]) as scratch:
            Image.fromarray(millimetres).save(scratch, compress_level=1)
        if frame.depth_intrinsics is not None:
            record["depth_intrinsics"] = frame.depth_intrinsics.tolist()
    return record
