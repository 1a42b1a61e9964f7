"""Streams of generated depth frames and sweeps."""

import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from cross3dvg import InputError
from cross3dvg.geometry.boxes import bounds_from, enclosing, iou
from cross3dvg.geometry.conventions import AXIS_TURNS
from cross3dvg.grounding.live import refreshing
from cross3dvg.grounding.live.voxel_map import PAGE, VOXEL, VoxelMap
from cross3dvg.synthetic.demo_room import demo_objects

generated = runpy.run_path(str(Path(__file__).parents[2] / "examples/generated.py"))
SHIFT = np.array([0.55, 0.5])
INTRINSICS = np.array([[100.0, 0, 63.5], [0, 100, 47.5], [0, 0, 1]])
WALL = np.full((96, 128), 3.0)


@pytest.fixture(scope="module")
def room():
    return generated["room_points"]()


@pytest.fixture(scope="module")
def frames(room):
    return list(generated["frames"](room, 12))


def true_bounds(name):
    (true,) = (own for own in demo_objects() if own["id"] == name)
    return bounds_from(np.array(true["center"]), np.array(true["size"]))


def found_at(scene, bounds, back=lambda corners: corners):
    overlaps = {own: iou(enclosing(back(own.box.corners)), bounds) for own in scene.objects if own.score > 0.2}
    assert max(overlaps.values()) > 0.4
    return max(overlaps, key=overlaps.get)


def points_in(stream):
    return stream._map.snapshot().points + stream._map.anchor


def test_a_moved_chair_keeps_its_name_and_leaves_no_ghost(grounder, room, frames, monkeypatch):
    stream, before = grounder.live(), true_bounds("yellow chair")
    for frame in frames:
        assert stream.add_frame(*frame)
    first = stream.scene()
    assert stream.scene() is first
    chair, bed = found_at(first, before), found_at(first, true_bounds("bed"))
    stream.scene(previous=first.rename(chair.id, "throne"))

    searched, find = [], refreshing.find_by_level
    monkeypatch.setattr(refreshing, "find_by_level", lambda *given: searched.append(len(given[3])) or find(*given))
    for frame in generated["frames"](generated["with_moved"](room, "yellow chair", SHIFT), 12):
        stream.add_frame(*frame)
    later = stream.scene()
    moved = found_at(later, before + np.tile([*SHIFT, 0], 2))
    assert (moved.id, moved.label) == (chair.id, "throne")
    assert chair.id in [own.id for own in later.changes.moved]
    left = (
        chair.box.holds(points_in(stream))
        & (points_in(stream)[:, 2] > 0.15)
        & ~moved.box.holds(points_in(stream), 0.05)
    )
    assert left.sum() < 0.1 * len(chair.points)
    assert 0 < sum(searched) < 0.5 * len(later.scan.points)
    for scene in (first, later):
        own = scene.object(bed.id)
        assert own.box.holds(own.points, 0.1).mean() > 0.9
        assert len(own.points) == pytest.approx(len(bed.points), rel=0.1)


def test_frames_come_from_one_thread_while_another_asks(grounder, frames):
    """In a world with -y up, at survey coordinates."""
    world = np.eye(4)
    world[:3] = np.column_stack([AXIS_TURNS["-y"].T, [5e5, -100, 4e6]])
    stream = grounder.live(up=[0, -9.81, 0])
    with ThreadPoolExecutor(1) as camera:
        adding = [camera.submit(stream.add_frame, depth, matrix, world @ pose) for depth, matrix, pose, _ in frames]
        adding[4].result()
        assert stream.scene().ground("the bed").verdict in ("found", "several", "nothing")
    scene = stream.scene()
    assert (stream.added, scene.scan.colors) == (len(frames), None)
    assert found_at(scene, true_bounds("bed"), lambda corners: (corners - world[:3, 3]) @ world[:3, :3]).storey == 0


def test_a_storey_that_is_reached_later_is_found(grounder, room):
    stream, lift = grounder.live(), np.array([0, 0, 2.8])
    stream.add_points(room[::4])
    bed = found_at(stream.scene(), true_bounds("bed"))
    stream.add_points(room[::4, :3][room[::4, 0] < 0] + lift)
    later = stream.scene()
    assert found_at(later, true_bounds("bed") + np.tile(lift, 2)).storey == 1
    assert found_at(later, true_bounds("bed")).id == bed.id


def test_before_anything_is_seen_nothing_fits(grounder):
    stream = grounder.live()
    assert stream.scene().ground("the bed").verdict == "nothing"
    stream.add_points([[1.0, 2, 3]])
    assert stream.scene().objects == []


@pytest.mark.parametrize("depth", [WALL, WALL.astype(np.float32)[..., None], (1000 * WALL).astype(np.uint16)])
@pytest.mark.parametrize("color", [np.full((7, 9, 3), [255, 51, 0], np.uint8), np.full((300, 400, 4), [1, 0.2, 0, 1])])
def test_metres_millimetres_and_colours_of_any_size_are_read_alike(grounder, depth, color):
    stream = grounder.live()
    stream.add_frame(depth, INTRINSICS, np.eye(4), color)
    np.testing.assert_allclose(enclosing(points_in(stream)), [-1.905, -1.425, 3, 1.905, 1.425, 3], atol=0.01)
    assert (stream._map.snapshot().colors == [255, 51, 0]).all()


