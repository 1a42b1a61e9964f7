"""An imitation of a cheap depth camera, for judging alone: training never uses it, nor any step like it."""

import numpy as np

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.rasteriser import rasterise_points

FRAMES, SIZE, DEGREES = 70, (112, 84), 65
REACH = (0.4, 4.0)
VOXEL = 0.045
FEWEST_READINGS = 2


def walked_through(points: Points, rng: np.random.Generator) -> Points:
    """Coarse depth images whose error grows with distance, from poses that drift, averaged on a grid."""
    low, high = np.percentile(points[:, :2], [12, 88], axis=0)
    clouds = []
    for target in points[rng.integers(len(points), size=FRAMES)]:
        eye = np.append(rng.uniform(low, high), rng.uniform(1.2, 1.7))
        camera = Camera.looking_at(eye, target, SIZE, DEGREES)
        depth, _ = rasterise_points(camera, points, 0.02)
        rows, columns = np.nonzero((depth > REACH[0]) & (depth < REACH[1]))
        ahead = depth[rows, columns] * rng.normal(1, 0.003)
        ahead += rng.normal(0, 0.0012, len(ahead)) * ahead**2
        local = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(camera.intrinsics).T
        clouds.append(local * ahead[:, None] @ camera.pose[:3, :3].T + eye + rng.normal(0, 0.004, 3))
    voxels = voxelise(np.concatenate(clouds), VOXEL)
    return voxels.points[np.bincount(voxels.of_point) >= FEWEST_READINGS].astype(float)
