"""Points as small discs: how far apart they lie, and which way they face."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.neighbours import nearest_neighbours, surface_normals
from cross3dvg.geometry.voxels import cell_keys, voxelise

AREA_VOXEL = 0.12
NEIGHBOURS = 10


def point_spacing(points: Points) -> float:
    """Metres between neighbours, from the area that the points cover."""
    keys, _ = cell_keys(np.ascontiguousarray(points, np.float32), AREA_VOXEL)
    keys.sort()
    return AREA_VOXEL * float(np.sqrt((1 + np.count_nonzero(np.diff(keys))) / len(points)))


def surfels(points: Points, voxel: float) -> tuple[Points, Float[np.ndarray, " points"]]:
    """Each point's normal and its distance from its neighbours. Voxels average out a scanner's noise."""
    voxels = voxelise(points, voxel)
    neighbours, distances = nearest_neighbours(voxels.points, NEIGHBOURS, 2 * voxel, doublings=1)
    normals, _ = surface_normals(voxels.points, neighbours)
    points_around = np.bincount(voxels.of_point)[neighbours].sum(1)
    spacing = distances[:, -1] * np.sqrt(np.pi / points_around)
    return np.nan_to_num(normals)[voxels.of_point], spacing[voxels.of_point]
