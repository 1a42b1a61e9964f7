"""Each compiled kernel against a plain reference."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from cross3dvg.geometry.boxes import bounds_from, enclosing
from cross3dvg.geometry.neighbours import nearest_neighbours, surface_normals
from cross3dvg.geometry.voxels import cell_keys, voxelise
from cross3dvg.models.finder import ward
from cross3dvg.models.finder.linkage import merge_tree
from cross3dvg.models.finder.superpoints import Cloud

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


def plain_superpoints(points, normals, areas, neighbours, threshold):
    clusters = {
        row: (points[row].astype(float), np.outer(normals[row], normals[row]).astype(float), float(areas[row]))
        for row in range(len(points))
    }
    patch = np.arange(len(points))

    def joined(a, b):
        share = clusters[b][2] / (clusters[a][2] + clusters[b][2])
        place, facing = ((1 - share) * clusters[a][part] + share * clusters[b][part] for part in (0, 1))
        return place, facing, clusters[a][2] + clusters[b][2]

    def cost(a, b):
        offset, bend = clusters[a][0] - clusters[b][0], clusters[a][1] - clusters[b][1]
        _, facing, area = joined(a, b)
        terms = (ward.BEND_COST * (bend**2).sum(), ward.DISTANCE_COST * offset @ offset)
        return clusters[a][2] * clusters[b][2] / area * (sum(terms) + ward.STEP_COST * offset @ facing @ offset)

    for share in ward.THRESHOLD_SHARES:
        limit, smallest = threshold * share, ward.SMALLEST_AREA * (share == 1)
        touching = defaultdict(set)
        for a, b in zip(np.repeat(patch, ward.LINKS), patch[neighbours[:, : ward.LINKS]].ravel(), strict=True):
            if a != b:
                touching[a].add(b)
                touching[b].add(a)
        offers = {a: min((cost(a, b), b) for b in others) for a, others in sorted(touching.items())}
        for cluster, (price, partner) in offers.items():
            a, b = patch[cluster], patch[partner]
            wanted = price < limit or clusters[cluster][2] < smallest
            if wanted and a != b and (clusters[a][2] < smallest or cost(a, b) < limit):
                clusters[min(a, b)] = joined(a, b)
                patch[patch == max(a, b)] = min(a, b)
    return np.unique(patch, return_inverse=True)[1]


@pytest.mark.parametrize("seed", range(3))
def test_superpoints_are_those_of_plain_ward_merging(seed):
    rng = np.random.default_rng(seed)
    points, _ = corner(rng, 500, side=0.5, noise=0.003)
    neighbours, _ = nearest_neighbours(points, 10, 0.08)
    normals, _ = surface_normals(points, neighbours)
    surface = (points, normals, rng.uniform(5e-4, 2e-3, 500).astype(np.float32), neighbours, 0.002)
    patch = ward.superpoints(*surface)
    assert 5 < patch.max() < 100
    assert (patch == plain_superpoints(*surface)).all()


def test_patches_stop_at_creases_and_measure_area_whatever_the_density():
    for count in (6000, 60_000):
        points, on_wall = corner(np.random.default_rng(0), count, side=2.0)
        patches, patch_of = Cloud(points).patches(0.0085)
        wall_share = np.bincount(patch_of, on_wall) / np.bincount(patch_of)
        assert np.mean(np.maximum(wall_share, 1 - wall_share)[patch_of]) > 0.97
        assert patches.areas.sum() == pytest.approx(8, rel=0.25)
        assert (patches.bounds == [enclosing(points[patch_of == patch]) for patch in range(len(patches))]).all()


def plain_linkage(leaves, pairs, affinities, weights, lowest):
    groups, formed = [frozenset([leaf]) for leaf in range(leaves)], {}

    def affinity(a, b):
        across = [(u in a and v in b) or (u in b and v in a) for u, v in pairs]
        return np.average(affinities[across], weights=weights[across]) if any(across) else 0

    while len(groups) > 1:
        a, b = max(itertools.combinations(groups, 2), key=lambda two: affinity(*two))
        if affinity(a, b) <= lowest:
            break
        formed[a | b] = affinity(a, b)
        groups = [group for group in groups if group not in (a, b)] + [a | b]
    return formed


@given(seeds, st.integers(1, 10))
def test_the_merge_tree_is_plain_average_linkage(seed, leaves):
    rng = np.random.default_rng(seed)
    pairs = np.array([pair for pair in itertools.combinations(range(leaves), 2) if rng.random() < 0.5]).reshape(-1, 2)
    affinities, weights = rng.uniform(0.01, 1, (2, len(pairs))).astype(np.float32)
    bounds = bounds_from(rng.normal(size=(leaves, 3)), np.ones(3)).astype(np.float32)
    tree = merge_tree(bounds, pairs, affinities, weights, 0.2)
    members = [tree.order[start:stop] for start, stop in zip(tree.starts, tree.stops, strict=True)]
    formed = {frozenset(members[node]): tree.formed[node] for node in range(leaves, len(tree))}
    assert formed == pytest.approx(plain_linkage(leaves, pairs, affinities, weights, 0.2), abs=1e-5)
    assert (tree.bounds == [enclosing(bounds[rows].reshape(-1, 3)) for rows in members]).all()
    assert np.allclose(tree.totals(bounds), [bounds[rows].sum(0) for rows in members], atol=1e-5)
