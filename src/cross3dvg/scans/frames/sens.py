"""ScanNet's .sens stream. It has no index, so opening it steps from frame to frame without reading the images."""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from cross3dvg.scans.frames.capture import Capture, Depth, intrinsics_from, pose_from, to_metres
from cross3dvg.scans.images import Pixels, open_image, rgb_pixels
from cross3dvg.scans.limits import MAX_FRAMES, MAX_IMAGE_PIXELS, check_count, check_promise
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.storage import Location, blaming, on_disk, open_binary, size_of

START = struct.Struct("<IQ")
CAMERA = struct.Struct("<64f2i4IfQ")
FRAME = struct.Struct("<16f4Q")
RAW, ZLIB = 0, 1


@dataclass(frozen=True)
class _Payload:
    file: Path
    offset: int
    length: int
    size: tuple[int, int]
    codec: int

    def _bytes(self) -> bytes:
        with open_binary(self.file) as stream:
            stream.seek(self.offset)
            return stream.read(self.length)

    def color(self) -> Pixels:
        with blaming(self.file):
            if self.codec == RAW:
                return np.frombuffer(self._bytes(), np.uint8).reshape(self.size[1], self.size[0], 3)
            return rgb_pixels(open_image(self._bytes()))


@dataclass(frozen=True)
class _DepthPayload(_Payload):
    units_per_metre: float

    def __call__(self) -> Depth:
        width, height = self.size
        with blaming(self.file):
            data = zlib.decompressobj().decompress(self._bytes(), 2 * width * height) if self.codec else self._bytes()
            check_promise(2 * width * height, len(data), "bytes in a depth image")
            return to_metres(np.frombuffer(data, "<u2", width * height).reshape(height, width), self.units_per_metre)


def read(file: Location) -> Capture:
    with blaming(file):
        path = on_disk(file, "a .sens stream")
        with open_binary(path) as stream:
            return _read_stream(path, stream, size_of(file))


def _unpack(layout: struct.Struct, stream: IO[bytes]) -> tuple:
    data = stream.read(layout.size)
    if len(data) < layout.size:
        raise ValueError("truncated: the stream ends before the frames that its header promises")
    return layout.unpack(data)


def _read_stream(file: Path, stream: IO[bytes], file_size: int) -> Capture:
    version, name_length = _unpack(START, stream)
    if version != 4 or name_length > file_size:
        raise ValueError("not a .sens stream of version 4")
    stream.seek(name_length, 1)
    *matrices, color_codec, depth_codec, width, height, depth_width, depth_height, units, count = _unpack(
        CAMERA, stream
    )
    check_count(count, MAX_FRAMES, "frames")
    check_count(max(width * height, depth_width * depth_height), MAX_IMAGE_PIXELS, "pixels")
    has_depth = depth_codec in (RAW, ZLIB) and depth_width * depth_height > 0 and units > 0
    intrinsics = intrinsics_from(matrices[:16])
    depth_intrinsics = intrinsics_from(matrices[32:48]) if has_depth else None
    capture = Capture([], "+z")
    if not has_depth:
        capture.notes.append(f"the depth images cannot be decoded (codec {depth_codec})")
    for index in range(count):
        *pose, _, _, color_length, depth_length = _unpack(FRAME, stream)
        start = stream.tell()
        if start + color_length + depth_length > file_size:
            check_promise(count, index, "frames")
        stream.seek(color_length + depth_length, 1)
        color = _Payload(file, start, color_length, (width, height), color_codec)
        depth = None
        if has_depth and depth_length:
            depth_size = (depth_width, depth_height)
            depth = _DepthPayload(file, start + color_length, depth_length, depth_size, depth_codec, units)
        capture.frames.append(
            Frame(str(index), pose_from(pose), intrinsics, (width, height), color.color, depth, depth_intrinsics)
        )
    return capture
