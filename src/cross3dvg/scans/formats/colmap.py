"""COLMAP's sparse points, as text or binary. Each is followed by a track of any length."""

import io
import struct
import warnings
from array import array

import numpy as np

from cross3dvg.scans.limits import MAX_POINTS, check_count, check_promise
from cross3dvg.scans.storage import Location, open_binary, read_bytes
from cross3dvg.scans.surface import Surface

POINT = np.dtype([("id", "<u8"), ("position", "<f8", 3), ("color", "u1", 3), ("error", "<f8"), ("track", "<u8")])
COUNT = struct.Struct("<Q")
SIGHTING_BYTES = 8


def read_text(file: Location) -> Surface:
    with (
        io.TextIOWrapper(open_binary(file), "utf-8-sig", errors="replace") as text,
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            table = np.loadtxt(text, usecols=range(1, 8), ndmin=2, max_rows=MAX_POINTS + 1)
        except ValueError as error:
            raise ValueError(f"truncated or damaged within its points: {error}") from error
    check_count(len(table), MAX_POINTS, "points")
    return Surface(table[:, :3].copy(), table[:, 3:6].astype(np.uint8))


def read_binary(file: Location) -> Surface:
    data = read_bytes(file)
    check_promise(COUNT.size, len(data), "bytes")
    (count,), offset, starts = COUNT.unpack_from(data), COUNT.size, array("q")
    check_promise(count, len(data) // POINT.itemsize, "points")
    check_count(count, MAX_POINTS, "points")
    while len(starts) < count and offset + POINT.itemsize <= len(data):
        starts.append(offset)
        offset += POINT.itemsize
        offset += SIGHTING_BYTES * COUNT.unpack_from(data, offset - COUNT.size)[0]
    check_promise(count, len(starts), "points")
    if not count:
        raise ValueError("holds no points")
    at_every_byte = np.ndarray(len(data) - POINT.itemsize + 1, POINT, data, strides=(1,))
    return Surface(at_every_byte["position"][starts], at_every_byte["color"][starts])