def test_bad_poses_and_empty_readings_are_dropped_and_counted(grounder):
    stream, far = grounder.live(), np.eye(4)
    far[0, 3] = 1e7
    assert stream.add_frame(WALL, INTRINSICS, np.eye(4))
    before = points_in(stream)
    poses = [None, np.full((4, 4), -np.inf), np.zeros((4, 4)), np.diag([2.0, 2, 2, 1]), np.diag([-1.0, 1, 1, 1]), far]
    results = [stream.add_frame(WALL, INTRINSICS, pose) for pose in poses]
    results += [stream.add_frame(depth, INTRINSICS, np.eye(4)) for depth in (0 * WALL, np.nan * WALL, np.zeros((0, 0)))]
    results += [stream.add_points(points) for points in ([], np.zeros((9, 3)), np.full((9, 3), np.nan))]
    results += [stream.add_points(before, origin=[np.nan, 0, 0])]
    assert not any(results)
    assert (stream.added, stream.dropped) == (1, len(results))
    np.testing.assert_array_equal(points_in(stream), before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((9, 9, 3)), INTRINSICS, np.eye(4)), "depth must be one channel"),
        ((WALL.astype(np.uint8), INTRINSICS, np.eye(4)), "uint16 millimetres"),
        ((WALL, [100, 100, 64, 48], np.eye(4)), "3×3"),
        ((WALL, INTRINSICS.T, np.eye(4)), "fx, 0, cx"),
        ((WALL, INTRINSICS * [[2], [2], [1]], np.eye(4)), "a larger image"),
        ((WALL, INTRINSICS, [0, 0, 0, 0, 0, 0, 1]), "4×4"),
        ((WALL, INTRINSICS, np.eye(4), "photo.jpg"), "an RGB image"),
    ],
)
def test_the_wrong_kind_of_argument_is_named(grounder, arguments, message):
    with pytest.raises(InputError, match=message):
        grounder.live().add_frame(*arguments)


def test_only_what_is_seen_through_is_cleared(grounder):
    stream, with_box, blind, hidden = grounder.live(), WALL.copy(), WALL.copy(), WALL.copy()
    with_box[30:60, 40:80], blind[25:65, 35:85], hidden[20:70, 30:90] = 2, 0, 1

    def on_the_box(*depths):
        for depth in depths:
            stream.add_frame(depth, INTRINSICS, np.eye(4))
        return np.count_nonzero(np.abs(points_in(stream)[:, 2] - 2) < 0.1)

    assert on_the_box(with_box, with_box) == on_the_box(blind, blind, hidden, hidden) > 200
    assert on_the_box(WALL) == 0


def test_a_sweep_clears_along_its_rays_but_spares_the_floor(grounder):
    rng, origin, stream = np.random.default_rng(0), np.array([0, 0, 0.5]), grounder.live()
    box = np.column_stack([np.full(4000, 2), rng.uniform([-0.2, 0.4], [0.2, 0.8], (4000, 2))])
    floor = np.column_stack([rng.uniform([0.5, -1], [4, 1], (20_000, 2)), np.zeros(20_000)])
    stream.add_points(np.vstack([box, floor]), origin)
    on_the_floor = np.count_nonzero(points_in(stream)[:, 2] < 0.01)
    stream.add_points(origin + 2 * (box - origin))
    assert (np.abs(points_in(stream)[:, 0] - 2) < 0.01).sum() > 100
    for _ in range(3):
        stream.add_points(np.vstack([origin + 2 * (box - origin), floor[::2]]), origin)
    x, _, z = points_in(stream).T
    assert np.count_nonzero((x < 3) & (z > 0.01)) < 20
    assert np.count_nonzero(z < 0.01) == on_the_floor


def test_memory_follows_the_space_and_not_the_frames(grounder):
    rng, stream, counts = np.random.default_rng(0), grounder.live(), []
    for _ in range(60):
        stream.add_frame(WALL + rng.uniform(-0.01, 0.01, WALL.shape), INTRINSICS, np.eye(4))
        counts.append(stream._map.count)
    assert counts[-1] < 1.05 * counts[len(counts) // 2]


def test_the_map_is_plain_voxel_means_as_it_grows_and_sheds():
    points = np.random.default_rng(0).uniform(-1, 1, (200 * PAGE, 3)).astype(np.float32)
    space = VoxelMap(np.zeros(3))
    for part in np.split(points, 8):
        space.insert(part, None)
    _, first, voxel_of = np.unique(
        np.floor(points.astype(float) / VOXEL + 0.3183) @ [1e6, 1e3, 1], return_index=True, return_inverse=True
    )
    means = np.column_stack([np.bincount(voxel_of, axis) for axis in points.T]) / np.bincount(voxel_of)[:, None]
    np.testing.assert_allclose(space.snapshot().points, means[np.argsort(first)], atol=1e-6)

    assert not space.drop_cleared()
    space.clear(np.arange(1000, space.count))
    assert space.drop_cleared()
    space.insert(space.snapshot().points, None)
    assert space.count == 1000
