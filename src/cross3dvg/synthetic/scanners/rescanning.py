"""Rescan a room as another sensor might: warped, holed, seen in part, fused coarsely, sparse or noisy."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from jaxtyping import Int
from scipy.spatial.transform import Rotation

from cross3dvg.geometry.boxes import Bounds, Points
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.synthetic.noise import smooth_field, warped
from cross3dvg.synthetic.rooms.labelled import UNLABELLED, LabelledCloud, Room
from cross3dvg.synthetic.scanners.coverage import held_low, holed
from cross3dvg.synthetic.scanners.fusion import fused, simplified, viewpoints

FEWEST_VERTICES = 8
FEWEST_POINTS_LEFT = 500
COARSE_SHARE = 0.42
FINE_CELLS, COARSE_CELLS = (0.024, 0.03), (0.032, 0.058)

Rows = Int[np.ndarray, " points"]
Segment = Callable[[Points, float], Int[np.ndarray, " points"]]
"""Cuts a cloud into nearly flat pieces, given how large they may grow."""


def rescan(
    room: Room, rng: np.random.Generator, coarse_share: float = COARSE_SHARE, segment: Segment | None = None
) -> tuple[Points, Rows, Bounds]:
    """Points, each point's row of `room.labels`, and each row's true box, NaN if the object is no longer seen.

    A coarse scan is a phone's or a headset's mesh. Otherwise it is as fine as ScanNet's, but may be sparse or noisy.
    """
    is_coarse = rng.random() < coarse_share
    points, rows = room.cloud()
    points = _posed(points, rng)

    def keep(vertices: Points, sources: np.ndarray) -> None:
        nonlocal points, rows
        if len(vertices) >= FEWEST_POINTS_LEFT:
            points, rows = vertices, rows[sources]

    def keep_where(kept: np.ndarray) -> None:
        keep(points.compress(kept, 0), kept)

    if rng.random() < (0.6 if is_coarse else 0.25):
        keep_where(holed(points, rng))
    if rng.random() < (0.25 if is_coarse else 0.12):
        keep_where(held_low(points, (1.3, 2.3), rng))
    cell = rng.uniform(*(COARSE_CELLS if is_coarse else FINE_CELLS))
    if room.is_drawn or (is_coarse and rng.random() < 0.8):
        eyes = viewpoints(points, int(rng.integers(4, 9)) if rng.random() < 0.3 else 14, rng)
        keep(*fused(points, eyes, cell, rng.uniform(0.6, 1.0 if is_coarse else 0.75), rng.uniform(0.2, 0.5)))
    if is_coarse or room.is_drawn or rng.random() < 0.4:
        points = warped(warped(points, 1.0, 0.018, rng), 0.25, 0.009 if is_coarse else 0.004, rng)
    if is_coarse:
        keep(*simplified(points, 0.9 * cell, rng))
        rows = _painted_by_segment(points, rows, segment, rng) if segment and rng.random() < 0.55 else rows
    # A box spans the vertices of the scanner's own mesh. Later thinning and noise do not move it.
    bounds = _object_bounds(points, rows, len(room.labels))
    if not is_coarse and rng.random() < 0.65:
        density = rng.uniform(0.15, 1) * np.exp(smooth_field(points, 3.0, rng) * rng.uniform(0, 0.7))
        keep_where(rng.random(len(points), np.float32) < density)
    is_noisy = rng.random() < (0.12 if is_coarse else 0.28)
    noise = rng.uniform(0.004, 0.014) if is_noisy else rng.uniform(0, 0.005 if is_coarse else 0.002)
    return points + rng.standard_normal(points.shape, np.float32) * np.float32(noise), rows, bounds


def retaken(room: Room, rng: np.random.Generator) -> LabelledCloud:
    """The same scanner's second pass: a little turned, stretched and thinned. A scan keeps its colours."""
    points, rows = room.cloud()
    points = _posed(points, rng)
    bounds, kept = _object_bounds(points, rows, len(room.labels)), rng.random(len(points)) < rng.uniform(0.7, 1)
    colors = None if (colors := room.cloud_colors()) is None else colors[kept]
    return LabelledCloud(room.name, room.labels, warped(points[kept], 0.5, 0.008, rng), rows[kept], bounds, colors)


def _posed(points: Points, rng: np.random.Generator) -> Points:
    yaw = rng.uniform(0, 2 * np.pi) if rng.random() < 0.1 else rng.normal(0, rng.choice([0.015, 0.015, 0.1]))
    pose = Rotation.from_euler("xyz", [*rng.normal(0, 0.006, 2), yaw]).as_matrix() * rng.uniform(0.92, 1.08, 3)
    return points @ pose.astype(np.float32)


def still_seen(table: ObjectTable, bounds: Bounds) -> ObjectTable:
    """A room's true objects after a rescan that gave these boxes."""
    return replace(table, bounds=bounds).take(np.flatnonzero(np.isfinite(bounds[:, 0])))


def majorities(groups: Int[np.ndarray, " points"], rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each group's commonest row, and that row's share of the group."""
    columns = rows.max() - UNLABELLED + 1
    votes = np.bincount(groups * columns + rows - UNLABELLED, minlength=(groups.max() + 1) * columns).reshape(
        -1, columns
    )
    return votes.argmax(1) + UNLABELLED, (votes.max(1) / votes.sum(1)).astype(np.float32)


def _painted_by_segment(points: Points, rows: Rows, segment: Segment, rng: np.random.Generator) -> Rows:
    """Annotators label whole segments, which on a coarse mesh spill over an object's edge."""
    shaken = warped(points, 0.15, 0.015, rng) + rng.standard_normal(points.shape, np.float32) * np.float32(0.004)
    segments = segment(shaken, rng.uniform(0.001, 0.006))
    return majorities(segments, rows)[0][segments]


def _object_bounds(points: Points, rows: Rows, count: int) -> Bounds:
    order = np.argsort(rows.astype(np.int16), kind="stable")
    points, rows = points.take(order, 0), rows[order]
    starts = np.flatnonzero(np.diff(rows, prepend=UNLABELLED - 1))
    extremes = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
    visible = (rows[starts] != UNLABELLED) & (np.diff(starts, append=len(rows)) >= FEWEST_VERTICES)
    bounds = np.full((count, 6), np.nan, np.float32)
    bounds[rows[starts][visible]] = extremes[visible]
    return bounds
