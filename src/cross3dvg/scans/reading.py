"""Open any scan."""

import os
from pathlib import Path

import numpy as np
from jaxtyping import Int
from numpy.typing import ArrayLike

from cross3dvg.errors import InputError
from cross3dvg.files import user_path
from cross3dvg.scans.cleaning import all_finite, drop_broken_textures, drop_false_colors, drop_invalid_points
from cross3dvg.scans.folders import find_geometry, known_up
from cross3dvg.scans.formats.arrays import from_array
from cross3dvg.scans.frames.capture import Capture
from cross3dvg.scans.frames.fusion import fuse
from cross3dvg.scans.frames.layouts import ZIP_KINDS, find_capture, read_capture
from cross3dvg.scans.geometry_files import READERS, kind_of, read_surface
from cross3dvg.scans.sampling import add_samples, color_vertices
from cross3dvg.scans.scan import Frame, Scan
from cross3dvg.scans.storage import Location, blaming, load_json, open_zip, unwrapped
from cross3dvg.scans.surface import Surface

SCAN_SUFFIXES = (*READERS, *ZIP_KINDS, ".sens", ".json")
"""Of the single files that `read_scan` opens."""


def read_scan(source: str | Path | ArrayLike, frames: str | Path | None = None) -> Scan:
    """A file, a scan's folder or zip, posed depth frames, or an (N, 3) or (N, 6) array.

    `frames` adds photographs that are kept elsewhere. Coarse meshes are sampled; invalid points are dropped.
    """
    capture = None if frames is None else read_capture(_path(frames))
    if not isinstance(source, str | os.PathLike):
        with blaming("array"), np.errstate(all="ignore"):
            return _finish(from_array(source), capture, "array")
    path = _path(source)
    with blaming(path), np.errstate(all="ignore"):
        surface, own_capture = _read_path(path, wants_frames=capture is None)
        return _finish(surface, capture or own_capture, _name(path))


def read_frames(path: str | Path) -> tuple[Frame, ...]:
    """The frames with a valid pose in a folder, a zip, a .sens stream or a transforms.json."""
    return tuple(read_capture(_path(path)).frames)


def read_mesh(path: str | Path) -> Scan:
    """A file's vertices in their stored count and order, for labels that go by them. Nothing is sampled or dropped."""
    return _read_intact(_path(path))[0]


def read_labelled_ply(path: str | Path) -> tuple[Scan, Int[np.ndarray, " points"]]:
    """As `read_mesh`, with each vertex's stored `objectId`, or -1 if there is none. For datasets alone."""
    scan, object_ids = _read_intact(_path(path))
    return scan, np.full(len(scan.points), -1, np.int32) if object_ids is None else object_ids


def _path(source: str | os.PathLike) -> Path:
    if "://" in os.fspath(source):
        raise InputError(f"{source}: is an address, not a file: download the scan first")
    if not os.fspath(source):
        raise InputError("the scan's path is empty")
    return user_path(source)


def _name(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.stem


def _read_intact(path: Path) -> tuple[Scan, np.ndarray | None]:
    surface = read_surface(path)
    if not all_finite(surface):
        raise InputError(f"{path}: some vertices have no finite coordinates")
    drop_broken_textures(surface)
    color_vertices(surface)
    return _to_scan(surface, None, path.stem), surface.object_ids


def _read_path(path: Path, wants_frames: bool) -> tuple[Surface, Capture | None]:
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
    if not wants_frames or not known_up(path):
        return surface, None
    found, fault = _look_for_frames(path.parent)
    if fault:
        surface.notes.append(f"ignored the frames: {fault}")
    return surface, found


def _is_gltf(file: Location) -> bool:
    top = load_json(file)
    return isinstance(top, dict) and "asset" in top


def _read_folder(folder: Location) -> tuple[Surface, Capture | None]:
    capture, fault = _look_for_frames(folder)
    file = capture.geometry if capture and capture.geometry else find_geometry(folder, bool(capture or fault))
    if file is not None:
        surface = _read_geometry(file)
        if fault:
            surface.notes.append(f"ignored the frames: {fault}")
        return surface, capture
    if capture is None:
        raise fault or InputError(f"{folder}: holds no mesh, point cloud or posed frames; name one scan or its folder")
    return fuse(capture), capture


def _look_for_frames(folder: Location) -> tuple[Capture | None, InputError | None]:
    """Frames that nobody asked for must not keep a sound mesh from opening."""
    try:
        return find_capture(folder), None
    except InputError as fault:
        return None, fault


def _surface_of(capture: Capture) -> Surface:
    return fuse(capture) if capture.geometry is None else _read_geometry(capture.geometry)


def _read_geometry(file: Location, kind: str | None = None) -> Surface:
    surface = read_surface(file, kind)
    if up := known_up(file):
        surface.usual_up, surface.usual_unit = up, "m"
    return surface


def _finish(surface: Surface, capture: Capture | None, name: str) -> Scan:
    drop_invalid_points(surface)
    drop_false_colors(surface)
    drop_broken_textures(surface)
    color_vertices(surface)
    add_samples(surface)
    return _to_scan(surface, capture, name)


def _to_scan(surface: Surface, capture: Capture | None, name: str) -> Scan:
    capture = capture or Capture([], usual_unit=None)
    return Scan(
        surface.points,
        surface.colors,
        surface.faces,
        tuple(capture.frames),
        name,
        surface.usual_up or capture.usual_up,
        surface.usual_unit or capture.usual_unit,
        tuple(dict.fromkeys(capture.notes + surface.notes)),
        tuple(surface.materials),
        surface.dropped_rows,
        surface.sampled,
    )
