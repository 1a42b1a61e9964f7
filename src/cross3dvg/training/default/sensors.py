"""Rescan a room as another sensor might: warped, holed, smoothed, sparse or noisy."""

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from cross3dvg.geometry.boxes import Bounds, Points
from cross3dvg.geometry.neighbours import nearest_neighbours, surface_normals
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.training.default.rooms import UNLABELLED, Room

FEWEST_VERTICES = 8

Rows = Int[np.ndarray, " points"]


def rescan(room: Room, rng: np.random.Generator) -> tuple[Points, Rows, Bounds]:
    """Points, each point's row of `room.labels`, and each row's true box, NaN if the object is no longer seen."""
    points, rows = room.cloud()
    yaw = rng.uniform(0, 2 * np.pi) if rng.random() < 0.1 else rng.normal(0, rng.choice([0.015, 0.015, 0.08]))
    pose = Rotation.from_euler("xyz", [*rng.normal(0, 0.006, 2), yaw]).as_matrix() * rng.uniform(0.92, 1.08, 3)
    points = points @ pose.astype(np.float32)
    coarse_mesh = rng.random() < 0.35
    if coarse_mesh or rng.random() < 0.4:
        warp = np.column_stack([_smooth_field(points, 1.0, rng) for _ in range(3)])
        points += warp * np.float32(rng.uniform(0, 0.014))
    seen = np.ones(len(points), bool)
    if rng.random() < (0.8 if coarse_mesh else 0.25):
        seen = _smooth_field(points, 1.2, rng) < rng.uniform(0.9, 2.0)
    if rng.random() < 0.12:
        seen &= points[:, 2] < rng.uniform(1.5, 2.3) + 0.15 * _smooth_field(points, 2.0, rng)
    points, rows = points.compress(seen, 0), rows[seen]
    if coarse_mesh:
        points, rows = _decimated(points, rows, rng)
    # A box spans the vertices of the scanner's own mesh. Later thinning and noise do not move it.
    bounds = _object_bounds(points, rows, len(room.labels))
    if not coarse_mesh and rng.random() < 0.7:
        density = rng.uniform(0.15, 1) * np.exp(_smooth_field(points, 3.0, rng) * rng.uniform(0, 0.7))
        kept = rng.random(len(points), np.float32) < density
        points, rows = points.compress(kept, 0), rows[kept]
    noise = rng.uniform(0.004, 0.014) if rng.random() < 0.22 else rng.uniform(0, 0.004 if coarse_mesh else 0.002)
    return points + rng.standard_normal(points.shape, np.float32) * np.float32(noise), rows, bounds


def _smooth_field(points: Points, wavelength: float, rng: np.random.Generator) -> Float[np.ndarray, " points"]:
    """Noise of unit variance that changes over about one wavelength."""
    waves = 4
    frequencies = rng.standard_normal((waves, 3), np.float32) * np.float32(3.6 / wavelength)
    phases = rng.random((waves, 1), np.float32) * np.float32(2 * np.pi)
    return np.sin(frequencies @ points.T + phases).sum(0) * np.float32((2 / waves) ** 0.5)


def _object_bounds(points: Points, rows: Rows, count: int) -> Bounds:
    order = np.argsort(rows.astype(np.int16), kind="stable")
    points, rows = points.take(order, 0), rows[order]
    starts = np.flatnonzero(np.diff(rows, prepend=UNLABELLED - 1))
    extremes = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
    visible = (rows[starts] != UNLABELLED) & (np.diff(starts, append=len(rows)) >= FEWEST_VERTICES)
    bounds = np.full((count, 6), np.nan, np.float32)
    bounds[rows[starts][visible]] = extremes[visible]
    return bounds


def _decimated(points: Points, rows: Rows, rng: np.random.Generator) -> tuple[Points, Rows]:
    """A phone's mesh: fused in larger voxels, with rounded edges and few vertices on flat areas."""
    voxels = voxelise(points, rng.uniform(0.025, 0.05))
    voxel_rows = np.empty(len(voxels.points), int)
    voxel_rows[voxels.of_point] = rows
    neighbours, _ = nearest_neighbours(voxels.points, 8, 0.09, doublings=0)
    _, curvature = surface_normals(voxels.points, neighbours)
    kept = rng.random(len(curvature)) < rng.uniform(0.15, 0.7) + curvature * rng.uniform(5, 25)
    vertices = voxels.points[kept]
    smoothing = np.float32(rng.uniform(0, 0.9))
    return vertices + smoothing * (voxels.points.take(neighbours[kept].T, 0).mean(0) - vertices), voxel_rows[kept]
