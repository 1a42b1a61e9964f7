import json
import shutil

import numpy as np
import pytest
from scans import capture_forms as forms
from scans.capture_forms import FRAME_COUNT, LAYOUTS, distance_to_walls, paint, shots

from cross3dvg import Box, InputError
from cross3dvg.files import check_outputs, guarding_inputs
from cross3dvg.geometry.conventions import stated_frame
from cross3dvg.scans.projection import best_views, project, upright_pixels, visible
from cross3dvg.scans.reading import read_frames, read_scan
from cross3dvg.scans.scan import Frame, Scan
from cross3dvg.scans.writing import write_frames, write_scan

SHOTS = shots()
CLOUD = np.random.default_rng(0).random((50, 3))


def assert_is_room(scan):
    assert len(scan.points) > 10_000
    assert distance_to_walls(scan.points).max() < 0.015
    assert np.abs(scan.colors - paint(scan.points)).max() < 8


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_fuses_into_the_room(tmp_path, layout):
    lost = SHOTS[0]._replace(pose=np.full((4, 4), -np.inf))
    blind = SHOTS[0]._replace(depth=np.zeros_like(SHOTS[0].depth))
    scan = read_scan(layout(tmp_path, [SHOTS[0], lost, *SHOTS[1:], blind]))
    assert_is_room(scan)
    np.testing.assert_allclose([frame.pose for frame in scan.frames], [shot.pose for shot in SHOTS], atol=1e-6)
    assert scan.notes[:2] == ("dropped 1 frame whose pose is not finite or not rigid", "dropped 1 frame without depth")
    assert scan.usual_unit == "m"


@pytest.mark.parametrize("layout", [forms.sequence_zip, forms.sens, forms.r3d])
def test_written_frames_read_back(tmp_path, layout):
    frames = read_frames(layout(tmp_path / "in", SHOTS))
    write_frames(tmp_path / "out", frames)
    for before, after in zip(frames, read_frames(tmp_path / "out"), strict=True):
        assert (after.name, after.size, after.quarter_turns) == (before.name, before.size, before.quarter_turns)
        for name in ("pose", "intrinsics", "depth_intrinsics"):
            np.testing.assert_array_equal(getattr(after, name), getattr(before, name))
        np.testing.assert_allclose(after.read_depth(), before.read_depth(), atol=6e-4)
        np.testing.assert_allclose(after.read_color(), before.read_color().astype(int), atol=5)


def test_frames_of_a_later_release_are_refused(tmp_path):
    (tmp_path / "transforms.json").write_text(json.dumps({"cross3dvg_version": 2, "frames": []}))
    with pytest.raises(InputError, match="later release"):
        read_frames(tmp_path)


@pytest.mark.parametrize("roll", [0, 90, 180, 270])
def test_a_phone_held_any_way_gives_upright_pictures(tmp_path, roll):
    frame = read_frames(forms.polycam(tmp_path, shots(roll)))[0]
    assert_upright(frame)
    pixels = np.array([[10.0, 20], [150, 100]])
    columns, rows = upright_pixels(frame, pixels).astype(int).T
    np.testing.assert_array_equal(frame.upright_color()[rows, columns], frame.read_color()[[20, 100], [10, 150]])


def test_cameras_hint_at_up(tmp_path):
    assert read_scan(CLOUD, frames=forms.seven_scenes(tmp_path, SHOTS)).usual_up == "+y"


def test_frames_beside_a_mesh_are_found_and_broken_ones_do_not_block_it(tmp_path):
    stream = forms.sens(tmp_path, SHOTS)
    write_scan(tmp_path / "scene0001_00_vh_clean_2.ply", Scan(CLOUD))
    for source in (tmp_path, tmp_path / "scene0001_00_vh_clean_2.ply"):
        scan = read_scan(source)
        assert (len(scan.points), len(scan.frames), scan.usual_up) == (50, FRAME_COUNT, "+z")
    stream.write_bytes(stream.read_bytes()[:-100])
    assert "promises 4 frames, but the file holds 3" in read_scan(tmp_path).notes[0]
    with pytest.raises(InputError, match="truncated"):
        read_scan(CLOUD, frames=stream)


def test_photographs_without_depth_need_a_scan(tmp_path):
    forms.posed_images(tmp_path, SHOTS)
    for depth in tmp_path.glob("*.png"):
        depth.unlink()
    (tmp_path / "00001.jpg").unlink()
    with pytest.raises(InputError, match="neither depth nor a mesh"):
        read_scan(tmp_path)
    scan = read_scan(CLOUD, frames=tmp_path)
    assert (len(scan.frames), scan.notes) == (3, ("dropped 1 frame without a colour image",))
    (tmp_path / "intrinsic.txt").unlink()
    with pytest.raises(InputError, match="intrinsics"):
        read_frames(tmp_path)


