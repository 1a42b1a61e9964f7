import importlib.util

import numpy as np
import pytest
from scans.bag_forms import MOUNT, Bag
from scans.capture_forms import distance_to_walls, paint, wall_points
from scans.test_frames import SHOTS, assert_is_room, assert_poses

from cross3dvg import InputError
from cross3dvg.files import check_outputs, guarding_inputs
from cross3dvg.scans.reading import read_frames, read_scan

WALLS = wall_points(2000)
LIDAR = np.array([[1.0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0.6], [0, 0, 0, 1]])
BODIES = [shot.pose @ np.linalg.inv(MOUNT) for shot in SHOTS]
Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def sweep(bag):
    bag.transform(0, "base_link", "lidar", LIDAR, "/tf_static")
    for time, body in enumerate(BODIES):
        bag.cloud("/lidar/points", time, "lidar", WALLS[time::4], body @ LIDAR)


def assert_is_walls(scan):
    assert len(scan.points) == pytest.approx(len(WALLS), rel=0.02)
    assert distance_to_walls(scan.points).max() < 0.01
    assert np.abs(scan.colors - paint(scan.points)).max() < 2


@pytest.mark.parametrize(
    ("name", "inner", "depth", "color"),
    [
        ("run.bag", "", "16UC1", "rgb8"),
        ("run.bag", "", "32FC1; compressedDepth png", "jpeg"),
        ("mcap", "", "32FC1", "bgr8"),
        ("mcap", "mcap.mcap", "16UC1; compressedDepth png", "jpeg"),
        ("run", "", "16UC1", "rgb8"),
        ("run", "run.db3", "16UC1", "rgb8"),
    ],
)
def test_depth_images_are_posed_and_coloured(tmp_path, name, inner, depth, color):
    bag = Bag(tmp_path / name)
    bag.drive(SHOTS)
    bag.camera([*SHOTS, SHOTS[0]], depth, color)
    bag.cloud("/camera/points", 0, "optical", WALLS, SHOTS[0].pose)
    source = bag.save() / inner
    with guarding_inputs():
        scan = read_scan(source)
        with pytest.raises(InputError, match="would be lost"):
            check_outputs(source if source.is_file() else next(source.iterdir()))
    assert_is_room(scan)
    assert_poses(scan.frames, atol=1e-5)
    assert np.abs(scan.frames[1].read_color().astype(int) - SHOTS[1].color).max() < 8
    assert (scan.usual_unit, scan.notes[0]) == ("m", "dropped 1 frame for whose time the transforms give no pose")


def test_two_sensors_are_listed_and_one_can_be_named(tmp_path):
    bag = Bag(tmp_path / "run.bag")
    bag.drive(SHOTS)
    bag.camera(SHOTS)
    sweep(bag)
    path = bag.save()
    with pytest.raises(InputError, match=r"image \(4 depth images\), /lidar/points \(4 clouds\).*run\.bag:/camera"):
        read_scan(path)
    scan = read_scan(f"{path}:/lidar/points")
    assert_is_walls(scan)
    assert (scan.name, len(scan.frames), len(read_frames(f"{path}:/camera/depth/image"))) == ("run", 4, 4)
    with pytest.raises(InputError, match="choose one of"):
        read_scan(f"{path}:/tf")


def test_odometry_stands_in_for_transforms(tmp_path):
    bag = Bag(tmp_path / "run.bag")
    sweep(bag)
    for time, body in enumerate(BODIES):
        bag.odometry(time, "odom", "base_link", body)
    assert_is_walls(read_scan(bag.save()))


def test_a_sensor_without_poses_must_have_stood_still(tmp_path):
    moving, turning, still = (Bag(tmp_path / f"{name}.bag") for name in ("moving", "turning", "still"))
    sweep(moving)
    turning.camera(SHOTS)
    for bag in (moving, turning):
        with pytest.raises(InputError, match="the sensor moved"):
            read_scan(bag.save())
    for time in range(3):
        still.cloud("/points", time, "lidar", WALLS, np.eye(4))
    assert_is_walls(read_scan(still.save()))


def test_a_growing_map_is_read_in_its_last_state(tmp_path):
    bag = Bag(tmp_path / "run.bag")
    bag.cloud("/cloud_map", 0, "map", WALLS[:500] * 0.9, np.eye(4))
    bag.cloud("/cloud_map", 1, "map", WALLS, np.eye(4))
    assert_is_walls(read_scan(bag.save()))


@pytest.mark.parametrize("turn", [MOUNT * [1, 1, 1, 0] + np.diag([0, 0, 0, 1]), np.eye(4)], ids=["body", "optical"])
def test_a_camera_link_of_either_kind(tmp_path, turn):
    bag = Bag(tmp_path / "run.bag")
    bag.camera(SHOTS, link="camera_link")
    for time, shot in enumerate(SHOTS):
        bag.transform(time, "odom", "camera_link", Y_UP_TO_Z_UP @ shot.pose @ np.linalg.inv(turn))
    assert distance_to_walls(read_scan(bag.save()).points @ Y_UP_TO_Z_UP[:3, :3]).max() < 0.015


def test_what_a_bag_lacks_is_named(tmp_path):
    bag = Bag(tmp_path / "run.bag")
    bag.drive(SHOTS)
    bag.image("/depth", 0, np.float32(SHOTS[0].depth), "32FC1", "optical")
    bag.cloud("/points", 5000, "optical", WALLS, np.eye(4))
    path = bag.save()
    with pytest.raises(InputError, match="lack their camera info"):
        read_scan(f"{path}:/depth")
    with pytest.raises(InputError, match="clock"):
        read_scan(path)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match="truncated"):
        read_scan(path)


@pytest.mark.parametrize(("name", "extra"), [("run.mcap", "ros"), ("room.usdc", "usd")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, extra):
    (tmp_path / name).write_bytes(b"anything")
    monkeypatch.setattr(importlib.util, "find_spec", lambda module: None)
    with pytest.raises(InputError, match=f"install.*{extra}"):
        read_scan(tmp_path / name)
