"""The finder's eleven feature kernels, each against a plain twin."""

import numpy as np
import pytest

from cross3dvg.geometry.boxes import centers, iou, sizes
from cross3dvg.models.finder import features, proposals
from cross3dvg.models.finder.superpoints import MIDPOINT, TENSOR_AS_MATRIX, Cloud
from cross3dvg.synthetic.demo_room import demo_room


@pytest.fixture(scope="module", params=[0, 1])
def superpoints(request):
    points = demo_room().points[request.param :: 2]
    return Cloud(points[np.abs(points[:, :2] - [1.6, 1.8]).max(1) < 0.9]).superpoints(0.008)[0]


@pytest.fixture(scope="module")
def graph(superpoints):
    return features.superpoint_graph(superpoints)


@pytest.fixture(scope="module")
def tree(superpoints, graph):
    return proposals.grow_tree(superpoints, graph, np.random.default_rng(0).random(len(graph.pair_weights), np.float32))


@pytest.fixture(scope="module")
def nodes(tree):
    return np.arange(0, len(tree), 4)


@pytest.fixture(scope="module")
def named(superpoints, tree, nodes):
    return proposals.namer_inputs(superpoints, tree, nodes)


def squash(length):
    return length / np.sqrt(np.abs(length) + 0.02)


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1)


def gaps(first, second):
    return np.maximum(np.maximum(second[..., :3] - first[..., 3:], first[..., :3] - second[..., 3:]), 0)


def along_normals(facing, vectors):
    return (facing[..., TENSOR_AS_MATRIX].reshape(*facing.shape[:-1], 3, 3) @ vectors[..., None])[..., 0]


def assert_columns(actual, *expected):
    columns = [values if values.ndim == actual.ndim else values[..., None] for values in expected]
    np.testing.assert_allclose(actual, np.concatenate(columns, -1), atol=5e-3)


def test_near_neighbours_touch_first_and_are_then_the_closest(superpoints):
    closest = (
        np.random.default_rng(0).integers(len(superpoints), size=(len(superpoints), features.NEAR)).astype(np.int32)
    )
    for own, near in enumerate(features._near_neighbours(superpoints.touching, closest)):
        listed = [*superpoints.touching[own, : features.NEAR_TOUCHING], *closest[own]]
        distinct = list(dict.fromkeys(other for other in listed if other >= 0))
        assert near.tolist() == (distinct + [own] * features.NEAR)[: features.NEAR]


def test_rays_stop_at_the_first_box(superpoints):
    distances, hit = features._cast_rays(superpoints.centers, np.ascontiguousarray(superpoints.bounds.T))
    to_low = superpoints.bounds[:, :3] - 0.015 - superpoints.centers[:, None]
    to_high = superpoints.centers[:, None] - superpoints.bounds[:, 3:] - 0.015
    for column in range(6):
        axis, own = column % 3, np.arange(len(superpoints))
        crossed = np.delete((to_low < 0) & (to_high < 0), axis, 2).all(2)
        ahead = (to_low if column < 3 else to_high)[..., axis]
        lengths = np.where(crossed & (ahead > 0), ahead, 4).clip(max=4)
        np.testing.assert_allclose(distances[:, column], lengths.min(1), atol=1.1e-3)
        np.testing.assert_allclose(lengths[own, hit[:, column]], lengths.min(1), atol=1.1e-3)
        assert ((hit[:, column] == own) == (lengths.min(1) == 4)).all()


def test_walks_take_the_step_that_leads_farthest(superpoints, graph):
    near, places = graph.inputs["near"], superpoints.centers
    for own, reached in enumerate(features._walk_away(places, near)):
        current = near[own, : features.WALKS]
        for _ in range(2):
            steps = near[current, : features.WALKS]
            current = steps[np.arange(len(steps)), norm(places[steps] - places[own]).argmax(1)]
        assert (reached == current).all()


@pytest.mark.parametrize("kind", ["near", "far"])
def test_placements(superpoints, graph, kind):
    others, bounds, facing = graph.inputs[kind], superpoints.bounds, superpoints.facing
    offsets = superpoints.centers[others] - superpoints.centers[:, None]
    own, its = along_normals(facing[:, None], offsets), along_normals(facing[others], offsets)
    assert_columns(
        graph.inputs[f"{kind}_geometry"][..., : features.PLACEMENT_COLUMNS],
        2 * squash(offsets),
        2 * squash(norm(offsets[..., :2])) - 1,
        3 * squash(norm(gaps(bounds[:, None], bounds[others]))),
        2 * squash((bounds[others] - bounds[:, None])[..., [2, 5]]),
        1.5 * norm((facing[others] - facing[:, None])[..., TENSOR_AS_MATRIX]) - 1,
        *(3 * squash(np.abs((offsets * part).sum(2)) ** 0.5) - 1 for part in (own, its)),
        2 * squash(np.abs(offsets[..., :2])) - 0.5,
        4 * squash(own),
        others == np.arange(len(others))[:, None],
    )


