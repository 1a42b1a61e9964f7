"""Recognise a layout of frames."""

from cross3dvg.errors import InputError
from cross3dvg.scans.frames import colmap, nerfstudio, numbered, polycam, record3d, scanner_app, sens
from cross3dvg.scans.frames.capture import Capture, LayoutReader, drop_lost_poses, up_from_cameras
from cross3dvg.scans.geometry_files import kind_of
from cross3dvg.scans.storage import Location, blaming, children, open_zip, unwrapped

LAYOUTS: tuple[LayoutReader, ...] = (
    nerfstudio.read,
    polycam.read,
    record3d.read,
    scanner_app.read,
    numbered.read,
    colmap.read,
)
INNER_FOLDERS = ("sequence", "frames")
ZIP_KINDS = (".zip", ".r3d")


def read_capture(source: Location) -> Capture:
    """The frames in a folder, a zip, a .sens stream or a transforms.json."""
    kind = None if source.is_dir() else kind_of(source)
    capture: Capture | None = None
    if kind is None or kind in ZIP_KINDS:
        capture = find_capture(unwrapped(open_zip(source) if kind else source))
    elif kind in (".sens", ".json"):
        capture = _finished(sens.read(source) if kind == ".sens" else nerfstudio.read_file(source), source)
    if capture is None:
        raise InputError(
            f"{source}: found no posed frames in the layout of ScanNet, 3RScan, 7-Scenes, nerfstudio, Polycam, "
            "Record3D, 3D Scanner App or COLMAP"
        )
    return capture


def find_capture(folder: Location) -> Capture | None:
    """The frames that a folder holds, or keeps beside its mesh."""
    with blaming(folder):
        entries = children(folder)
        capture = _in_folder(folder, entries)
        for name in INNER_FOLDERS:
            if capture is None and name in entries:
                inner = unwrapped(entries[name])
                capture = _in_folder(inner, children(inner))
        if capture is None and "sequence.zip" in entries:
            inner = unwrapped(open_zip(entries["sequence.zip"]))
            capture = _in_folder(inner, children(inner))
        streams = [file for name, file in entries.items() if name.endswith(".sens")]
        if capture is None and len(streams) == 1:
            capture = sens.read(streams[0])
        return None if capture is None else _finished(capture, folder)


def _in_folder(folder: Location, entries: dict[str, Location]) -> Capture | None:
    return next(filter(None, (read(folder, entries) for read in LAYOUTS)), None)


def _finished(capture: Capture, source: Location) -> Capture:
    drop_lost_poses(capture)
    if not capture.frames and capture.geometry is None:
        raise InputError(f"{source}: " + "; ".join(["has no usable frames", *capture.notes]))
    if capture.usual_up is None and capture.frames and capture.pictures_show_up:
        capture.usual_up = up_from_cameras(capture.frames)
    return capture
