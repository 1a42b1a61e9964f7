import numpy as np
import pytest
from scans.scan_forms import FORMS, save_form
from scipy.spatial import cKDTree

from cross3dvg import InputError
from cross3dvg.geometry.boxes import enclosing, iou
from cross3dvg.scans.reading import read_frames, read_labelled_ply, read_mesh, read_scan

BATHROOM = "3rscan/7272e16c-a01b-20f6-8961-a0927b4a7629"


@pytest.mark.parametrize(
    ("name", "stored", "has_colors", "frames", "up"),
    [
        ("scannet/scans/scene0000_00", 81_369, True, 0, "+z"),
        ("scannet/points/scene0448_01.bin", 65_663, True, 0, "+z"),
        (BATHROOM, 18_496, False, 24, "+z"),
        ("3rscan/0958224e-e2c2-2de1-943b-38e36345e2e7", 15_075, False, 0, "+z"),
        ("other/office_chairs.ply", 87_951, False, 0, None),
        ("other/room_scan1.pcd", 112_586, False, 0, None),
        ("other/sunrgbd-single-view.ply", 20_000, False, 0, None),
        ("other/simple.las", 1_065, True, 0, "+z"),
        ("other/simple.laz", 1_065, True, 0, "+z"),
    ],
)
def test_samples(raw, name, stored, has_colors, frames, up):
    scan = read_scan(raw / name)
    assert (len(scan.points), scan.colors is not None, len(scan.frames), scan.usual_up) == (
        stored,
        has_colors,
        frames,
        up,
    )


def test_files_that_others_wrote(raw):
    folder = raw / "formats"
    assert read_mesh(folder / "gltf/UnlitTest/UnlitTest.gltf").materials[0].color == (255, 128, 0)
    assert read_mesh(folder / "gltf/SimpleSparseAccessor/SimpleSparseAccessor.gltf").points[:, 1].max() == 4
    assert read_mesh(folder / "gltf/SpecularGlossiness/BoxTextured.gltf").materials[0].texture.size == (211, 211)
    assert read_scan(folder / "us-feet.las").usual_unit == "ft"
    cube = read_scan(folder / "ColourRepresentation.e57")
    assert (np.ptp(cube.points, axis=0).tolist(), cube.colors.max()) == ([1, 1, 1], 255)
    sparse = read_scan(folder / "colmap")
    assert (len(sparse.points), sparse.points[0, 0].round(3), sparse.colors[0, 0]) == (29_925, 1.033, 87)
    with pytest.raises(InputError, match="a camera's path"):
        read_scan(folder / "tum-trajectory.txt")
    for name in ("nav2_turtlebot.mcap", "tf_example.bag"):
        with pytest.raises(InputError, match=r"no point clouds or depth images.*/tf_static"):
            read_scan(folder / "ros" / name)


def test_texture_transforms_choose_the_right_quarter(raw):
    """Each upper square of Khronos's model shows one flat colour."""
    scan = read_scan(raw / "formats/gltf/TextureTransformTest/TextureTransformTest.gltf")
    flat = scan.points[:, 2] == 0
    for centre, color in ((-1.1, [0, 1, 0]), (0, [0, 0, 1]), (1.1, [0, 1, 1])):
        square = flat & (np.abs(scan.points[:, :2] - [centre, 0.55]).max(1) < 0.45)
        assert (np.median(scan.colors[square], axis=0) > 100).tolist() == color


def test_a_phone_mesh_is_sampled_and_textured(raw):
    scan = read_scan(raw / "other/polycam-room.glb")
    assert scan.faces.max() + 1 == 23_720 < len(scan.points) / 4
    np.testing.assert_allclose(np.ptp(scan.points, axis=0), [2.67, 2.59, 3.74], atol=0.01)
    # A wrong texture lookup would give neighbours unrelated colours.
    neighbours = cKDTree(scan.points).query(scan.points[::100], 2)[1][:, 1]
    assert np.abs(scan.colors[::100].astype(int) - scan.colors[neighbours]).mean() < 10 < scan.colors.std() / 3


def test_3rscan_labels_fit_the_vertices_of_its_obj(raw):
    labelled, ids = read_labelled_ply(raw / BATHROOM / "labels.instances.annotated.v2.ply")
    np.testing.assert_allclose(read_mesh(raw / BATHROOM / "mesh.refined.v2.obj").points, labelled.points, atol=1e-4)
    assert labelled.colors is None
    assert len(set(ids) - {0}) == 20


@pytest.mark.parametrize(
    ("frames", "mesh", "count"),
    [
        ("scannet/posed_images/scene0448_01", "scannet/points/scene0448_01.bin", 49),
        (f"{BATHROOM}/sequence", BATHROOM, 24),
    ],
)
def test_fused_depth_lies_on_the_scan(raw, frames, mesh, count):
    fused = read_scan(raw / frames)
    assert len(fused.frames) == count
    assert np.median(cKDTree(read_scan(raw / mesh).points).query(fused.points[::50])[0]) < 0.03


def test_frames_come_in_order_and_upright(raw):
    assert [frame.name for frame in read_frames(raw / "scannet/frames_square/scene0191_00")][4:7] == [
        "80",
        "100",
        "120",
    ]
    assert read_frames(raw / BATHROOM)[0].upright_color().shape == (960, 540, 3)
    kitchen = {frame.name: frame for frame in read_frames(raw / "7scenes-kitchen")}
    assert kitchen["frame-000880"].read_depth().max() < 10


def test_a_room_in_every_form_gives_the_same_points_and_box(raw, grounder, tmp_path):
    mesh = read_mesh(raw / "scannet/scans/scene0000_00/scene0000_00_vh_clean_2.ply")
    in_corner = (mesh.points[:, 0] < 4.2) & (mesh.points[:, 1] < 4.6)
    faces = (np.cumsum(in_corner) - 1)[mesh.faces[in_corner[mesh.faces].all(1)]]
    room = points, colors, _ = mesh.points[in_corner], mesh.colors[in_corner], faces

    def desk_in(source):
        return enclosing(grounder.index(source, align=False).ground("the desk")[0].box.corners)

    expected = desk_in(np.hstack([points, colors]))
    for name in FORMS:
        scan = read_scan(save_form(tmp_path, name, room))
        np.testing.assert_allclose(scan.points, points, atol=2e-6, err_msg=name)
        np.testing.assert_array_equal(scan.colors, colors, err_msg=name)
        assert iou(desk_in(scan), expected) > 0.8, name
