"""The Point Cloud Library's PCD, through pypcd4, which checks no lengths itself."""

import io
import itertools
import struct
import warnings
from typing import IO

import numpy as np
from pypcd4 import Encoding, MetaData, PointCloud

from cross3dvg.scans.formats.columns import Columns, from_named
from cross3dvg.scans.limits import MAX_FILE_BYTES, MAX_POINTS, check_count, check_promise
from cross3dvg.scans.storage import Location, open_with_header, size_of
from cross3dvg.scans.surface import Surface

MAX_HEADER_LINES = 200
MAX_NUMBERS_PER_POINT = 4096
MAX_LZF_RATIO = 90


def read(file: Location) -> Surface:
    with open_with_header(file) as stream:
        header = _read_header(stream)
        if header.points == 0:
            raise ValueError("holds no points")
        check_count(sum(header.count), MAX_NUMBERS_PER_POINT, "numbers a point")
        if header.data == Encoding.ASCII:
            columns = _read_ascii(stream, header)
        else:
            columns = _read_binary(stream, header, size_of(file) - stream.tell())
    surface = from_named({name.lower(): column for name, column in columns.items()})
    surface.usual_unit = "m"
    return surface


def _read_header(stream: IO[bytes]) -> MetaData:
    lines: dict[str, str] = {}
    for _ in range(MAX_HEADER_LINES):
        keyword, *values = stream.readline(4096).decode("utf-8-sig", "replace").split() or [""]
        lines[keyword.upper()] = " ".join(values)
        if "DATA" in lines:
            break
    else:
        raise ValueError("truncated, or not a PCD file: no header with a DATA line")
    lines.pop("VERSION", None)  # Older versions differ only in lacking lines.
    lines.setdefault("COUNT", "1 " * len(lines.get("FIELDS", "").split()))
    try:
        header = MetaData.parse_header([f"{keyword} {values}" for keyword, values in lines.items()])
        if not len(header.fields) == len(header.size) == len(header.type) == len(header.count):
            raise ValueError
    except (ValueError, IndexError) as error:
        raise ValueError("the PCD header is incomplete or damaged") from error
    return header


def _read_ascii(stream: IO[bytes], header: MetaData) -> Columns:
    check_count(header.points, MAX_POINTS, "points")
    names = header.build_dtype().names or ()
    try:
        with io.TextIOWrapper(stream, "latin-1") as text, warnings.catch_warnings(action="ignore"):
            rows = itertools.islice(itertools.filterfalse(str.isspace, text), header.points)
            table = np.loadtxt(rows, ndmin=2, usecols=range(len(names)))
    except ValueError as error:
        raise ValueError(f"truncated or damaged within its {header.points:,} points: {error}") from error
    check_promise(header.points, len(table), "points")
    return dict(zip(names, table.T, strict=True))


def _read_binary(stream: IO[bytes], header: MetaData, size: int) -> Columns:
    row_bytes = header.build_dtype().itemsize
    if header.data == Encoding.BINARY:
        check_promise(header.points, size // row_bytes, "points")
    check_count(header.points, MAX_POINTS, "points")
    body = stream.read(size)
    if header.data != Encoding.BINARY:
        check_promise(8, size, "bytes of data")
        packed, unpacked = struct.unpack_from("<2I", body)
        check_promise(packed, size - 8, "compressed bytes")
        check_count(unpacked, MAX_FILE_BYTES - 1, "unpacked bytes")
        check_promise(header.points, min(unpacked, MAX_LZF_RATIO * packed) // row_bytes, "points")
    whole: io.BufferedReader = io.BufferedReader(io.BytesIO(header.compose_header().encode() + body))
    del body
    rows = PointCloud.from_fileobj(whole).pc_data
    return {name: rows[name] for name in rows.dtype.names or ()}
