"""Each compiled kernel against a plain reference."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from cross3dvg.geometry.boxes import enclosing
from cross3dvg.geometry.neighbours import nearest_neighbours, surface_normals
from cross3dvg.geometry.voxels import cell_keys, voxelise

seeds = st.integers(0, 2**32 - 1)


def corner(rng, count, side=1.0, noise=0.001):
    """Points on a floor and a wall that meet, and which of the two each is on."""
    points, on_wall = rng.uniform(0, side, (count, 3)), rng.random(count) < 0.5
    points[on_wall, 0], points[~on_wall, 2] = 0, 0
    return (points + rng.normal(0, noise, points.shape)).astype(np.float32), on_wall


@given(seeds, st.integers(1, 400))
def test_voxels_are_the_means_of_their_cells_in_any_order(seed, count):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 0.1, (count, 3)).astype(np.float32)
    _, cell_of = np.unique(np.floor((points - cell_keys(points, 0.05)[1]) / 0.05), axis=0, return_inverse=True)
    groups = [points[cell_of == cell] for cell in range(cell_of.max() + 1)]
    voxels = voxelise(points, 0.05)
    assert (voxels.of_point == cell_of).all()
    assert np.allclose(voxels.points, [group.mean(0) for group in groups], atol=1e-5)
    assert (voxels.bounds == [enclosing(group) for group in groups]).all()
    assert (voxelise(rng.permutation(points), 0.05).points == voxels.points).all()


@given(seeds, st.integers(1, 600), st.sampled_from([0.02, 0.1, 0.5]))
def test_neighbours_are_those_of_a_kd_tree(seed, count, cell):
    rng = np.random.default_rng(seed)
    points = (rng.normal(0, 1, (count, 3)) * rng.choice([0.05, 0.5], (count, 1))).astype(np.float32)
    indices, distances = nearest_neighbours(points, 8, cell)
    expected = np.minimum(cKDTree(points).query(points, 9)[0][:, 1:], 4 * cell)
    assert np.allclose(distances, expected, atol=2e-3 * cell)
    found = indices != np.arange(count)[:, None]
    assert np.allclose(np.linalg.norm(points[indices] - points[:, None], axis=2)[found], distances[found], atol=1e-6)


def test_normals_are_the_flattest_principal_axes():
    points, _ = corner(np.random.default_rng(0), 2000)
    neighbours, _ = nearest_neighbours(points, 10, 0.08)
    normals, curvature = surface_normals(points, neighbours)
    around = np.concatenate([points[:, None], points[neighbours]], 1).astype(float)
    around -= around.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(around.transpose(0, 2, 1) @ around)
    clear = variances[:, 0] < 0.5 * variances[:, 1]
    assert np.abs((normals * axes[..., 0]).sum(1))[clear].min() > 0.9999
    assert np.allclose(curvature[clear], (variances[:, 0] / variances.sum(1))[clear], atol=1e-4)
