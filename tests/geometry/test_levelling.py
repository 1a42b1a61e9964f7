"""The room frame of generated rooms, and of real scans from many scanners."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError, RoomFrameError
from cross3dvg.geometry.conventions import AXIS_TURNS, METRES_IN
from cross3dvg.geometry.levelling import find_room_frame, floor_height, stated_frame
from cross3dvg.scans.levelling import level
from cross3dvg.scans.reading import read_scan
from cross3dvg.synthetic.buildings import roofed
from cross3dvg.synthetic.demo_room import demo_room


@pytest.fixture(scope="module")
def room():
    return np.random.default_rng(0).choice(demo_room().points, 50_000, replace=False)


def pose(up="+z", heading=0.0, tilt=0.0):
    return AXIS_TURNS[up].T @ Rotation.from_euler("zx", [heading, tilt], degrees=True).as_matrix()


def tilt_of(rotation):
    return np.degrees(np.arccos(np.clip(rotation[2, 2], -1, 1)))


def turn_of(rotation):
    return abs((np.degrees(np.arctan2(rotation[1, 0], rotation[0, 0])) + 45) % 90 - 45)


def bare_box():
    rng = np.random.default_rng(0)
    points = rng.random((30_000, 3))
    points[np.arange(len(points)), rng.integers(3, size=len(points))] = rng.integers(2, size=len(points))
    return points * [5, 4, 2.6]


@given(
    up=st.sampled_from(list(AXIS_TURNS)),
    heading=st.floats(5, 85),
    tilt=st.floats(-15, 15),
    unit=st.sampled_from(list(METRES_IN.values())),
    shift=st.floats(-5e6, 5e6),
)
def test_any_pose_unit_and_place_is_undone(room, up, heading, tilt, unit, shift):
    turn = pose(up, heading, tilt)
    moved = (room @ turn.T + shift) / unit
    frame = find_room_frame(moved)
    assert frame.scale == pytest.approx(unit)
    assert tilt_of(frame.rotation @ turn) < 0.5
    assert turn_of(frame.rotation @ turn) < 0.3
    assert np.linalg.det(frame.rotation) == pytest.approx(1)
    levelled = frame.to_room(moved)
    assert np.abs(levelled[:, 2] - room[:, 2]).max() < 0.04
    assert np.abs(levelled[:, :2]).max() < 4
    np.testing.assert_allclose(frame.to_input(levelled) * unit, moved * unit, atol=1e-6)


@pytest.mark.parametrize("up", AXIS_TURNS)
def test_a_nearly_aligned_room_keeps_its_own_axes_exactly(room, up):
    frame = find_room_frame(room @ pose(up, heading=2, tilt=1).T)
    np.testing.assert_array_equal(frame.rotation, AXIS_TURNS[up])
    assert frame.notes[0].startswith(f"Up is {up}; walls along the axes; in metres")


@pytest.mark.parametrize(("heading", "expected"), [(30, 30), (60, -30), (200, 20)])
def test_a_level_room_is_turned_about_z_alone_and_least(room, heading, expected):
    rotation = find_room_frame(room @ pose(heading=heading).T).rotation
    np.testing.assert_allclose(rotation[2], [0, 0, 1], atol=1e-12)
    assert np.degrees(np.arctan2(rotation[0, 1], rotation[0, 0])) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("copies", [1, 5])
def test_the_order_of_the_points_does_not_matter(room, copies):
    rng = np.random.default_rng(0)
    points = np.tile(room, (copies, 1)) @ pose("+y", 20, 5).T + rng.normal(0, 0.002, (copies * len(room), 3))
    np.testing.assert_array_equal(find_room_frame(points).matrix, find_room_frame(rng.permutation(points)).matrix)


@pytest.mark.parametrize(("digits", "factor"), [(8, 1), (5, 1), (6, 1000)])
def test_a_copy_with_fewer_digits_or_in_millimetres_gets_the_same_frame(room, digits, factor):
    points = room @ pose("+z", 20, 5).T
    copy = points.round(digits) * factor
    np.testing.assert_allclose(find_room_frame(copy).to_room(copy), find_room_frame(points).to_room(points), atol=5e-4)


DAMAGE = {
    "strays nearby": lambda room, rng: np.r_[room, rng.uniform(-10, 10, (2500, 3))],
    "strays far away": lambda room, rng: np.r_[room, rng.uniform(-1e4, 1e4, (5000, 3)), [[1e200, 0, 0]]],
    "a reflection under the floor": lambda room, rng: np.r_[room, rng.uniform(-0.3, 0.3, (300, 3)) * [1, 1, 0] - 1.5],
    "invalid points stored as zeros": lambda room, rng: np.r_[room, np.zeros((200_000, 3))],
    "few points, much repeated": lambda room, rng: np.tile(room[:5000], (60, 1)),
    "a dense heap": lambda room, rng: np.r_[room, rng.normal(1.2, 0.1, (40_000, 3))],
    "noise": lambda room, rng: room + rng.normal(0, 0.02, room.shape),
    "only the lowest 1.4 m": lambda room, rng: room[room[:, 2] < 1.4],
    "no floor": lambda room, rng: room[room[:, 2] > 0.03],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_flawed_scans_are_levelled(room, damage):
    turn = pose("-y", 35, 10)
    frame = find_room_frame(DAMAGE[damage](room, np.random.default_rng(0)) @ turn.T * 100)
    assert frame.scale == pytest.approx(0.01)
    assert tilt_of(frame.rotation @ turn) < 1
    assert turn_of(frame.rotation @ turn) < 1
    assert abs(frame.matrix[2, 3]) < 0.12


def test_a_floor_of_64_rooms_is_level_from_end_to_end(room):
    pitch = np.ptp(room, axis=0) + 0.2
    floor = np.concatenate([room[:20_000] + pitch * [x, y, 0] for x, y in itertools.product(range(8), repeat=2)])
    moved = floor @ pose("+y", 25, 1.5).T
    frame = find_room_frame(moved)
    assert frame.scale == pytest.approx(1)
    assert np.abs(frame.to_room(moved)[:, 2] - floor[:, 2]).max() < 0.08


def test_an_unknown_scale_is_estimated_and_said_to_be(room):
    frame = find_room_frame(room / 7)
    assert frame.scale == pytest.approx(7, rel=0.2)
    assert "estimated" in frame.notes[1]


def test_the_format_is_only_a_prior(room):
    frame = find_room_frame(room * 1000, usual_up="+y", usual_unit="m")
    np.testing.assert_allclose(frame.matrix[:3, :3], np.eye(3) / 1000)


def test_the_user_is_believed_and_the_tilt_is_still_found(room):
    turn = pose(heading=30, tilt=8)
    frame = find_room_frame(room @ turn.T, up="-Z", unit="Feet")
    assert frame.scale == pytest.approx(0.3048)
    assert tilt_of(frame.rotation @ turn) > 179


@pytest.mark.parametrize("spelling", [np.array, list, lambda up: ",".join(map(str, up))])
def test_a_measured_up_points_at_the_ceiling_and_is_fitted_to_the_floor(room, spelling):
    turn = pose("-x", heading=30, tilt=41)
    accelerometer = 9.81 * turn[:, 2] + [0.1, -0.1, 0.15]
    assert tilt_of(find_room_frame(room @ turn.T, up=spelling(accelerometer)).rotation @ turn) < 0.3
    np.testing.assert_allclose(stated_frame(spelling(9.81 * turn[:, 2])).rotation[2], turn[:, 2])


def test_a_measured_up_is_believed_against_the_floor(room):
    up = pose(tilt=8)[:, 2]
    assert find_room_frame(room, up=up).rotation[2] @ up == pytest.approx(1)


@pytest.mark.parametrize("stated", [{}, {"up": "z", "unit": "m"}])
@pytest.mark.parametrize(
    ("degrees", "sides"), [(20, (0, 2)), (33, (1, 3)), (45, (0, 2)), (30, (0, 1, 2, 3)), (25, (0,))]
)
def test_a_roof_is_not_taken_for_the_floor(room, degrees, sides, stated):
    turn = pose(heading=25, tilt=4)
    frame = find_room_frame(roofed(room, np.random.default_rng(0), degrees, sides) @ turn.T, **stated)
    assert frame.scale == pytest.approx(1)
    assert tilt_of(frame.rotation @ turn) < 1
    assert frame.floors.heights == (0,)
    assert abs(frame.matrix[2, 3]) < 0.05


NOT_ROOMS = {
    "ten points": lambda rng: rng.random((10, 3)),
    "one spot": lambda rng: np.ones((5000, 3)),
    "a line": lambda rng: rng.random((5000, 1)) * [1, 2, 3],
    "a plane": lambda rng: rng.random((5000, 3)) * [5, 4, 0],
    "rough ground": lambda rng: rng.random((50_000, 3)) * [5, 4, 0.03],
    "a filled cube": lambda rng: rng.random((20_000, 3)) * 3,
    "a ball": lambda rng: Rotation.from_quat(rng.normal(size=(20_000, 4))).apply([0, 0, 2]),
}


@pytest.mark.parametrize("shape", NOT_ROOMS)
def test_what_is_not_a_room_needs_both_up_and_unit(shape):
    points = NOT_ROOMS[shape](np.random.default_rng(0))
    for stated in ({}, {"up": "y"}, {"unit": "cm"}):
        with pytest.raises(RoomFrameError, match=r"does not look like a room.*state up and the unit"):
            find_room_frame(points, **stated)
    frame = find_room_frame(points, up="y", unit="cm")
    np.testing.assert_array_equal(frame.matrix[:3, :3], stated_frame("y", "cm").matrix[:3, :3])
    assert np.isfinite(frame.matrix).all()


def test_a_bare_box_has_no_up_until_it_is_given():
    turn = pose("+x", 30, 20)
    with pytest.raises(RoomFrameError, match="cannot tell which way is up"):
        find_room_frame(bare_box() @ turn.T)
    assert tilt_of(find_room_frame(bare_box() @ turn.T, up="x").rotation @ turn) < 0.3


def test_floor_height_ignores_strays_below(room):
    points = np.r_[room + np.array([0, 0, 100]), np.random.default_rng(0).uniform(97, 100, (500, 3)) * [0, 0, 1]]
    assert floor_height(points) == pytest.approx(100, abs=0.01)


@pytest.mark.parametrize(
    ("up", "unit", "expected"),
    [
        (None, None, [1, 2, 3]),
        ("Y", "CM", [0.01, -0.03, 0.02]),
        (" -z ", "Millimeters", [0.001, -0.002, -0.003]),
        ("y-", "0,5", [0.5, 1.5, -1]),
        ("+x", 2, [-6, 4, 2]),
    ],
)
def test_stated_frames(up, unit, expected):
    np.testing.assert_allclose(stated_frame(up, unit).to_room(np.array([[1.0, 2, 3]]))[0], expected)


@pytest.mark.parametrize(
    "stated",
    [{"up": bad} for bad in ("w", "", [0, 0, 0], [0, 1], [0, np.nan, 1])]
    + [{"unit": bad} for bad in ("cubit", "0", "-1", "nan")],
)
def test_unknown_axes_and_units_are_named(stated):
    with pytest.raises(InputError, match=f"{next(iter(stated))} must be"):
        stated_frame(**stated)


@pytest.mark.parametrize(
    ("name", "up", "floor"),
    [
        ("other/office_chairs.ply", [0, 0, 1], -1.4),
        ("other/polycam-room.glb", [0, 1, 0], -1.57),
        ("other/room_scan1.pcd", [0, 0, 1], -1.3),
        ("other/sunrgbd-single-view.ply", [0, 0, 1], -1.6),
        ("scannet/points/scene0448_01.bin", [0, 0, 1], 0),
        ("7scenes-kitchen", [0.01, -0.89, -0.45], None),
    ],
)
def test_real_rooms_as_saved_and_turned(raw, name, up, floor):
    scan = read_scan(raw / name)
    frame = level(scan)
    assert frame.scale == pytest.approx(1)
    np.testing.assert_allclose(frame.rotation[2], up, atol=0.035)
    assert floor is None or -frame.matrix[2, 3] == pytest.approx(floor, abs=0.12)
    turn = pose("-x", 50, 10)
    turned = find_room_frame(scan.points @ turn.T * 1000)
    assert turned.scale == pytest.approx(0.001)
    assert tilt_of(turned.rotation @ turn @ frame.rotation.T) < 2


def test_turned_scannet_scans(dev_set):
    prepared, rng = PreparedSet(dev_set), np.random.default_rng(0)
    for scan_id, up, unit in zip(prepared.scan_ids(), itertools.cycle(AXIS_TURNS), itertools.cycle([1, 100, 1000, 1])):
        turn = pose(up, rng.uniform(0, 360), rng.uniform(-10, 10))
        frame = find_room_frame(read_scan(prepared.scan_path(scan_id)).points @ turn.T * unit)
        assert frame.scale == pytest.approx(1 / unit), scan_id
        assert tilt_of(frame.rotation @ turn) < 10, scan_id
