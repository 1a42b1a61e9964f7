"""Arrays in memory, NumPy's .npy, and mmdetection3d's headerless .bin."""

import math
from pathlib import Path

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from cross3dvg.objects.records import MAX_COORDINATE
from cross3dvg.scans.formats.columns import MAX_COLUMNS, from_named, from_unnamed
from cross3dvg.scans.formats.row_labels import check_not_trajectory, count_row_labels
from cross3dvg.scans.limits import MAX_POINTS, check_count, check_promise
from cross3dvg.scans.storage import Location, open_binary, read_bytes, size_of
from cross3dvg.scans.surface import Surface

BIN_WIDTHS = (3, 4, 5, 6, 7, 8, 9)
BIN_SAMPLE_NUMBERS = 20 * math.lcm(*BIN_WIDTHS)


def from_array(values: ArrayLike) -> Surface:
    expected = "expected numbers of shape (N, 3) or (H, W, 3), or with 6 columns for colours"
    try:
        table = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{expected}, but its rows differ in length") from error
    if names := table.dtype.names:
        table = table.reshape(-1)
        check_count(len(table), MAX_POINTS, "points")
        return from_named({name.lower(): table[name] for name in names})
    if table.dtype.kind not in "fiu":
        raise ValueError(f"{expected}, but got {type(values).__name__} of {table.dtype.name}")
    if (hidden := getattr(values, "mask", None)) is not None and isinstance(values, np.ndarray):
        table = np.where(hidden, np.nan, table)
    if table.ndim not in (2, 3) or not 3 <= table.shape[-1] <= MAX_COLUMNS:
        hint = ": transpose it" if table.ndim in (2, 3) and len(table) in (3, 6) and table.shape[-1] > 3 else ""
        raise ValueError(f"{expected}, but got shape {table.shape}{hint}")
    check_count(math.prod(table.shape[:-1]), MAX_POINTS, "points")
    table = table.reshape(-1, table.shape[-1])
    check_not_trajectory(table)
    skipped = count_row_labels(table)
    surface = from_unnamed(table[:, skipped:])
    if skipped:
        surface.notes.append(f"took x, y and z from column {skipped + 1} on: what comes before is row numbers or times")
    return surface


def read_npy(file: Location) -> Surface:
    return from_array(load_npy(file))


def load_npy(file: Location) -> np.ndarray:
    with open_binary(file) as stream:
        if stream.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
            raise ValueError("not a NumPy .npy file")
        stream.seek(0)
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            raise ValueError("holds pickled Python objects, which are never loaded: save a plain array of numbers")
        check_promise(math.prod(shape) * dtype.itemsize, size_of(file) - stream.tell(), "bytes of data")
        stream.seek(0)
        return np.load(file, mmap_mode="r") if isinstance(file, Path) else np.load(stream)


def read_bin(file: Location) -> Surface:
    data = read_bytes(file)
    numbers = np.frombuffer(data, "<f4", len(data) // 4)
    width = _row_width(numbers[:BIN_SAMPLE_NUMBERS])
    if len(data) % (4 * width):
        raise ValueError(f"truncated: {len(data):,} bytes are not a whole number of points of {width} float32 each")
    surface = from_array(numbers.reshape(-1, width))
    surface.usual_up, surface.usual_unit = "+z", "m"
    if width != 6:
        surface.notes.append(f"took the headerless file as {width} float32 numbers a point")
    return surface


def _row_width(numbers: np.ndarray) -> int:
    """The shortest period at which the numbers' sizes repeat as well as at any."""
    if len(numbers) < 10 * max(BIN_WIDTHS):
        return 6
    sizes = np.abs(np.where(np.isfinite(numbers), numbers, 0))
    if np.mean((sizes > MAX_COORDINATE) | ((sizes > 0) & (sizes < 1e-20))) > 0.02:
        raise ValueError("not a table of float32 points, as mmdetection3d writes")
    sizes = np.log1p(sizes)
    spreads = {width: sizes[: len(sizes) // width * width].reshape(-1, width).var(0).mean() for width in BIN_WIDTHS}
    return next(width for width, spread in spreads.items() if spread <= 1.05 * min(spreads.values()))
