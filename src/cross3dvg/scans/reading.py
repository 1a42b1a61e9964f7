"""Open any scan."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int
from numpy.typing import ArrayLike

from cross3dvg.errors import InputError
from cross3dvg.files import user_path
from cross3dvg.scans.cleaning import all_finite, drop_false_colors, drop_invalid_points
from cross3dvg.scans.folders import find_bag, find_geometry, known_up
from cross3dvg.scans.formats.arrays import from_array
from cross3dvg.scans.frames.capture import Capture
from cross3dvg.scans.frames.layouts import ZIP_KINDS, find_capture, read_capture
from cross3dvg.scans.frames.worlds import match_world
from cross3dvg.scans.geometry_files import BAG_KINDS, COLMAP_KINDS, READERS, USD_KINDS, kind_of, read_surface
from cross3dvg.scans.painting import needs_painting, paint
from cross3dvg.scans.sampling import add_samples
from cross3dvg.scans.scan import Frame, Scan
from cross3dvg.scans.storage import Location, blaming, load_json, open_zip, unwrapped
from cross3dvg.scans.surface import Surface

SCAN_SUFFIXES = (*READERS, *ZIP_KINDS, *BAG_KINDS, ".sens", ".json")
"""Of the single files that `read_scan` opens."""
DENSE_CLOUD = 1_000_000
"""Points. A capture's own cloud of this many is not weighed against its depth images."""


def read_scan(source: str | Path | ArrayLike, frames: str | Path | None = None) -> Scan:
    """A file, a scan's folder or zip, posed depth frames, a bag, or an array of points with or without colours.

    `frames` adds photographs that are kept elsewhere. Coarse meshes are sampled; invalid points are dropped.
    A bag's topic may follow its path, as in "run.bag:/lidar/points".
    """
    capture = None if frames is None else _read_capture(_path(frames))
    if not isinstance(source, str | os.PathLike):
        with blaming("array"), np.errstate(all="ignore"):
            return _finish(from_array(source), capture, "array")
    path, topic = split_topic(_path(source))
    with blaming(path), np.errstate(all="ignore"):
        surface, own_capture = _read_path(path, topic, wants_frames=capture is None)
        return _finish(surface, capture or own_capture, _name(path))


def read_frames(path: str | Path) -> tuple[Frame, ...]:
    """The frames with a valid pose in a folder, a zip, a bag, a .sens stream or a transforms.json."""
    capture = _read_capture(_path(path))
    match_world(capture)
    return tuple(capture.frames)


def read_mesh(path: str | Path) -> Scan:
    """A file's vertices in their stored count and order, for labels that go by them. Nothing is sampled or dropped."""
    return _read_intact(_path(path))[0]


def read_labelled_ply(path: str | Path) -> tuple[Scan, Int[np.ndarray, " points"]]:
    """As `read_mesh`, with each vertex's stored `objectId`, or -1 if there is none. For datasets alone."""
    scan, object_ids = _read_intact(_path(path))
    return scan, np.full(len(scan.points), -1, np.int32) if object_ids is None else object_ids


def read_room_plan(path: str | Path) -> dict[str, Any] | None:
    """Apple RoomPlan's export as the content of an objects JSON; None for any other file."""
    file = user_path(path)
    if file.suffix.lower() not in USD_KINDS or file.is_dir() or kind_of(file) not in USD_KINDS:
        return None
    from cross3dvg.scans.formats import room_plan

    with blaming(file):
        return room_plan.read(file)


def split_topic(path: Path) -> tuple[Path, str | None]:
    """The file or folder, and the topic that follows it after a colon."""
    bag, _, topic = path.as_posix().rpartition(":")
    if bag and topic and not os.path.lexists(path) and os.path.lexists(bag):
        return Path(bag), topic
    return path, None


def _path(source: str | os.PathLike) -> Path:
    if "://" in os.fspath(source):
        raise InputError(f"{source}: is an address, not a file: download the scan first")
    if not os.fspath(source):
        raise InputError("the scan's path is empty")
    return user_path(source)


