"""Folders with a text file a pose: ScanNet's exports, 3RScan's sequences and 7-Scenes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.scans.frames.capture import (
    IMAGE_SUFFIXES,
    Capture,
    ColorFile,
    DepthFile,
    Intrinsics,
    by_stem,
    intrinsics_from,
    pinhole,
    pose_from,
    resized,
)
from cross3dvg.scans.limits import MAX_FRAMES, check_count
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.storage import Location, blaming, children, folder_of, read_text

INTRINSICS_NAMES = ("intrinsic.txt", "intrinsics.txt", "camera-intrinsics.txt", "intrinsic_color.txt")
KINECT = (585, 585, 320, 240)
"""7-Scenes is published without intrinsics, and its makers give these."""

Files = dict[str, Location]


@dataclass
class Calibration:
    color: Intrinsics
    depth: Intrinsics | None = None
    units_per_metre: float = 1000
    quarter_turns: int = 0
    usual_up: str | None = None
    note: str | None = None


def read(folder: Location, entries: Files) -> Capture | None:
    poses, colors, depths = _find_files(entries)
    if not poses or not (colors or depths):
        return None
    check_count(len(poses), MAX_FRAMES, "frames")
    names = [name for name in poses if name in colors]
    if not names:
        raise InputError(f"{folder}: none of its {len(poses):,} poses has a colour image")
    size = ColorFile(colors[names[0]]).size()
    camera = _find_camera(folder, entries, size)
    frames = []
    for name in names:
        with blaming(poses[name]):
            pose = pose_from(_numbers(read_text(poses[name])))
        depth = DepthFile(depths[name], camera.units_per_metre) if name in depths else None
        color = ColorFile(colors[name])
        frames.append(Frame(name, pose, camera.color, size, color, depth, camera.depth, camera.quarter_turns))
    capture = Capture(frames, camera.usual_up, notes=[camera.note] if camera.note else [])
    capture.note_dropped(len(poses) - len(names), "without a colour image")
    capture.note_dropped(len(colors) - len(names), "without a pose")
    return capture


def _find_files(entries: Files) -> tuple[Files, Files, Files]:
    """Poses, colour images and depth images, by frame."""
    if "pose" in entries:
        poses, colors, depths = (
            children(entries[name]) if name in entries else {} for name in ("pose", "color", "depth")
        )
        return by_stem(poses, (".txt",)), by_stem(colors, IMAGE_SUFFIXES), by_stem(depths, (".png", ".pgm"))
    if poses := by_stem(entries, (".pose.txt",)):
        colors = by_stem(entries, tuple(f".color{suffix}" for suffix in IMAGE_SUFFIXES))
        return poses, colors, by_stem(entries, (".depth.png", ".depth.pgm"))
    poses = {name: file for name, file in by_stem(entries, (".txt",)).items() if name.isdecimal()}
    return poses, by_stem(entries, (".jpg", ".jpeg")), by_stem(entries, (".png",))


def _numbers(text: str) -> list[float]:
    # Windows programs spell lost tracking "-1.#INF" or "1.#QNAN".
    return [np.nan if "#" in word else float(word) for word in text.replace(",", " ").split()]


def _settings(file: Location) -> dict[str, str]:
    pairs = (line.partition("=") for line in read_text(file).splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _matrix(file: Location) -> Intrinsics:
    with blaming(file):
        return intrinsics_from(_numbers(read_text(file)))


def _find_camera(folder: Location, entries: Files, size: tuple[int, int]) -> Calibration:
    if "_info.txt" in entries:
        return _camera_from_info(entries["_info.txt"], size)
    is_scannet = not any(name.endswith(".pose.txt") for name in entries)
    usual_up = "+z" if is_scannet else None
    nearby = entries | (children(entries["intrinsic"]) if "intrinsic" in entries else {})
    files = [nearby[name] for name in INTRINSICS_NAMES if name in nearby]
    # ScanNet's frames_square and 3DMatch keep one file beside the folders that it serves.
    above = folder_of(folder.resolve() if isinstance(folder, Path) else folder)
    if file := next(iter(files or [above / name for name in INTRINSICS_NAMES if (above / name).is_file()]), None):
        depth = _matrix(nearby["intrinsic_depth.txt"]) if "intrinsic_depth.txt" in nearby else None
        return _fitted(Calibration(_matrix(file), depth, usual_up=usual_up), size)
    if not is_scannet and size == (640, 480):
        return Calibration(pinhole(*KINECT), note="found no camera-intrinsics.txt: assumed the Kinect of 7-Scenes")
    raise InputError(f"{folder}: the frames lack the camera's intrinsics (intrinsic.txt, or 3RScan's _info.txt)")


def _fitted(camera: Calibration, size: tuple[int, int]) -> Calibration:
    """ScanNet's exporter shrinks the images on request, but writes the full-size intrinsics all the same."""
    centre = camera.color[:2, 2]
    if np.abs(2 * centre / size - 1).max() < 0.25 or centre.min() < 1:
        return camera
    full_size = (round(2 * centre[0] + 1), round(2 * centre[1] + 1))
    camera.color, camera.depth = resized(camera.color, full_size, size), None
    camera.note = f"the intrinsics suit images of about {full_size[0]}×{full_size[1]}: scaled them to the frames' size"
    return camera


def _camera_from_info(file: Location, size: tuple[int, int]) -> Calibration:
    with blaming(file):
        info = _settings(file)
        color = intrinsics_from(_numbers(info["m_calibrationColorIntrinsic"]))
        color = resized(color, (int(info["m_colorWidth"]), int(info["m_colorHeight"])), size)
        depth = intrinsics_from(_numbers(info["m_calibrationDepthIntrinsic"]))
        # ScanNet's C++ exporter writes this file too, for pictures that are upright.
        sideways = "structure" not in info.get("m_sensorName", "").lower()
        return Calibration(color, depth, float(info.get("m_depthShift", 1000)), int(sideways), "+z")
