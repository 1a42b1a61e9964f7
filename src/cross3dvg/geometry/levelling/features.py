"""What the two scorers see of a room. A change here needs new weights: see models/levelling.py."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import sizes
from cross3dvg.geometry.levelling.axes import FACING
from cross3dvg.geometry.levelling.surface import SurfaceSamples, robust_bounds

UP_CHOICES = ("+x", "+y", "+z", "-x", "-y", "-z")
LAYERS = 12
"""The room's bounds are cut into this many slices along each axis."""
RIM = 2
ROUGHLY_FACING, ROUGHLY_ACROSS = np.cos(np.radians(20)), np.sin(np.radians(15))

LOG_STEP = 0.07
ROOM_SIZES = np.exp(np.arange(np.log(0.9), np.log(16), LOG_STEP))
"""The sizes in metres that a room may have; its size is the geometric mean of its three extents."""
LOWEST_HEIGHT, HEIGHT_BINS = 0.15, 52
"""Heights above the floor are seen from this many metres upward, in bins `LOG_STEP` apart."""
QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.98])


def up_features(surface: SurfaceSamples) -> Float[np.ndarray, "6 features"]:
    """For a surface turned to its main axes, a description free of scale with each of `UP_CHOICES` as up."""
    bounds = robust_bounds(surface.points)
    extent = np.maximum(sizes(bounds), surface.spacing)
    slices = np.clip((surface.points - bounds[:3]) * (LAYERS / extent), 0, LAYERS - 1).astype(np.intp)
    shares = surface.areas / surface.areas.sum()
    clutter = shares * (1 - surface.flatness) ** 4
    clutter /= max(clutter.sum(), 1e-3)
    along = np.abs(surface.normals.T)
    # A sample's kind is the axis that it faces, or 3.
    kinds = 3 - np.array([3, 2, 1]) @ (along > ROUGHLY_FACING)
    cells = slices @ LAYERS ** np.array([2, 1, 0]) + kinds * LAYERS**3
    grid = np.bincount(cells, shares, 4 * LAYERS**3).reshape(4, LAYERS, LAYERS, LAYERS)

    facing = (along > FACING) @ shares

    features = []
    for axis in range(3):
        others = [other for other in range(3) if other != axis]
        layered = np.moveaxis(grid, axis + 1, 1)
        level, walls, rest = layered[axis], layered[others].sum(0), layered[3]
        # Surfaces curl up from a floor, and down from the edge of a table.
        curl = 30 * np.bincount(slices[:, axis], shares * surface.bends[:, axis] * along[axis], LAYERS)
        # Furniture stands upright at any heading, and clutter gathers low down.
        turned_upright = shares * ((kinds == 3) & (along[axis] < ROUGHLY_ACROSS))
        furnishing = [np.bincount(slices[:, axis], weights, LAYERS) for weights in (turned_upright, clutter)]
        profiles = np.sqrt(np.concatenate([_profiles(level, walls, rest), furnishing])).T
        stacking = _stacking(level, walls + rest)
        overall = [*np.sort(np.log(extent[others] / extent[axis])), turned_upright.sum() / max(rest.sum(), 1e-6)]
        overall += [facing[axis], *np.sort(facing[others]), facing.sum()]
        features.append(np.concatenate([profiles.ravel(), curl, stacking.ravel(), overall]))
        features.append(np.concatenate([profiles[::-1].ravel(), -curl[::-1], stacking[::-1].ravel(), overall]))
    return np.array(features[0::2] + features[1::2], np.float32)


def _profiles(level: np.ndarray, walls: np.ndarray, rest: np.ndarray) -> Float[np.ndarray, "profiles layers"]:
    """By layer: area of each kind, in all and off the rim; columns that cross it, end in it, or lie in it alone."""
    kinds = np.stack([level, walls, rest])
    filled = (kinds.sum(0) > 0).reshape(LAYERS, -1)
    columns = filled[:, filled.any(0)]
    tall = columns[:, columns.sum(0) > 1]
    ends = np.bincount(np.r_[tall.argmax(0), LAYERS - 1 - tall[::-1].argmax(0)], minlength=LAYERS)
    alone = columns[:, columns.sum(0) == 1].sum(1)
    inner = kinds[:, :, RIM:-RIM, RIM:-RIM]
    counts = np.array([columns.sum(1), ends, alone]) / columns.shape[1]
    # In a closed room the furniture is a small share of the area, so it is also measured against itself.
    furniture = np.zeros((3, LAYERS))
    furniture[:, 1:-1] = kinds[:, 1:-1, 1:-1, 1:-1].sum((2, 3))
    furniture /= furniture.sum() + 0.005
    return np.concatenate([kinds.sum((2, 3)), inner.sum((2, 3)), counts, furniture])


def _stacking(level: np.ndarray, unlevel: np.ndarray) -> Float[np.ndarray, "2 measures"]:
    """How much of the middle layers' surface rests on something below it, and hangs from something above it."""
    middle = np.stack([level[1:-1], unlevel[1:-1]]).reshape(2, -1)
    totals = np.maximum(middle.sum(1), 1e-3)
    return np.array([middle @ (beside > 0).ravel() / totals for beside in (unlevel[:-2], unlevel[2:])])


def room_size(surface: SurfaceSamples, floor: float) -> tuple[float, Float[np.ndarray, "3"]]:
    """A level surface's size and extents (narrow, wide, tall), in its own unit."""
    bounds = robust_bounds(surface.points)
    extent = np.maximum([*np.sort(sizes(bounds)[:2]), bounds[5] - floor], surface.spacing)
    return float(np.exp(np.log(extent).mean())), extent


def size_features(surface: SurfaceSamples, floor: float) -> Float[np.ndarray, "sizes features"]:
    """For each of `ROOM_SIZES`, the room as it would then be in metres: its extents, and its area by height."""
    size, extent = room_size(surface, floor)
    heights = np.maximum(surface.points[:, 2] - floor, 1e-6 * size) / size
    bins = len(ROOM_SIZES) + HEIGHT_BINS - 1
    places = np.log(heights * ROOM_SIZES[-1] / LOWEST_HEIGHT) / LOG_STEP
    shares = np.where((places >= 0) & (places < bins), surface.areas / surface.areas.sum(), 0)
    along = np.abs(surface.normals[:, 2])
    kinds = (along > ROUGHLY_ACROSS).astype(np.intp) + (along > FACING)
    cells = kinds * bins + np.clip(places, 0, bins - 1).astype(np.intp)
    profiles = np.sqrt(np.bincount(cells, shares, 3 * bins)).reshape(3, bins)
    # On a logarithmic axis, a larger room is the same profile shifted.
    windows = np.lib.stride_tricks.sliding_window_view(profiles, HEIGHT_BINS, axis=1)[:, ::-1]
    log_extents = np.log(np.outer(ROOM_SIZES, extent / size))
    clutter = np.full(len(ROOM_SIZES), 1 - np.average(surface.flatness, weights=surface.areas))
    log_spacing = np.log(ROOM_SIZES * surface.spacing / size)
    # Walls end at the eaves, and furniture shows how high things are on whichever storey holds it.
    upright, cluttered = shares * (kinds == 0), shares * (1 - surface.flatness) ** 4
    order = np.argsort(heights)
    marks = [
        np.log(np.outer(ROOM_SIZES, np.interp(QUANTILES * rising[-1], rising, heights[order])) + LOWEST_HEIGHT)
        for rising in (upright[order].cumsum(), cluttered[order].cumsum())
    ]
    return np.column_stack([*windows, log_extents, clutter, log_spacing, *marks]).astype(np.float32)
