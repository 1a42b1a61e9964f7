"""Gaussian splats in a PLY's columns. Their centres lie on the room's surfaces, but for the faint and the huge."""

import numpy as np
from jaxtyping import Bool

from cross3dvg.scans.colors import sample_rows, to_colors
from cross3dvg.scans.formats.columns import Columns, stack
from cross3dvg.scans.surface import Surface

COLOR_NAMES = ("f_dc_0", "f_dc_1", "f_dc_2")
SIZE_NAMES = ("scale_0", "scale_1", "scale_2")
ZEROTH_HARMONIC = 0.28209479
FAINT = 0.25
HUGE_BESIDE_OTHERS = 8
HUGE_BESIDE_ROOM = 0.04


def read_splats(surface: Surface, columns: Columns) -> None:
    """Does nothing to an ordinary cloud."""
    has_harmonics = all(name in columns for name in COLOR_NAMES)
    if not has_harmonics and not {"opacity", "scale_0"} <= set(columns):
        return
    if surface.colors is None and has_harmonics:
        harmonics = stack([columns[name] for name in COLOR_NAMES])
        surface.colors = to_colors(np.clip(0.5 + ZEROTH_HARMONIC * harmonics, 0, 1))
    surface.mist = _are_faint(columns["opacity"]) if "opacity" in columns else np.zeros(len(surface.points), bool)
    if sizes := [np.exp(columns[name]) for name in SIZE_NAMES if name in columns]:
        surface.mist |= _are_huge(sizes, surface.points, ~surface.mist)
    surface.notes.append("took the centres of the Gaussian splats as points")


def _are_faint(stored: np.ndarray) -> Bool[np.ndarray, " splats"]:
    is_share = stored.min() >= 0 and stored.max() <= 1  # Most writers store logits, and a few the opacity itself.
    opacity = stored if is_share else 1 / (1 + np.exp(-stored))
    # Some training leaves every splat faint.
    return opacity < min(FAINT, np.nanpercentile(sample_rows(opacity), 90) / 2)


def _are_huge(sizes: list[np.ndarray], points: np.ndarray, solid: np.ndarray) -> Bool[np.ndarray, " splats"]:
    """A plain wall is made of wide, flat splats, which stay. Mist is thick, or spans much of the room."""
    longest, sample = np.maximum.reduce(sizes), sample_rows(np.flatnonzero(solid))
    large = HUGE_BESIDE_OTHERS * np.nanmedian(longest[sample])
    room = np.linalg.norm(np.ptp(np.nanpercentile(points[sample], [5, 95], axis=0), axis=0))
    huge = longest > max(large, HUGE_BESIDE_ROOM * room)
    return huge | (np.minimum.reduce(sizes) > large) if len(sizes) == 3 else huge
