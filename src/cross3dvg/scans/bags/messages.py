"""Points, depth and colour from sensor_msgs."""

import io
import struct
from typing import Any

import numpy as np

from cross3dvg.scans.formats.columns import from_named
from cross3dvg.scans.frames.capture import Depth, Intrinsics, intrinsics_from, resized, to_metres
from cross3dvg.scans.images import Pixels, open_image, rgb_pixels
from cross3dvg.scans.limits import MAX_POINTS, check_count, check_promise
from cross3dvg.scans.surface import Surface

FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), 1))
DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
CHANNELS = {"rgb8": (3, 1), "rgba8": (4, 1), "bgr8": (3, -1), "bgra8": (4, -1), "8uc3": (3, -1)}
"""How many there are, and in which direction red, green and blue run."""
DEPTH_HEADER = struct.Struct("<i2f")


def time_of(message: Any, received: int) -> float:
    """Seconds: when it was measured or, if it does not say, recorded."""
    stamp = message.header.stamp
    return stamp.sec + stamp.nanosec / 1e9 or received / 1e9


def encoding_of(image: Any) -> str:
    """For a compressed image, that of its pixels, if it says."""
    return (image.encoding if hasattr(image, "encoding") else image.format.partition(";")[0]).strip().lower()


def is_depth(image: Any, topic: str) -> bool:
    encoding = encoding_of(image)
    if topic.lower().endswith("compresseddepth"):
        return True
    # Infrared and confidence images have the same types.
    others = {"ir", "infra", "infra1", "infra2", "confidence", "disparity", "amplitude"} & set(topic.lower().split("/"))
    return encoding in DEPTH_TYPES and not others and (encoding != "mono16" or "depth" in topic.lower())


def is_color(image: Any, topic: str) -> bool:
    return encoding_of(image) in (*CHANNELS, "jpeg", "jpg", "png") and "depth" not in topic.lower().split("/")[-2:]


def _rows(message: Any, dtype: np.dtype, row_bytes: int) -> np.ndarray:
    """Rows may be padded."""
    shape = message.height, message.width
    check_count(shape[0] * shape[1], MAX_POINTS, "points in a message")
    row_bytes = max(row_bytes, shape[1] * dtype.itemsize)
    check_promise((shape[0] - 1) * row_bytes + shape[1] * dtype.itemsize, len(message.data), "bytes in a message")
    return np.ndarray(shape, dtype, message.data, strides=(row_bytes, dtype.itemsize))


def cloud_of(message: Any) -> Surface:
    if not message.width * message.height:
        return Surface(np.empty((0, 3)))
    order = ">" if message.is_bigendian else "<"
    fields = {field.name.lower(): field for field in message.fields if field.datatype in FIELD_TYPES}
    # Packed colour is four bytes, whatever type it is passed off as.
    formats = [
        order + ("u4" if name in ("rgb", "rgba") else FIELD_TYPES[field.datatype]) for name, field in fields.items()
    ]
    offsets = [field.offset for field in fields.values()]
    point = np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": message.point_step})
    rows = _rows(message, point, message.row_step).reshape(-1)
    return from_named({name: rows[name] for name in fields})


def depth_of(image: Any) -> Depth:
    if hasattr(image, "encoding"):
        dtype = np.dtype((">" if image.is_bigendian else "<") + DEPTH_TYPES[encoding_of(image)])
        return to_metres(_rows(image, dtype, image.step), 1 if dtype.kind == "f" else 1000)
    data = image.data.tobytes()
    if (start := data.find(b"\x89PNG", 0, DEPTH_HEADER.size + 4)) < 0:
        raise ValueError(f"its depth is compressed as {image.format!r}, and only PNG can be read: record it raw")
    values = np.asarray(open_image(data[start:]))
    if encoding_of(image) != "32fc1":
        return to_metres(values, 1000)
    _, scale, offset = DEPTH_HEADER.unpack_from(data)  # Metres are stored as their inverse.
    return to_metres(np.where(values > 0, scale / (values - offset), 0), 1)


def color_of(image: Any) -> Pixels:
    if not hasattr(image, "encoding"):
        return rgb_pixels(open_image(image.data.tobytes()))
    count, direction = CHANNELS[encoding_of(image)]
    return _rows(image, np.dtype(("u1", count)), image.step)[..., :3][..., ::direction]


def packed_color(image: Any, pixels: Pixels) -> bytes:
    """Small enough to keep a thousand in memory."""
    from PIL import Image

    if not hasattr(image, "encoding"):
        return image.data.tobytes()
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=92)
    return stream.getvalue()


def intrinsics_of(info: Any, topic: str, image: np.ndarray) -> Intrinsics:
    """ROS 1 spells the matrices in capitals."""
    raw, rectified = (getattr(info, name) if hasattr(info, name) else getattr(info, name.upper()) for name in "kp")
    stated = intrinsics_from(
        rectified.reshape(3, 4)[:, :3] if rectified[0] > 0 and ("rect" in topic or not raw[0]) else raw
    )
    size = image.shape[1], image.shape[0]
    return resized(stated, (info.width or size[0], info.height or size[1]), size)
