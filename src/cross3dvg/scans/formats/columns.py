"""Points and colours from a table's columns, named or not."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from jaxtyping import Real

from cross3dvg.scans.colors import find_color_columns, to_colors
from cross3dvg.scans.surface import Colors, Surface

Columns = Mapping[str, np.ndarray]
"""By lower-case name."""

COLOR_NAMES = (
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
    ("rf", "gf", "bf"),
)
MAX_COLUMNS = 16
COLOR_STARTS = (3, 4, 6, 7)
"""After the position; or after an intensity, a normal, or both."""


def stack(columns: Sequence[np.ndarray], dtype: type | None = None) -> np.ndarray:
    """Columns side by side, converted without a copy in between."""
    table = np.empty((len(columns[0]), len(columns)), dtype or np.result_type(*columns))
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN warns.
        for index, column in enumerate(columns):
            table[:, index] = column
    return table


def color_names(names: Collection[str]) -> tuple[str, ...]:
    return next((triple for triple in COLOR_NAMES if all(name in names for name in triple)), ())


def named_colors(columns: Columns) -> Colors | None:
    if names := color_names(columns):
        return to_colors(stack([columns[name] for name in names]))
    packed = columns.get("rgb", columns.get("rgba"))
    return None if packed is None else _unpack_colors(packed)


def _unpack_colors(packed: np.ndarray) -> Colors:
    """0xAARRGGBB as a whole number, or the same bits passed off as a float."""
    is_number = packed.dtype.kind in "iu" or (packed.min(initial=0) >= 0 and 1 <= packed.max(initial=0) <= 2**32)
    bits = packed.astype(np.int64).astype("<u4") if is_number else packed.astype("<f4")
    return np.ascontiguousarray(bits.view(np.uint8).reshape(-1, 4)[:, 2::-1])


def from_named(columns: Columns) -> Surface:
    if not all(axis in columns for axis in "xyz"):
        raise ValueError(f"has no x, y and z among its columns ({', '.join(list(columns)[:12])})")
    return Surface(stack([columns[axis] for axis in "xyz"], np.float64), named_colors(columns))


def from_unnamed(table: Real[np.ndarray, "points columns"], color_starts: Sequence[int] = COLOR_STARTS) -> Surface:
    surface = Surface(stack(list(table.T[:3]), np.float64))
    start = find_color_columns(table, color_starts)
    if start is not None:
        surface.colors = to_colors(table[:, start : start + 3])
        if table.shape[1] > 6:
            surface.notes.append(f"took columns {start + 1} to {start + 3} of {table.shape[1]} as red, green and blue")
    elif table.shape[1] >= 6:
        surface.notes.append("ignored the columns after x, y and z: they hold normals or other values, not colours")
    return surface
