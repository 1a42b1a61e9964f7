"""STL, binary or text. It stores three vertices for each triangle, and no colours."""

import re

import numpy as np

from cross3dvg.scans.limits import MAX_POINTS, check_count, check_promise
from cross3dvg.scans.storage import Location, read_bytes
from cross3dvg.scans.surface import Surface

HEADER_BYTES = 84
TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def read(file: Location) -> Surface:
    data = read_bytes(file)
    # A binary file's free-form header may begin with "solid" too, but its count of triangles holds a zero.
    is_text = b"\0" not in data[:512] and re.match(rb"(?i)\W*solid", data)
    points = _from_text(data.lower()) if is_text else _from_binary(data)
    return Surface(points, faces=np.arange(len(points)).reshape(-1, 3))


def _from_binary(data: bytes) -> np.ndarray:
    check_promise(HEADER_BYTES, len(data), "bytes")
    count = int.from_bytes(data[HEADER_BYTES - 4 : HEADER_BYTES], "little")
    check_promise(count, (len(data) - HEADER_BYTES) // TRIANGLE.itemsize, "triangles")
    check_count(3 * count, MAX_POINTS, "vertices")
    return np.frombuffer(data, TRIANGLE, count, HEADER_BYTES)["corners"].astype(np.float64).reshape(-1, 3)


def _from_text(data: bytes) -> np.ndarray:
    rows = re.findall(rb"vertex[ \t]+([-+.\dni][^\r\n]*)", data[data.find(b"facet") :])
    if len(rows) % 3 or data.rfind(b"endsolid") < data.rfind(b"facet"):
        raise ValueError("truncated: it ends before 'endsolid'")
    check_count(len(rows), MAX_POINTS, "vertices")
    try:
        return np.loadtxt(rows, usecols=range(3), ndmin=2) if rows else np.empty((0, 3))
    except ValueError as error:
        raise ValueError(f"damaged within its vertices: {error}") from error
