"""Record3D: an .r3d archive, or the "EXR + JPG" export."""

import io
import struct
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cross3dvg.files import note_read
from cross3dvg.scans.frames.capture import (
    OPENGL_TO_OPENCV,
    Capture,
    ColorFile,
    Depth,
    Intrinsics,
    Pose,
    intrinsics_from,
    pinhole,
    pose_from,
    resized,
    to_metres,
)
from cross3dvg.scans.limits import MAX_FRAMES, MAX_IMAGE_PIXELS, check_count
from cross3dvg.scans.placing import placement_from
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.storage import Location, blaming, children, load_json, read_bytes

SENSOR_SIZES = ((192, 256), (480, 640))
"""Of the LiDAR and the front camera, for files too old to say."""


@dataclass(frozen=True)
class _PackedDepth:
    file: Location
    confidence: Location | None
    sizes: tuple[tuple[int, int], ...]

    def __call__(self) -> Depth:
        most = max(width * height for width, height in self.sizes)
        with blaming(self.file):
            values = np.frombuffer(_inflate(read_bytes(self.file), 4 * most), "<f4")
            width = next((width for width, height in self.sizes if width * height == len(values)), None)
            if width is None:
                raise ValueError(f"holds {len(values):,} depths, which does not match the capture's metadata")
            depth = to_metres(values.reshape(-1, width), 1)
        if self.confidence is not None:
            with blaming(self.confidence):
                confidence = np.frombuffer(_inflate(read_bytes(self.confidence), most), np.uint8)
                depth[confidence.reshape(depth.shape) == 0] = 0
        return depth


@dataclass(frozen=True)
class _ExrDepth:
    file: Location

    def __call__(self) -> Depth:
        import OpenEXR

        with blaming(self.file):
            data = read_bytes(self.file)
            low, high = OpenEXR.File(io.BytesIO(data), header_only=True).header()["dataWindow"]
            check_count(int(np.prod(high.astype(float) - low + 1)), MAX_IMAGE_PIXELS, "pixels")
            channels = OpenEXR.File(io.BytesIO(data), separate_channels=True).channels()
            return to_metres(channels["R" if "R" in channels else min(channels)].pixels.astype(np.float32), 1)


def _inflate(data: bytes, most_bytes: int) -> bytes:
    """LZFSE. The decoder grows its output without bound, so add up what the blocks declare first."""
    import lzfse

    offset = declared = 0
    while (magic := data[offset : offset + 4]) != b"bvx$":
        if magic not in (b"bvx-", b"bvxn", b"bvx2"):
            raise ValueError("truncated, or not compressed with LZFSE")
        (raw,) = struct.unpack_from("<I", data, offset + 4)
        declared += raw
        if magic == b"bvx2":
            literals, matches, header = struct.unpack_from("<2QI", data, offset + 8)
            offset += max(header, 4) + (literals >> 20 & 0xFFFFF) + (matches >> 40 & 0xFFFFF)
        else:
            offset += 8 + raw if magic == b"bvx-" else 12 + struct.unpack_from("<I", data, offset + 8)[0]
    check_count(declared, most_bytes, "unpacked bytes")
    return lzfse.decompress(data)


def read(folder: Location, entries: dict[str, Location]) -> Capture | None:
    file = entries.get("metadata") or entries.get("metadata.json")
    if file is None or not ("rgbd" in entries or "rgb" in entries):
        return None
    files = {
        name: entry
        for part in ("rgbd", "rgb", "depth")
        if part in entries
        for name, entry in children(entries[part]).items()
    }
    for entry in files.values():
        note_read(entry)
    with blaming(file):
        metadata = load_json(file)
        check_count(len(metadata["poses"]), MAX_FRAMES, "frames")
        indices = [index for index in range(len(metadata["poses"])) if f"{index}.jpg" in files]
        size = ColorFile(files[f"{indices[0]}.jpg"]).size() if indices else (0, 0)
        capture = _oriented([_frame(metadata, files, index, size) for index in indices])
        capture.note_dropped(len(metadata["poses"]) - len(indices), "without a colour image")
    return capture


def _frame(metadata: dict[str, Any], files: dict[str, Location], index: int, size: tuple[int, int]) -> Frame:
    depth: _PackedDepth | _ExrDepth | None = None
    if f"{index}.depth" in files:
        sizes = ((int(metadata["dw"]), int(metadata["dh"])),) if "dw" in metadata else SENSOR_SIZES
        check_count(sizes[0][0] * sizes[0][1], MAX_IMAGE_PIXELS, "pixels")
        depth = _PackedDepth(files[f"{index}.depth"], files.get(f"{index}.conf"), sizes)
    elif f"{index}.exr" in files:
        depth = _ExrDepth(files[f"{index}.exr"])
    intrinsics = resized(_intrinsics(metadata, index), (metadata["w"], metadata["h"]), size)
    return Frame(str(index), _pose(metadata["poses"][index]), intrinsics, size, ColorFile(files[f"{index}.jpg"]), depth)


def _intrinsics(metadata: dict[str, Any], index: int) -> Intrinsics:
    each = metadata.get("perFrameIntrinsicCoeffs") or ()
    return pinhole(*each[index]) if index < len(each) else intrinsics_from(np.reshape(metadata["K"], (3, 3)).T)


def _pose(numbers: list[float]) -> Pose:
    quaternion, position = np.split(np.array(numbers, float), [4])
    if not 0.5 < np.linalg.norm(quaternion) < 2:
        return np.full((4, 4), np.nan)
    return pose_from(placement_from(quaternion, position), opengl=True)


def _oriented(frames: list[Frame]) -> Capture:
    """Up to version 1.10, a landscape recording is stored in portrait. In the oldest, the first pose is the world."""
    at_origin = [np.allclose(frame.pose, OPENGL_TO_OPENCV, atol=1e-4) for frame in frames]
    if len(frames) > 1 and all(at_origin):
        raise ValueError(
            "has no poses, as with the front camera, so its frames cannot be joined: record with the LiDAR"
        )
    if any(at_origin[:1]):
        return Capture([replace(frame, may_be_sideways=True) for frame in frames], pictures_show_up=False)
    return Capture([replace(frame.turned_upright(1), may_be_sideways=True) for frame in frames], "+y")
