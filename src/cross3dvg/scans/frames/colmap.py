"""A COLMAP model, as text or binary, with the photographs of its project."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cross3dvg.scans.frames.capture import NOT_PINHOLES, Capture, ColorFile, Intrinsics, pinhole, resized
from cross3dvg.scans.limits import MAX_FRAMES, check_count
from cross3dvg.scans.placing import placement_from
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.storage import Location, blaming, children, folder_of, read_bytes, read_text, referenced, size_of

# In the order of their numbers in binary files, with how many parameters each has.
MODELS = {
    "SIMPLE_PINHOLE": 3, "PINHOLE": 4, "SIMPLE_RADIAL": 4, "RADIAL": 5, "OPENCV": 8, "OPENCV_FISHEYE": 8,
    "FULL_OPENCV": 12, "FOV": 5, "SIMPLE_RADIAL_FISHEYE": 4, "RADIAL_FISHEYE": 5, "THIN_PRISM_FISHEYE": 12,
    "RAD_TAN_THIN_PRISM_FISHEYE": 16,
}  # fmt: skip
MODEL_FOLDERS = ("sparse", "colmap")
DENSE_CLOUDS = ("fused.ply", "dense/fused.ply", "dense/0/fused.ply")
KEYPOINT_BYTES = 24

Files = dict[str, Location]


class Lens(NamedTuple):
    model: str
    size: tuple[int, int]
    intrinsics: Intrinsics


class Photograph(NamedTuple):
    name: str
    lens: int
    to_camera: Sequence[float]
    """A quaternion with w first, then a translation."""


def read(folder: Location, entries: Files) -> Capture | None:
    models = list(_models(folder, entries))
    if not models:
        return None
    model, files = max(models, key=lambda found: size_of(_part(found[1], "points3d") or found[0]))
    homes = _homes(model)
    dense = (file for home in homes for name in DENSE_CLOUDS if (file := referenced(home, name)))
    # Photographs alone give a reconstruction of any scale.
    capture = Capture([], usual_unit=None, geometry=next(dense, _part(files, "points3d")), geometry_yields=True)
    if len(models) > 1:
        capture.notes.append(f"read the largest of {len(models)} separate reconstructions, {model.name!r}")
    if (cameras := _part(files, "cameras")) and (images := _part(files, "images")):
        _add_frames(capture, cameras, images, [home / "images" for home in homes] + homes[:1])
    return capture


def _part(files: Files, name: str) -> Location | None:
    return files.get(f"{name}.bin") or files.get(f"{name}.txt")


def _is_model_folder(name: str) -> bool:
    return name.lower() in MODEL_FOLDERS or name.isdecimal()


def _models(folder: Location, entries: Files, depth: int = 0) -> Iterator[tuple[Location, Files]]:
    """Here, or in sparse/, sparse/N/ or colmap/sparse/N/."""
    if _part(entries, "points3d"):
        yield folder, entries
    elif depth < 3:
        is_inside = depth > 0 or folder.name.lower() in MODEL_FOLDERS
        for name, entry in entries.items():
            if name in MODEL_FOLDERS or (is_inside and name.isdecimal()):
                yield from _models(entry, children(entry), depth + 1)


def _homes(model: Location) -> list[Location]:
    """The model's folder, and those above it as far as the project's."""
    homes = [model.resolve() if isinstance(model, Path) else model]
    while len(homes) < 4 and (_is_model_folder(homes[-1].name) or folder_of(homes[-1]).name.lower() == "sparse"):
        homes.append(folder_of(homes[-1]))
    return homes


def _add_frames(capture: Capture, cameras: Location, images: Location, albums: list[Location]) -> None:
    with blaming(cameras):
        lenses = dict(_binary_lenses(cameras) if cameras.name.endswith("bin") else _text_lenses(cameras))
    with blaming(images):
        listed = list(_binary_photographs(images) if images.name.endswith("bin") else _text_photographs(images))
        check_count(len(listed), MAX_FRAMES, "frames")
        sizes: dict[int, tuple[int, int]] = {}
        for name, number, (w, x, y, z, *shift) in sorted(listed):
            if file := next((file for album in albums if (file := referenced(album, name))), None):
                color, lens, to_camera = ColorFile(file), lenses[number], placement_from((x, y, z, w), shift)
                size = sizes[number] = sizes.get(number) or color.size()  # They may have been shrunk since.
                pose = np.linalg.inv(to_camera) if np.isfinite(to_camera).all() else to_camera
                intrinsics = resized(lens.intrinsics, lens.size, size)
                capture.frames.append(Frame(file.stem, pose, intrinsics, size, color, may_be_sideways=True))
    capture.note_dropped(len(listed) - len(capture.frames), "whose image is not in the project's images folder")
    if any("FISHEYE" in lenses[number].model for number in sizes):
        capture.notes.append(NOT_PINHOLES)


def _lens(model: str, width: int, height: int, numbers: Sequence[float]) -> Lens:
    has_one_focal_length = model.startswith(("SIMPLE_", "RADIAL"))
    fx, fy, cx, cy = (numbers[0], *numbers[:3]) if has_one_focal_length else numbers[:4]
    return Lens(model, (width, height), pinhole(fx, fy, cx - 0.5, cy - 0.5))  # COLMAP counts from the pixel's corner.


def _rows(file: Location) -> Iterator[str]:
    return (line.strip() for line in read_text(file).splitlines() if not line.startswith("#"))


def _text_lenses(file: Location) -> Iterator[tuple[int, Lens]]:
    for number, model, width, height, *numbers in map(str.split, filter(None, _rows(file))):
        yield int(number), _lens(model, int(width), int(height), [float(word) for word in numbers])


def _text_photographs(file: Location) -> Iterator[Photograph]:
    """Each has a line of keypoints below it, which may be empty or gone. Those end in a number, not in a name."""
    for row in _rows(file):
        if row and not row[-1].isdigit():
            _, *to_camera, lens, name = row.split(None, 9)
            yield Photograph(name, int(lens), [float(word) for word in to_camera])


def _binary_lenses(file: Location) -> Iterator[tuple[int, Lens]]:
    data, offset = read_bytes(file), 8
    for _ in range(struct.unpack_from("<Q", data)[0]):
        number, kind, width, height = struct.unpack_from("<IiQQ", data, offset)
        if not 0 <= kind < len(MODELS):
            raise ValueError(f"has a camera of the unknown model {kind}: undistort the images, or export it as text")
        model, count = list(MODELS.items())[kind]
        yield number, _lens(model, width, height, struct.unpack_from(f"<{count}d", data, offset + 24))
        offset += 24 + 8 * count


def _binary_photographs(file: Location) -> Iterator[Photograph]:
    data, offset = read_bytes(file), 8
    for _ in range(struct.unpack_from("<Q", data)[0]):
        _, *to_camera, lens = struct.unpack_from("<I7dI", data, offset)
        end = data.index(b"\0", offset + 64)
        yield Photograph(data[offset + 64 : end].decode(errors="replace"), lens, to_camera)
        offset = end + 9 + KEYPOINT_BYTES * struct.unpack_from("<Q", data, end + 1)[0]
