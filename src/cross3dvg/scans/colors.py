"""Tell colours from normals, intensities and labels, and bring them to 0-255."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from jaxtyping import Float, Real, UInt8

from cross3dvg.scans.surface import Colors

SAMPLE_ROWS = 4096
_SHARES = np.arange(256) / 255
_LINEAR = np.where(_SHARES <= 0.04045, _SHARES / 12.92, ((_SHARES + 0.055) / 1.055) ** 2.4).astype(np.float32)


def sample_rows(rows: np.ndarray) -> np.ndarray:
    return rows[:: max(1, len(rows) // SAMPLE_ROWS)]


def to_colors(values: Real[np.ndarray, "points 3"]) -> Colors:
    """From 0-1, 0-255 or 0-65535. The values decide, since files often declare a wider type than they fill."""
    if values.dtype == np.uint8:
        return np.ascontiguousarray(values)
    if values.dtype == np.uint16:  # Writers widen a byte by 256 or by 257; the shift undoes both.
        return (values >> 8 if values.max(initial=0) > 255 else values).astype(np.uint8)
    scaled = values.astype(np.float32, order="C")
    scaled[~np.isfinite(scaled)] = 0
    scaled *= 255 / _full_scale(scaled.max(initial=0))
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


def color_triple(color: UInt8[np.ndarray, "..."]) -> tuple[int, int, int]:
    red, green, blue = color.ravel().tolist()
    return red, green, blue


def srgb_to_linear(colors: UInt8[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """Light from 0 to 1, as glTF and USD store it. Kept to 16 bits, it gives the same bytes back."""
    return _LINEAR[colors]


def linear_to_srgb(light: Float[np.ndarray, "*shape"]) -> UInt8[np.ndarray, "*shape"]:
    return _srgb_table().take((np.nan_to_num(light).clip(0, 1) * 65535 + 0.5).astype(np.uint16))


@cache
def _srgb_table() -> UInt8[np.ndarray, "65536"]:
    return np.searchsorted((_LINEAR[:-1] + _LINEAR[1:]) * (65535 / 2), np.arange(65536)).astype(np.uint8)


def _full_scale(highest: float) -> int:
    return 1 if highest <= 1.01 else 255 if highest <= 256 else 65535


def find_color_columns(table: Real[np.ndarray, "points columns"], starts: Sequence[int]) -> int | None:
    """Which of the unnamed triples of columns at `starts` holds colours; of equals, the first."""
    sample = sample_rows(table).astype(float)
    sample = sample[np.isfinite(sample).all(1)]
    triples = {start: sample[:, start : start + 3] for start in starts if start + 3 <= table.shape[1]}
    ranks = {start: _color_rank(triple) for start, triple in triples.items() if _could_be_colors(triple)}
    return max(ranks, key=ranks.__getitem__, default=None)


def _could_be_colors(triple: Real[np.ndarray, "rows 3"]) -> bool:
    if len(triple) == 0 or triple.min() < 0 or triple.max() > 65535:
        return False
    lengths = np.linalg.norm(triple, axis=1)
    are_normals = np.all((np.abs(lengths - 1) < 0.01) | (lengths == 0))
    return not are_normals


def _color_rank(triple: Real[np.ndarray, "rows 3"]) -> tuple[bool, bool]:
    """A photograph's channels share one scale, and rise and fall together."""
    one_scale = len({_full_scale(highest) for highest in triple.max(0)}) == 1
    return one_scale, bool(triple.std(0).min() > 0 and np.corrcoef(triple.T).min() > 0.3)


def _count_shades(colors: Colors) -> int:
    packed = np.sort(colors.astype(np.int32) @ [65536, 256, 1])  # np.unique takes several times as long.
    return 1 + int(np.count_nonzero(np.diff(packed)))


def is_one_color(colors: Colors) -> bool:
    """Many programs write white or black when they have no colour."""
    return len(colors) > 1 and all(bool((rows == colors[0]).all()) for rows in (colors[::1000], colors))


def are_label_colors(colors: Colors) -> bool:
    """A small palette, vivid even on walls and floor. A camera gives thousands of shades; a designed room is duller."""
    sample = sample_rows(colors)
    if len(sample) < SAMPLE_ROWS or not 8 <= _count_shades(sample) <= 200:
        return False
    return bool(np.mean(np.ptp(sample, axis=1) > 50) > 0.75)


def follow_labels(colors: Colors, labels: Real[np.ndarray, " points"]) -> bool:
    """Whether each label has a single colour."""
    pairs = np.column_stack([sample_rows(labels), sample_rows(colors)])
    return len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, 0])) < len(pairs)
