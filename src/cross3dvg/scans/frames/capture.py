"""What every layout of frames is read into, and the parts that they share."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from cross3dvg.files import note_read
from cross3dvg.objects.records import MAX_COORDINATE
from cross3dvg.scans.images import Pixels, open_image, rgb_pixels
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.storage import Location, blaming, read_bytes

Pose = Float[np.ndarray, "4 4"]
Intrinsics = Float[np.ndarray, "3 3"]
Depth = Float[np.ndarray, "depth_height depth_width"]

OPENGL_TO_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])
"""Multiplies a pose from the right. It is its own inverse."""
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")
NO_READING = 65535
MOST_METRES = 100
NOT_PINHOLES = "treated the cameras as pinholes, although the file names another model"


@dataclass(eq=False)
class Capture:
    frames: list[Frame]
    usual_up: str | None = None
    usual_unit: str | None = "m"
    geometry: Location | None = None
    """The points that the layout itself names."""
    geometry_yields: bool = False
    """Whether they are a by-product, which a scan in the same folder outranks."""
    to_original_world: Pose | None = None
    """Set where a converter has moved the cameras."""
    pictures_show_up: bool = True
    notes: list[str] = field(default_factory=list)

    def note_dropped(self, count: int, reason: str) -> None:
        if count:
            self.notes.append(f"dropped {count:,} frame{'' if count == 1 else 's'} {reason}")


@dataclass(frozen=True)
class ColorBytes:
    data: bytes = field(repr=False)

    def __call__(self) -> Pixels:
        return rgb_pixels(open_image(self.data))


@dataclass(frozen=True)
class ColorFile:
    file: Location

    def __post_init__(self) -> None:
        note_read(self.file)  # Now, since it may be read only after an output has been written.

    def __call__(self) -> Pixels:
        with blaming(self.file):
            return rgb_pixels(open_image(read_bytes(self.file)))

    def size(self) -> tuple[int, int]:
        with blaming(self.file):
            return open_image(read_bytes(self.file)).size


@dataclass(frozen=True)
class DepthFile:
    file: Location
    units_per_metre: float = 1000
    confidence: Location | None = None
    """An image that is 0 where the sensor guessed."""

    def __post_init__(self) -> None:
        note_read(self.file)
        note_read(self.confidence)

    def __call__(self) -> Depth:
        with blaming(self.file):
            values = _load_channel(self.file)
            if values.dtype == np.uint8:
                raise ValueError("has 8 bits a pixel, too few for depth: it is a preview, not the sensor's readings")
            is_metres = values.dtype.kind == "f" and not (values[values < NO_READING] > MOST_METRES).any()
            depth = to_metres(values, 1 if is_metres and self.units_per_metre == 1000 else self.units_per_metre)
        if self.confidence is not None:
            with blaming(self.confidence):
                depth[_load_channel(self.confidence) == 0] = 0
        return depth


def _load_channel(file: Location) -> np.ndarray:
    if file.name.lower().endswith(".npy"):
        from cross3dvg.scans.formats.arrays import load_npy

        values = np.squeeze(load_npy(file))
    else:
        values = np.asarray(open_image(read_bytes(file)))
    if values.ndim != 2:
        raise ValueError("is a colour picture, not an image of one number a pixel")
    return values


def to_metres(values: np.ndarray, units_per_metre: float) -> Depth:
    valid = (values > 0) & (values < NO_READING)
    return np.where(valid, values, 0).astype(np.float32) / np.float32(units_per_metre)


def pinhole(fx: float, fy: float, cx: float, cy: float) -> Intrinsics:
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)
    if not (np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0):
        raise ValueError(f"the camera's intrinsics make no sense: fx {fx}, fy {fy}, cx {cx}, cy {cy}")
    return matrix


def intrinsics_from(numbers: ArrayLike) -> Intrinsics:
    """From a row-major 3×3 or 4×4 matrix."""
    flat = np.ravel(np.asarray(numbers, float))
    if len(flat) not in (9, 16):
        raise ValueError(f"expected intrinsics as a 3×3 or 4×4 matrix, but found {len(flat)} numbers")
    matrix = flat.reshape((3, 3) if len(flat) == 9 else (4, 4))
    return pinhole(matrix[0, 0], matrix[1, 1], matrix[0, 2], matrix[1, 2])


def pose_from(numbers: ArrayLike, opengl: bool = False) -> Pose:
    """From a row-major 3×4 or 4×4 matrix."""
    flat = np.ravel(np.asarray(numbers, float))
    if len(flat) not in (12, 16):
        raise ValueError(f"expected a pose as a 4×4 matrix, but found {len(flat)} numbers")
    pose = np.eye(4)
    pose[:3] = flat[:12].reshape(3, 4)
    return pose * np.diag(OPENGL_TO_OPENCV) if opengl else pose


def resized(intrinsics: Intrinsics, size: tuple[int, int], new_size: tuple[int, int]) -> Intrinsics:
    return intrinsics * np.array([new_size[0] / size[0], new_size[1] / size[1], 1])[:, None]


def depth_intrinsics_of(frame: Frame, depth: Depth) -> Intrinsics:
    """Without intrinsics of its own, a depth image covers the same view as the colour image."""
    if frame.depth_intrinsics is not None:
        return frame.depth_intrinsics
    return resized(frame.intrinsics, frame.size, (depth.shape[1], depth.shape[0]))


def drop_lost_poses(capture: Capture) -> None:
    if not capture.frames:
        return
    poses = np.stack([frame.pose for frame in capture.frames])
    tracked = (np.abs(poses) < MAX_COORDINATE).all((1, 2))
    tracked[tracked] = np.abs(np.linalg.det(poses[tracked, :3, :3]) - 1) < 0.1
    capture.note_dropped(int((~tracked).sum()), "whose pose is not finite or not rigid")
    capture.frames = [frame for frame, keep in zip(capture.frames, tracked, strict=True) if keep]


def up_from_cameras(frames: list[Frame]) -> str | None:
    """The axis nearest the pictures' tops, if they agree on one."""
    tops = np.array([(0, -1, 0), (-1, 0, 0), (0, 1, 0), (1, 0, 0)])
    up = np.mean([frame.pose[:3, :3] @ tops[frame.quarter_turns % 4] for frame in frames], axis=0)
    axis = int(np.abs(up).argmax())
    return "-+"[int(up[axis] > 0)] + "xyz"[axis] if abs(up[axis]) > 0.6 else None


def by_stem(files: dict[str, Location], suffixes: tuple[str, ...]) -> dict[str, Location]:
    return {name.removesuffix(end): file for name, file in files.items() for end in suffixes if name.endswith(end)}


LayoutReader = Callable[[Location, dict[str, Location]], Capture | None]
"""Given a folder and its entries; None if the folder has another layout."""