def test_intrinsics_of_larger_images_are_scaled(tmp_path):
    forms.posed_images(tmp_path, SHOTS)
    np.savetxt(tmp_path / "intrinsic.txt", [[600, 0, 319.5], [0, 560, 239.5], [0, 0, 1]])
    np.testing.assert_allclose(np.diag(read_frames(tmp_path)[0].intrinsics), [150, 140, 1])


def test_nerfstudio_names_its_points_and_cannot_leave_its_folder(tmp_path):
    path = forms.nerfstudio(tmp_path / "scan", SHOTS)
    top = json.loads(path.read_text())
    (tmp_path / "scan/images/0.jpg").rename(tmp_path / "private.jpg")
    top["frames"][0]["file_path"] = "../private.jpg"
    shutil.rmtree(tmp_path / "scan/depths")
    write_scan(tmp_path / "scan/sparse/points.ply", Scan(CLOUD))
    path.write_text(json.dumps(top | {"ply_file_path": "sparse/points.ply"}))
    scan = read_scan(tmp_path / "scan")
    assert (len(scan.points), len(scan.frames)) == (50, 3)
    assert scan.notes == ("dropped 1 frame whose image is not in the scan's folder",)


def converted(folder, depth=True, points=True):
    """As nerfstudio's converter leaves a project: cameras and sparse points in a world with other axes."""
    applied = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 3], [0, 0, 0, 1]])
    path = forms.nerfstudio(folder, [shot._replace(pose=applied @ shot.pose) for shot in SHOTS])
    top = json.loads(path.read_text()) | {"applied_transform": applied[:3].tolist()}
    if points:
        write_scan(folder / "sparse_pc.ply", Scan(forms.wall_points(500) @ applied[:3, :3].T + applied[:3, 3]))
    if not depth:
        shutil.rmtree(folder / "depths")
    path.write_text(json.dumps(top | ({"ply_file_path": "sparse_pc.ply"} if points else {})))
    return applied


def assert_poses(frames, applied=None, atol=1e-6):
    expected = [shot.pose if applied is None else applied @ shot.pose for shot in SHOTS]
    np.testing.assert_allclose([frame.pose for frame in frames], expected, atol=atol)


def test_depth_outranks_a_sparse_cloud_and_keeps_its_world(tmp_path):
    applied = converted(tmp_path)
    for source in (tmp_path, tmp_path / "transforms.json"):
        scan = read_scan(source)
        assert_is_room(Scan((scan.points - applied[:3, 3]) @ applied[:3, :3], scan.colors))
        assert_poses(scan.frames, applied)


@pytest.mark.parametrize(("depth", "points"), [(True, False), (False, True), (False, False)])
def test_converted_cameras_join_a_scan_in_either_world(tmp_path, depth, points):
    applied, room = converted(tmp_path, depth, points), forms.wall_points(3000)
    assert_poses(read_scan(room, frames=tmp_path).frames)
    assert_poses(read_frames(tmp_path))
    if depth or points:
        assert_poses(read_scan(room @ applied[:3, :3].T + applied[:3, 3], frames=tmp_path).frames, applied)
    write_scan(tmp_path / "mesh.ply", Scan(room))
    beside = read_scan(tmp_path)
    assert len(beside.points) == len(room)
    assert_poses(beside.frames)


def test_nerfcapture_depth(tmp_path):
    path = forms.nerfstudio(tmp_path, [shot._replace(depth=shot.depth * 6.5535) for shot in SHOTS])
    top = json.loads(path.read_text().replace("depth_file_path", "depth_path"))
    path.write_text(json.dumps(top | {"integer_depth_scale": 10 / 65535}))
    assert_is_room(read_scan(tmp_path))
    (tmp_path / "depths/0.png").write_bytes(forms.encode(SHOTS[0].color[..., 0], "PNG"))
    with pytest.raises(InputError, match="8 bits"):
        read_scan(tmp_path)
    assert [frame.read_depth for frame in read_frames(tmp_path)] == [None] * FRAME_COUNT


def assert_upright(frame):
    green = frame.upright_color()[..., 1].astype(int)  # It grows with height.
    assert green[0].mean() > green[-1].mean() + 50


@pytest.mark.parametrize("roll", [90, 270])
def test_record3d_landscape_recordings_turn_upright(tmp_path, roll):
    scan = read_scan(forms.r3d(tmp_path / "level", shots(roll)))
    assert scan.usual_up == "+y"
    assert_upright(scan.frames[0])
    # In the oldest files the first pose is the world, so only levelling can tell.
    to_first = forms.FLIP @ np.linalg.inv(shots(roll)[0].pose)
    scan = read_scan(forms.r3d(tmp_path / "old", [shot._replace(pose=to_first @ shot.pose) for shot in shots(roll)]))
    assert scan.usual_up is None
    assert_upright(scan.in_room_frame(stated_frame(to_first[:3, 1], None)).frames[0])