def _name(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def _read_capture(source: Path) -> Capture:
    path, topic = split_topic(source)
    with blaming(path), np.errstate(all="ignore"):
        if (bag := find_bag(path)) is None:
            return read_capture(source)
        capture = _read_bag(bag, topic)[1]
        if not capture.frames:
            raise ValueError("holds no colour images with camera info and a pose")
        return capture


def _read_intact(path: Path) -> tuple[Scan, np.ndarray | None]:
    surface = read_surface(path)
    if not all_finite(surface):
        raise InputError(f"{path}: some vertices have no finite coordinates")
    return _to_scan(surface, None, path.stem), surface.object_ids


def _read_path(path: Path, topic: str | None, wants_frames: bool) -> tuple[Surface, Capture | None]:
    if (bag := find_bag(path)) is not None:
        return _read_bag(bag, topic)
    if topic is not None:
        raise ValueError(f"is not a ROS bag, so it has no topic {topic!r}")
    if path.is_dir():
        return _read_folder(unwrapped(path))
    kind = kind_of(path)
    if kind in ZIP_KINDS:
        return _read_folder(unwrapped(open_zip(path)))
    if kind == ".json" and _is_gltf(path):
        kind = ".gltf"
    if kind in (".sens", ".json"):
        capture = read_capture(path)
        return _surface_of(capture), capture
    surface = _read_geometry(path, kind)
    if not wants_frames or not (known_up(path) or kind in COLMAP_KINDS):
        return surface, None
    found, fault = _look_for_frames(path.parent)
    if fault:
        surface.notes.append(f"ignored the frames: {fault}")
    return surface, found


def _read_bag(bag: Location, topic: str | None) -> tuple[Surface, Capture]:
    from cross3dvg.scans.bags.reading import read_bag

    return read_bag(bag, topic)


def _is_gltf(file: Location) -> bool:
    top = load_json(file)
    return isinstance(top, dict) and "asset" in top


def _read_folder(folder: Location) -> tuple[Surface, Capture | None]:
    capture, fault = _look_for_frames(folder)
    file = None
    if not capture or not capture.geometry:
        file = find_geometry(folder, bool(capture or fault))
    elif capture.geometry_yields:
        file = find_geometry(folder, True, rather_than=capture.geometry)
    if file is not None:
        surface = _read_geometry(file)
        if fault:
            surface.notes.append(f"ignored the frames: {fault}")
        return surface, capture
    if capture is not None:
        return _surface_of(capture), capture
    if (bag := find_bag(folder, inside=True)) is not None:
        return _read_bag(bag, None)
    raise fault or InputError(f"{folder}: holds no mesh, point cloud or posed frames; name one scan or its folder")


def _look_for_frames(folder: Location) -> tuple[Capture | None, InputError | None]:
    """Frames that nobody asked for must not keep a sound mesh from opening."""
    try:
        return find_capture(folder), None
    except InputError as fault:
        return None, fault


def _surface_of(capture: Capture) -> Surface:
    """A capture's own points or its fused depth, whichever shows more. They share its cameras' world."""
    capture.to_original_world = None
    named = None if capture.geometry is None else _read_geometry(capture.geometry)
    has_depth = any(frame.read_depth for frame in capture.frames)
    if named is not None and (not has_depth or named.faces is not None or len(named.points) >= DENSE_CLOUD):
        return named
    from cross3dvg.scans.frames.fusion import fuse

    if named is None:
        return fuse(capture)
    trial = replace(capture, notes=[*capture.notes])
    try:
        fused = fuse(trial)
    except ValueError as fault:
        named.notes.append(f"ignored the depth: {fault}")
        return named
    if len(fused.points) <= len(named.points):
        return named
    capture.frames, capture.notes = trial.frames, trial.notes
    return fused


def _read_geometry(file: Location, kind: str | None = None) -> Surface:
    surface = read_surface(file, kind)
    if up := known_up(file):
        surface.usual_up, surface.usual_unit = up, "m"
    return surface


def _finish(surface: Surface, capture: Capture | None, name: str) -> Scan:
    drop_invalid_points(surface)
    drop_false_colors(surface)
    add_samples(surface)
    if capture is not None:
        match_world(capture, surface.points)
    return _to_scan(surface, capture, name)


def _to_scan(surface: Surface, capture: Capture | None, name: str) -> Scan:
    capture = capture or Capture([], usual_unit=None)
    is_unpainted = needs_painting(surface)
    scan = Scan(
        surface.points,
        None if is_unpainted else surface.colors,
        surface.faces,
        tuple(capture.frames),
        name,
        surface.usual_up or capture.usual_up,
        surface.usual_unit or capture.usual_unit,
        tuple(dict.fromkeys(capture.notes + surface.notes)),
        tuple(surface.materials),
        surface.dropped_rows,
        surface.sampled,
        surface.unit_is_declared,
    )
    return scan.painted_by(partial(paint, surface)) if is_unpainted else scan
