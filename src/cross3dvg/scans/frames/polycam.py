"""Polycam's raw export."""

import numpy as np

from cross3dvg.scans.frames.capture import (
    IMAGE_SUFFIXES,
    Capture,
    ColorFile,
    DepthFile,
    Pose,
    by_stem,
    pinhole,
    pose_from,
)
from cross3dvg.scans.limits import MAX_FRAMES, check_count
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.storage import Location, blaming, children, folder_of, load_json


def read(folder: Location, entries: dict[str, Location]) -> Capture | None:
    if "keyframes" in entries:
        entries = children(entries["keyframes"])
    elif folder.name.lower() == "keyframes":
        folder = folder_of(folder)
    else:
        return None
    parts = {name: children(entry) for name, entry in entries.items()}
    prefix = "corrected_" if parts.get("corrected_cameras") and parts.get("corrected_images") else ""
    cameras = by_stem(parts.get(f"{prefix}cameras", {}), (".json",))
    images = by_stem(parts.get(f"{prefix}images", {}), IMAGE_SUFFIXES)
    depths, confidences = (by_stem(parts.get(name, {}), (".png",)) for name in ("depth", "confidence"))
    check_count(len(cameras), MAX_FRAMES, "frames")
    to_mesh, frames = _alignment(folder / "mesh_info.json"), []
    for name in (name for name in cameras if name in images):
        with blaming(cameras[name]), np.errstate(invalid="ignore"):
            camera = load_json(cameras[name])
            pose = pose_from([camera[f"t_{row}{column}"] for row in range(3) for column in range(4)], opengl=True)
            intrinsics = pinhole(camera["fx"], camera["fy"], camera["cx"], camera["cy"])
            size = (int(camera["width"]), int(camera["height"]))
            depth = DepthFile(depths[name], confidence=confidences.get(name)) if name in depths else None
            frame = Frame(name, to_mesh @ pose, intrinsics, size, ColorFile(images[name]), depth)
            frames.append(frame.turned_upright(1))
    capture = Capture(frames, "+y")
    capture.note_dropped(len(cameras) - len(frames), "without a colour image")
    return capture


def _alignment(file: Location) -> Pose:
    """From the cameras' world to the mesh's."""
    if not file.is_file():
        return np.eye(4)
    with blaming(file):
        return np.array(load_json(file).get("alignmentTransform", np.eye(4)), float).reshape(4, 4).T