def test_frames_without_poses_are_not_fused(tmp_path):
    unposed = [shot._replace(pose=forms.FLIP.astype(float)) for shot in SHOTS]
    with pytest.raises(InputError, match="front camera"):
        read_scan(forms.r3d(tmp_path / "r3d", unposed))
    with pytest.raises(InputError, match="the sensor moved"):
        read_scan(forms.posed_images(tmp_path / "moved", unposed))
    assert distance_to_walls(read_scan(forms.posed_images(tmp_path / "tripod", SHOTS[:1] * 3)).points).max() < 0.015


@pytest.mark.parametrize("layout", [forms.sens, forms.r3d, forms.record3d_exr, forms.nerfstudio, forms.seven_scenes])
def test_no_output_replaces_a_frame_that_is_yet_to_be_read(tmp_path, layout):
    source = layout(tmp_path, SHOTS)
    with guarding_inputs():
        read_scan(CLOUD, frames=source)
        for file in (file for file in tmp_path.rglob("*") if file.is_file()):
            with pytest.raises(InputError, match="would be lost"):
                check_outputs(file)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("source", [".", "sparse", "sparse/0", "sparse/0/points3D"])
def test_a_colmap_project(tmp_path, binary, source):
    points = forms.wall_points(300)
    forms.colmap(tmp_path, SHOTS, points, binary)
    scan = read_scan(tmp_path / source.replace("3D", "3D.bin" if binary else "3D.txt"))
    np.testing.assert_array_equal(scan.points, points)
    np.testing.assert_array_equal(scan.colors, paint(points).astype(np.uint8))
    assert_poses(scan.frames)
    np.testing.assert_allclose(scan.frames[0].intrinsics, forms.K)
    assert (scan.usual_up, scan.usual_unit) == ("+y", None)


def test_colmap_prefers_a_dense_cloud_and_names_a_cut(tmp_path):
    forms.colmap(tmp_path, SHOTS, forms.wall_points(300), binary=True)
    model = tmp_path / "sparse/0/points3D.bin"
    model.write_bytes(model.read_bytes()[:-200])
    with pytest.raises(InputError, match="promises 300 points"):
        read_scan(tmp_path)
    write_scan(tmp_path / "dense/fused.ply", Scan(CLOUD))
    scan = read_scan(tmp_path)
    assert (len(scan.points), len(scan.frames)) == (50, FRAME_COUNT)


def test_a_long_capture_fuses_only_distinct_views(tmp_path):
    scan = read_scan(forms.sens(tmp_path, [shot for shot in SHOTS for _ in range(15)]))
    assert_is_room(scan)
    assert "4 of 60 frames" in scan.notes[0]


def sheet(z, half_side):
    x, y = np.mgrid[-half_side:half_side:0.03, -half_side:half_side:0.03].reshape(2, -1)
    return np.column_stack([x, y, np.full(len(x), z)])


def camera(name, z, facing):
    pose = np.diag([facing, 1.0, facing, 1])
    pose[2, 3] = z
    return Frame(name, pose, forms.K, forms.SIZE, lambda: SHOTS[0].color)


def test_projection_and_visibility(tmp_path):
    frame = read_frames(forms.posed_images(tmp_path, SHOTS))[0]
    ray = frame.pose[:3, :3] @ np.linalg.solve(forms.K, [40, 30, 1])
    depths = SHOTS[0].depth[15, 20] * np.array([1, 1.3, -1])
    points = frame.pose[:3, 3] + depths[:, None] * ray
    np.testing.assert_allclose(project(frame, points)[0][:2], [[40, 30]] * 2)
    np.testing.assert_allclose(project(frame, points)[1], depths)
    assert visible(frame, points).tolist() == [True, False, False]
    assert visible(frame, points[1:], occluders=points[2:]).tolist() == [True, False]


def test_best_views_are_near_and_unhidden():
    frames = (camera("behind the wall", 2, -1), camera("far", -4, 1), camera("near", -1.5, 1), camera("away", -1, -1))
    scan = Scan(np.vstack([sheet(0, 0.3), sheet(1, 2)]), frames=frames)
    views, unseen = best_views(
        scan, [Box(np.zeros(3), np.array([0.6, 0.6, 0.1])), Box(np.array([50.0, 0, 0]), np.ones(3))]
    )
    assert [view.frame.name for view in views] == ["near", "far"]
    assert views[0].rectangle == pytest.approx((52, 30, 111, 85), abs=2)
    assert views[0].crop(margin=0).shape == pytest.approx((55, 59, 3), abs=2)
    assert unseen == []
