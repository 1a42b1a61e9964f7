"""LAS and LAZ, through laspy."""

import struct
from typing import IO

import laspy
import numpy as np
from laspy.vlrs.known import WktCoordinateSystemVlr

from cross3dvg.scans.colors import to_colors
from cross3dvg.scans.formats.las_units import apply_declared_unit
from cross3dvg.scans.limits import MAX_POINTS, check_count, check_promise
from cross3dvg.scans.storage import Location, open_binary, size_of
from cross3dvg.scans.surface import Surface

CHUNK_POINTS = 500_000
SHORTEST_HEADER = 227
RECORD_HEADER_BYTES = 54
SMALLEST_CHUNK_BYTES = 20
LATE_RECORD = struct.Struct("<18xHQ32x")
MAX_LATE_RECORDS = 100
WKT_RECORD = 2112


def read(file: Location) -> Surface:
    size = size_of(file)
    with open_binary(file) as stream:
        _check_header(stream.read(SHORTEST_HEADER), size)
        stream.seek(0)
        # The parallel decoder trusts the chunks' declared sizes.
        reader = laspy.open(stream, closefd=False, read_evlrs=False, laz_backend=laspy.LazBackend.Lazrs)
        header = reader.header
        if header.are_points_compressed:
            _check_chunk_table(stream, header.offset_to_point_data, size)
        else:
            check_promise(
                header.point_count, (size - header.offset_to_point_data) // header.point_format.size, "points"
            )
        check_count(header.point_count, MAX_POINTS, "points")
        try:
            surface = _read_points(reader)
        except BaseException as error:
            # The decoder's panics derive from BaseException, and their class cannot be imported.
            if type(error).__name__ not in ("LazrsError", "PanicException"):
                raise
            raise ValueError(f"truncated or damaged: its points cannot be decompressed ({error})") from error
        apply_declared_unit(surface, [*header.vlrs, *_records_at_the_end(stream, header, size)])
        return surface


def _records_at_the_end(stream: IO[bytes], header: laspy.LasHeader, size: int) -> list[WktCoordinateSystemVlr]:
    """LAS 1.4 may keep its coordinate system there. laspy would allocate whatever length each record declares."""
    offset = header.start_of_first_evlr
    for _ in range(min(header.number_of_evlrs, MAX_LATE_RECORDS)):
        if not 0 < offset <= size - LATE_RECORD.size:
            break
        stream.seek(offset)
        number, length = LATE_RECORD.unpack(stream.read(LATE_RECORD.size))
        if number == WKT_RECORD:
            return [WktCoordinateSystemVlr(stream.read(min(length, size - offset)).decode(errors="replace"))]
        offset += LATE_RECORD.size + length
    return []


def _check_header(head: bytes, size: int) -> None:
    if not head.startswith(b"LASF"):
        raise ValueError("not a LAS file: it does not begin with 'LASF'")
    check_promise(SHORTEST_HEADER, len(head), "bytes")
    points_start, records = struct.unpack_from("<2I", head, 96)
    check_promise(max(points_start, records * RECORD_HEADER_BYTES), size, "bytes")


def _check_chunk_table(stream: IO[bytes], points_start: int, size: int) -> None:
    """The decoder allocates whatever the table declares, and aborts the process if it cannot."""

    def number_at(offset: int, layout: str) -> int:
        check_promise(offset + struct.calcsize(layout), size, "bytes")
        stream.seek(offset)
        return struct.unpack(layout, stream.read(struct.calcsize(layout)))[0]

    table_start = number_at(points_start, "<q")
    if table_start <= points_start:  # A writer that could not seek back puts the offset last.
        table_start = number_at(size - 8, "<q")
    if points_start < table_start and number_at(table_start + 4, "<I") > size // SMALLEST_CHUNK_BYTES:
        raise ValueError("damaged: its table of compressed chunks promises more than the file holds")
    stream.seek(points_start)


def _read_points(reader: laspy.LasReader) -> Surface:
    count = reader.header.point_count
    points = np.empty((count, 3))
    colors = np.empty((count, 3), np.uint16) if "red" in reader.header.point_format.dimension_names else None
    done = 0
    for chunk in reader.chunk_iterator(CHUNK_POINTS):
        rows = slice(done, done + len(chunk))
        for column, (axis, channel) in enumerate(zip("xyz", ("red", "green", "blue"), strict=True)):
            points[rows, column] = chunk[axis]
            if colors is not None:
                colors[rows, column] = chunk[channel]
        done = rows.stop
    check_promise(count, done, "points")
    return Surface(points, None if colors is None else to_colors(colors), usual_up="+z")
