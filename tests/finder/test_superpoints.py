"""Superpoints and the merge tree, against plain references."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cross3dvg.geometry.boxes import bounds_from, enclosing
from cross3dvg.geometry.neighbours import nearest_neighbours, surface_normals
from cross3dvg.models.finder import ward
from cross3dvg.models.finder.linkage import merge_tree
from cross3dvg.models.finder.superpoints import Cloud

seeds = st.integers(0, 2**32 - 1)


def corner(rng, count, side=1.0, noise=0.001):
    """Points on a floor and a wall that meet, and which of the two each is on."""
    points, on_wall = rng.uniform(0, side, (count, 3)), rng.random(count) < 0.5
    points[on_wall, 0], points[~on_wall, 2] = 0, 0
    return (points + rng.normal(0, noise, points.shape)).astype(np.float32), on_wall


def plain_superpoints(points, normals, tints, areas, neighbours, threshold):
    clusters = {
        row: (
            points[row].astype(float),
            np.outer(normals[row], normals[row]).astype(float),
            float(areas[row]),
            tints[row],
        )
        for row in range(len(points))
    }
    superpoint = np.arange(len(points))

    def joined(a, b):
        share = clusters[b][2] / (clusters[a][2] + clusters[b][2])
        place, facing, tint = ((1 - share) * clusters[a][part] + share * clusters[b][part] for part in (0, 1, 3))
        return place, facing, clusters[a][2] + clusters[b][2], tint

    def cost(a, b):
        offset, bend = clusters[a][0] - clusters[b][0], clusters[a][1] - clusters[b][1]
        _, facing, area, _ = joined(a, b)
        hue = clusters[a][3] - clusters[b][3]
        terms = (ward.BEND_COST * (bend**2).sum(), ward.DISTANCE_COST * offset @ offset, ward.COLOR_COST * hue @ hue)
        return clusters[a][2] * clusters[b][2] / area * (sum(terms) + ward.STEP_COST * offset @ facing @ offset)

    for share in ward.THRESHOLD_SHARES:
        limit, smallest = threshold * share, ward.SMALLEST_AREA * (share == 1)
        touching = defaultdict(set)
        for a, b in zip(
            np.repeat(superpoint, ward.LINKS), superpoint[neighbours[:, : ward.LINKS]].ravel(), strict=True
        ):
            if a != b:
                touching[a].add(b)
                touching[b].add(a)
        offers = {a: min((cost(a, b), b) for b in others) for a, others in sorted(touching.items())}
        for cluster, (price, partner) in offers.items():
            a, b = superpoint[cluster], superpoint[partner]
            wanted = price < limit or clusters[cluster][2] < smallest
            if wanted and a != b and (clusters[a][2] < smallest or cost(a, b) < limit):
                clusters[min(a, b)] = joined(a, b)
                superpoint[superpoint == max(a, b)] = min(a, b)
    return np.unique(superpoint, return_inverse=True)[1]


@pytest.mark.parametrize("seed", range(3))
def test_superpoints_are_those_of_plain_ward_merging(seed):
    rng = np.random.default_rng(seed)
    points, _ = corner(rng, 500, side=0.5, noise=0.003)
    neighbours, _ = nearest_neighbours(points, 10, 0.08)
    normals, _ = surface_normals(points, neighbours)
    tints = rng.normal(0, 0.05 * seed, (500, 3)).astype(np.float32)
    surface = (points, normals, tints, rng.uniform(5e-4, 2e-3, 500).astype(np.float32), neighbours, 0.002)
    superpoint = ward.ward_merge(*surface)
    assert 5 < superpoint.max() < 100
    assert (superpoint == plain_superpoints(*surface)).all()


def test_superpoints_stop_at_creases_and_measure_area_whatever_the_density():
    for count in (6000, 60_000):
        points, on_wall = corner(np.random.default_rng(0), count, side=2.0)
        superpoints, superpoint_of = Cloud(points).superpoints(0.0085)
        wall_share = np.bincount(superpoint_of, on_wall) / np.bincount(superpoint_of)
        assert np.mean(np.maximum(wall_share, 1 - wall_share)[superpoint_of]) > 0.97
        assert superpoints.areas.sum() == pytest.approx(8, rel=0.25)
        assert (
            superpoints.bounds
            == [enclosing(points[superpoint_of == superpoint]) for superpoint in range(len(superpoints))]
        ).all()


def test_superpoints_stop_at_colour_edges_whatever_the_exposure():
    points = np.random.default_rng(0).uniform(0, [3, 3, 0.002], (30_000, 3))
    on_rug = (np.abs(points[:, :2] - 1.4) < 0.7).all(1)

    def cut(colors):
        superpoints, superpoint_of = Cloud(points, colors).superpoints(0.0085)
        share = np.bincount(superpoint_of, on_rug) / np.bincount(superpoint_of)
        return superpoints.tints, np.mean(np.minimum(share, 1 - share)[superpoint_of])

    colors = np.where(on_rug[:, None], [190, 30, 30], [190, 180, 170]).astype(np.uint8)
    (no_tints, blind), (_, seeing), (_, dim) = cut(None), cut(colors), cut(colors // 2)
    assert not no_tints.any()
    assert max(seeing, dim) < blind / 3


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
    pairs = np.array([pair for pair in itertools.combinations(range(leaves), 2) if rng.random() < 0.5], int).reshape(
        -1, 2
    )
    affinities, weights = rng.uniform(0.01, 1, (2, len(pairs))).astype(np.float32)
    bounds = bounds_from(rng.normal(size=(leaves, 3)), np.ones(3)).astype(np.float32)
    tree = merge_tree(bounds, pairs, affinities, weights, 0.2)
    members = [tree.order[start:stop] for start, stop in zip(tree.starts, tree.stops, strict=True)]
    formed = {frozenset(members[node]): tree.formed[node] for node in range(leaves, len(tree))}
    assert formed == pytest.approx(plain_linkage(leaves, pairs, affinities, weights, 0.2), abs=1e-5)
    assert (tree.bounds == [enclosing(bounds[rows].reshape(-1, 3)) for rows in members]).all()
    assert np.allclose(tree.totals(bounds), [bounds[rows].sum(0) for rows in members], atol=1e-5)
