"""Choose a file's reader by its first bytes or its suffix."""

import importlib
import posixpath

import numpy as np

from cross3dvg.scans.limits import MAX_FILE_BYTES, check_count
from cross3dvg.scans.storage import Location, blaming, open_binary, size_of
from cross3dvg.scans.surface import Surface

USD_KINDS = (".usdz", ".usd", ".usda", ".usdc")
BAG_KINDS = (".bag", ".mcap", ".db3")
COLMAP_KINDS = {"points3d.txt": "colmap.read_text", "points3d.bin": "colmap.read_binary"}
"""Told by their whole names."""
# Named, not imported: most of them bring a library that takes longer to import than a PLY takes to read.
READERS = {
    ".ply": "ply.read",
    ".obj": "obj.read",
    ".glb": "gltf.read",
    ".gltf": "gltf.read",
    ".pcd": "pcd.read",
    ".las": "las.read",
    ".laz": "las.read",
    ".e57": "e57.read",
    ".stl": "stl.read",
    **dict.fromkeys(USD_KINDS, "usd.read"),
    ".npy": "arrays.read_npy",
    ".bin": "arrays.read_bin",
    **dict.fromkeys((".xyz", ".xyzrgb", ".xyzn", ".pts", ".asc", ".txt", ".csv", ".tsv"), "text.read"),
}
SIGNATURES = {
    b"ply\n": ".ply",
    b"ply\r": ".ply",
    b"glTF": ".glb",
    b"# .PCD": ".pcd",
    b"LASF": ".las",
    b"ASTM-E57": ".e57",
    b"\x93NUMPY": ".npy",
    b"# 3D point list": "points3d.txt",
    b"PK\x03\x04": ".zip",
}
IMPOSTORS = {
    (b"<!doctype html", b"<html", b"<head", b"<body", b"<?xml"): "is a web page, not a scan: download the file itself",
    (b"version https://git-lfs",): "is a Git LFS pointer, not a scan: fetch the file with 'git lfs pull'",
    (b"\x1f\x8b\x08",): "is compressed with gzip: unpack it first",
}


def suffix_of(file: Location) -> str:
    return posixpath.splitext(file.name)[1].lower()


def kind_of(file: Location) -> str:
    """The suffix that the file ought to have."""
    with blaming(file):
        if not file.is_file():
            raise ValueError("not a regular file" if file.exists() else "no such file or folder")
        with open_binary(file) as stream:
            head = stream.read(512)
        if not head:
            raise ValueError("the file is empty")
        for starts, cause in IMPOSTORS.items():
            if head.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith(starts):
                raise ValueError(cause)
    named = file.name.lower() if file.name.lower() in COLMAP_KINDS else suffix_of(file)
    shown = next((suffix for start, suffix in SIGNATURES.items() if head.startswith(start)), named)
    return named if (named, shown) == (".usdz", ".zip") else shown


def read_surface(file: Location, kind: str | None = None) -> Surface:
    """A file's vertices as stored, with faces that are known to fit them."""
    kind = kind or kind_of(file)
    with blaming(file), np.errstate(all="ignore"):
        if (reader := READERS.get(kind, COLMAP_KINDS.get(kind))) is None:
            raise ValueError(
                f"not a format that can be read: export the scan as one of {' '.join(READERS)}, "
                "or give a ROS bag, or a folder or zip of posed frames"
            )
        check_count(size_of(file), MAX_FILE_BYTES, "bytes")
        module, function = reader.split(".")
        surface: Surface = getattr(importlib.import_module(f"cross3dvg.scans.formats.{module}"), function)(file)
        if surface.faces is not None and not len(surface.faces):
            surface.faces = None
        if surface.faces is not None and not 0 <= surface.faces.min() <= surface.faces.max() < len(surface.points):
            raise ValueError(f"damaged: a face uses a vertex beyond the {len(surface.points):,} that the file holds")
        return surface
