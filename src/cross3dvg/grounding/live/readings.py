"""Check what a sensor hands in. The wrong kind of argument is an InputError; a bad reading is None, and is dropped."""

import numpy as np
from jaxtyping import Float, UInt8
from numpy.typing import ArrayLike

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Points
from cross3dvg.scans.colors import to_colors
from cross3dvg.scans.scan import Frame

RIGID_WITHIN = 0.02
MILLIMETRE = np.float32(0.001)
DEEPEST = 1000.0
NO_IMAGE = np.zeros((1, 1, 3), np.uint8)


def frame_of(depth: ArrayLike, intrinsics: ArrayLike, pose: ArrayLike | None, color: ArrayLike | None) -> Frame | None:
    metres, matrix = _metres(depth), _numbers(intrinsics, "intrinsics", "the depth image's 3×3 matrix", (3, 3), (4, 4))
    matrix = matrix[:3, :3].astype(float)
    if not (np.isfinite(matrix).all() and min(matrix[0, 0], matrix[1, 1]) >= 1 and (matrix[2] == [0, 0, 1]).all()):
        raise InputError("intrinsics must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels of the depth image")
    if metres is None or pose is None or (rigid := _rigid(pose)) is None:
        return None
    if matrix[0, 2] >= 0.9 * metres.shape[1] or matrix[1, 2] >= 0.9 * metres.shape[0]:
        raise InputError("intrinsics are those of a larger image: scale them to the depth image's size")
    image = NO_IMAGE if color is None else _image(color)
    return Frame("", rigid, matrix, (metres.shape[1], metres.shape[0]), lambda: image, lambda: metres, matrix)


def sweep_of(points: ArrayLike) -> tuple[Points, UInt8[np.ndarray, "points 3"] | None]:
    """Without the rows that stand for no return: NaN, infinity or 0 0 0."""
    rows = _numbers(points, "points", "(N, 3), or (N, 6) with colours")
    rows = (
        rows.reshape(-1, rows.shape[-1]) if rows.size and rows.ndim > 1 else rows.reshape(-1, 3 if not rows.size else 1)
    )
    if rows.shape[1] not in (3, 4, 6):
        raise InputError(f"points must be (N, 3), (N, 4) with intensity or (N, 6) with colours, not {np.shape(points)}")
    x, y, z = rows[:, :3].T
    rows = rows[np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (y != 0) | (z != 0))]
    return rows[:, :3].astype(float), to_colors(rows[:, 3:]) if rows.shape[1] == 6 and len(rows) else None


def position_of(origin: ArrayLike) -> Float[np.ndarray, "3"]:
    return _numbers(origin, "origin", "the sensor's position, three numbers", (3,)).astype(float)


def _metres(depth: ArrayLike) -> Float[np.ndarray, "height width"] | None:
    image = _numbers(depth, "depth", "an image in metres, or in whole millimetres")
    if not image.size:
        return None
    image = image[..., 0] if image.shape[2:] == (1,) else image
    if image.ndim != 2 or image.dtype.itemsize == 1:
        raise InputError(
            f"depth must be one channel of float metres or uint16 millimetres, not {image.dtype} {image.shape}"
        )
    if image.dtype.kind != "f":
        # The largest value is some cameras' mark for no reading.
        return np.where(image == np.iinfo(np.uint16).max, 0, image).astype(np.float32, order="C") * MILLIMETRE
    with np.errstate(over="ignore"):
        metres = image.astype(np.float32, order="C")
    metres[~(metres < DEEPEST)] = 0
    return metres


def _rigid(pose: ArrayLike) -> Float[np.ndarray, "4 4"] | None:
    rows = _numbers(pose, "pose", "a 4×4 camera-to-world matrix", (4, 4), (3, 4))
    matrix = np.eye(4)
    matrix[: len(rows)] = rows
    if not (np.abs(matrix) < 1e12).all() or np.abs(matrix[3] - [0, 0, 0, 1]).max() > 1e-4:
        return None
    turn = matrix[:3, :3]
    return matrix if np.abs(turn @ turn.T - np.eye(3)).max() < RIGID_WITHIN and np.linalg.det(turn) > 0 else None


def _image(color: ArrayLike) -> UInt8[np.ndarray, "height width 3"]:
    image = np.atleast_3d(_numbers(color, "color", "an RGB image"))
    if image.ndim != 3 or image.shape[2] not in (1, 3, 4) or not image.size:
        raise InputError(f"color must be an image of (height, width, 3), not {np.shape(color)}")
    image = np.broadcast_to(image[..., :3], (*image.shape[:2], 3))
    return image if image.dtype == np.uint8 else to_colors(image.reshape(-1, 3)).reshape(image.shape)


def _numbers(values: ArrayLike, name: str, wanted: str, *shapes: tuple[int, ...]) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "fiu" or (shapes and array.shape not in shapes):
        raise InputError(f"{name} must be {wanted}")
    return array