def test_contacts(superpoints, graph):
    near, places = graph.inputs["near"], superpoints.centers
    is_seam = near[..., None] == superpoints.touching[:, None]
    seams, touches = is_seam @ superpoints.contacts, is_seam.any(2)
    length, bend, curvature, stretch, step = np.moveaxis(seams[..., :MIDPOINT], 2, 0)
    offsets = places[near] - places[:, None]
    to_seam = np.where(touches[..., None], seams[..., MIDPOINT:] - places[:, None], offsets / 2)
    onwards = offsets - to_seam
    before, after = (np.hypot(norm(leg), 1e-3)[..., None] for leg in (to_seam, onwards))
    assert_columns(
        graph.inputs["near_geometry"][..., features.PLACEMENT_COLUMNS :],
        2 * touches - 1,
        1.4 * length**0.5,
        2 * bend**0.5,
        3 * curvature**0.5,
        2 * (stretch.clip(max=2) - 0.6) * touches,
        10 * step**0.5 - touches,
        2 * (to_seam / before - onwards / after),
        2 - 2 * (to_seam / before * onwards / after).sum(2),
        4 * squash(along_normals(superpoints.facing[near], offsets)),
        3 * squash(to_seam[..., 2]),
        4 * squash(before) - 1,
        4 * squash(after) - 1,
    )


def test_samples(superpoints, graph):
    offsets, normals, curvature = np.split(superpoints.samples, [3, 6], 2)
    assert_columns(
        graph.inputs["samples"],
        8 * offsets,
        4 * offsets / (sizes(superpoints.bounds)[:, None] + 0.02),
        2 * normals**2 - 0.7,
        3 * normals * np.roll(normals, -1, 2),
        6 * squash((offsets * normals).sum(2, keepdims=True)) * normals,
        6 * curvature**0.5 - 1,
    )


@pytest.mark.parametrize(("harmless", "duplicate"), [(0.3, 0.95), (0.0, 0.65)])
def test_soft_nms(tree, harmless, duplicate):
    remaining = np.random.default_rng(0).random(len(tree))
    for row, score in zip(*proposals.soft_nms(tree.bounds, remaining, 30, harmless, duplicate), strict=True):
        assert (row, score) == (remaining.argmax(), pytest.approx(remaining.max(), rel=1e-3))
        remaining = remaining * np.interp(iou(tree.bounds[row], tree.bounds), (harmless, duplicate), (1, 0)).clip(0.01)
        remaining[row] = -1


def test_surroundings_are_the_closest_strangers(superpoints, tree, nodes, named):
    for node, chosen in zip(nodes, named["surroundings"], strict=True):
        own = tree.order[tree.starts[node] : tree.stops[node]]
        squares = (gaps(tree.bounds[node], superpoints.bounds) ** 2).sum(1).clip(max=0.36)
        squares[own] = 0.36
        np.testing.assert_allclose(np.sort(squares[chosen]), np.sort(squares)[: len(chosen)], atol=4e-3)


def test_rivals_and_company(tree, nodes):
    bounds, qualities = tree.bounds[nodes], np.random.default_rng(0).random(len(nodes), np.float32)
    overlaps, own = iou(bounds[:, None], bounds), np.eye(len(nodes), dtype=bool)
    as_rival = np.where(own, 0, -overlaps * (qualities + 0.05))
    as_company = (gaps(bounds[:, None], bounds).sum(2) + 0.25) / (qualities + 0.01)
    as_company = np.where(own | (overlaps >= 0.15), 12, as_company).clip(max=12)
    inputs = proposals.rival_inputs(bounds, qualities)
    for chosen, costs in ((inputs["rivals"], as_rival), (inputs["company"], as_company)):
        np.testing.assert_allclose(
            np.take_along_axis(costs, chosen, 1), np.sort(costs)[:, : chosen.shape[1]], atol=1e-4
        )


def test_places_in_boxes(superpoints, named):
    boxes, members = named["bounds"][:, None], superpoints.bounds[named["members"]]
    extent = sizes(boxes) + 0.05
    position = (2 * (superpoints.centers[named["members"]] - centers(boxes)) / extent).clip(-3, 3)
    assert_columns(
        named["member_geometry"],
        1.5 * position,
        2 * np.abs(position) - 1,
        2 * squash((members - boxes) * [1, 1, 1, -1, -1, -1]) - 0.5,
        2 * (sizes(members) / extent).clip(max=1.5) - 1,
        1.5 * norm(position[..., :2]) - 1,
    )


def test_occupancy(superpoints, tree, nodes, named):
    grid, levels = proposals.GRID, proposals.LEVELS
    errors = []
    for node, actual in zip(nodes, named["occupancy"], strict=True):
        own, box = tree.order[tree.starts[node] : tree.stops[node]], tree.bounds[node]
        samples = superpoints.samples[own]
        places = (superpoints.centers[own, None] + samples[..., :3] - box[:3]) / (sizes(box) + 1e-4)
        places, flatness = places.reshape(-1, 3).clip(0, 0.999), samples[..., 5].ravel() ** 2
        weights = np.repeat(superpoints.areas[own], samples.shape[1])
        weights = weights / weights.sum()
        cells = np.histogramdd(places, grid, [(0, 1)] * 3, weights=weights)[0].ravel() * grid**3
        heights = [
            np.histogram(places[:, 2], levels, (0, 1), weights=weights * part)[0] for part in (flatness, 1 - flatness)
        ]
        errors.append(np.abs(actual + 0.7 - np.r_[cells, np.ravel(heights) * 2 * levels].clip(0) ** 0.5).max())
    assert max(errors) < 5e-3
