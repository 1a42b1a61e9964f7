import json
import pickle

import numpy as np
import pytest
import trimesh
from PIL import Image
from scans.scan_forms import face_column, ply_bytes, small_room, vertex_columns
from scipy.spatial import cKDTree

from cross3dvg import InputError
from cross3dvg.files import check_outputs, guarding_inputs
from cross3dvg.geometry.conventions import stated_frame
from cross3dvg.scans.materials import look_up
from cross3dvg.scans.reading import read_mesh, read_scan
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
TRIANGLES = [[0, 1, 2], [0, 2, 3]]
SQUARE_OBJ = "".join(f"v {x} {y} {z}\nvt {x} {y}\n" for x, y, z in SQUARE)
RED, BLUE = [200, 0, 0], [0, 0, 200]


def gradient():
    """Red grows to the right, and green to the top."""
    columns, rows = np.meshgrid(np.arange(256), np.arange(256))
    return Image.fromarray(np.stack([columns, 255 - rows, np.full_like(rows, 77)], -1).astype(np.uint8))


def textured_square():
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=gradient())
    return trimesh.Trimesh(SQUARE, TRIANGLES, visual=trimesh.visual.TextureVisuals(SQUARE[:, :2], material))


def assert_shows_gradient(points, colors):
    assert len(points) > 1000
    np.testing.assert_allclose(colors, np.column_stack([255 * points[:, :2], np.full(len(points), 77)]), atol=2)


def textured_obj(folder, texture="my texture.png"):
    folder.mkdir(exist_ok=True)
    (folder / "room.mtl").write_text(f"newmtl other\nKd 1 0 0\nnewmtl wall\n\tKd 1 1 1\n\tmap_Kd {texture}\n")
    (folder / "room.obj").write_text(f"mtllib room.mtl\n{SQUARE_OBJ}usemtl wall\nf 1/1 2/2 3/3 4/4\n")
    return folder / "room.obj"


@pytest.mark.parametrize("scale", [1, 100, 1000, 1 / 0.3048, 1 / 0.0254, 0.07])
def test_a_coarse_room_is_sampled_alike_in_any_unit(tmp_path, scale):
    room = trimesh.creation.box([3, 2.6, 4])
    write_scan(tmp_path / "room.ply", Scan(room.vertices * scale + 1e6, faces=room.faces))
    scan = read_scan(tmp_path / "room.ply")
    points = (scan.points - 1e6) / scale
    np.testing.assert_allclose(points[:8], room.vertices, atol=1e-6)
    assert np.abs((np.abs(points) - room.extents / 2).max(1)).max() < 1e-6
    assert len(points) == pytest.approx(room.area / 0.02**2, rel=0.1)
    probes = trimesh.sample.sample_surface(room, 300, seed=0)[0]
    assert cKDTree(points, balanced_tree=False).query(probes)[0].max() < 0.03


def test_sampling_is_repeatable_and_happens_once(tmp_path):
    trimesh.creation.box([2, 2, 2]).export(tmp_path / "room.obj")
    scan = read_scan(tmp_path / "room.obj")
    np.testing.assert_array_equal(scan.points, read_scan(tmp_path / "room.obj").points)
    write_scan(tmp_path / "again.ply", scan)
    assert len(read_scan(tmp_path / "again.ply").points) == len(scan.points) > 50_000
    assert len(read_mesh(tmp_path / "room.obj").points) == 8


def test_a_dense_mesh_is_left_alone(tmp_path):
    ball = trimesh.creation.icosphere(5, radius=1.3)
    write_scan(tmp_path / "ball.ply", Scan(ball.vertices * 1000, faces=ball.faces))
    assert len(read_scan(tmp_path / "ball.ply").points) == len(ball.vertices)


@pytest.mark.parametrize("texture", ["my texture.png", "-s 1 1 1 -clamp on my texture.png", r"C:\scans\my texture.png"])
def test_obj_texture(tmp_path, texture):
    gradient().save(tmp_path / "my texture.png")
    scan = read_scan(textured_obj(tmp_path, texture))
    assert_shows_gradient(scan.points, scan.colors)


def test_materials_are_kept_and_their_files_guarded(tmp_path):
    gradient().save(tmp_path / "my texture.png")
    path = textured_obj(tmp_path)
    with guarding_inputs():
        scan = read_scan(path).in_room_frame(stated_frame("z", None))
        for file in tmp_path.iterdir():
            with pytest.raises(InputError, match="would be lost"):
                check_outputs(file)
    (material,) = scan.materials
    np.testing.assert_array_equal(material.image, gradient())
    corners = scan.points[scan.faces[material.faces]]
    np.testing.assert_array_equal(look_up(material.image, material.corner_uvs)[..., :2], 255 * corners[..., :2])
    assert scan.input_rows(np.arange(len(scan.points))).tolist() == [0, 1, 2, 3]
    assert_shows_gradient(scan.points, pickle.loads(pickle.dumps(scan)).colors)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "binary named solid"])
def test_stl(tmp_path, kind):
    room = trimesh.creation.box([2, 2, 2])
    data = room.export(file_type="stl_ascii").encode() if kind == "stl_ascii" else room.export(file_type="stl")
    (tmp_path / "room.stl").write_bytes(b"solid" + data[5:] if "solid" in kind else data)
    scan = read_scan(tmp_path / "room.stl")
    np.testing.assert_array_equal(scan.points[scan.faces], room.triangles)
    assert scan.sampled > 50_000
    (tmp_path / "room.stl").write_bytes(data[:-60])
    with pytest.raises(InputError, match="truncated"):
        read_scan(tmp_path / "room.stl")


def test_ply_texture(tmp_path):
    gradient().save(tmp_path / "atlas.png")
    uvs = (("uchar", "float"), "texcoord", SQUARE[TRIANGLES, :2].reshape(2, 6).tolist())
    elements = {"vertex": vertex_columns(SQUARE), "face": [face_column(TRIANGLES), uvs]}
    (tmp_path / "room.ply").write_bytes(ply_bytes("binary_little_endian", elements, ["TextureFile atlas.png"]))
    scan = read_scan(tmp_path / "room.ply")
    assert_shows_gradient(scan.points, scan.colors)


@pytest.mark.parametrize("draco", [False, True])
def test_glb_of_several_nodes(tmp_path, draco):
    scene = trimesh.Scene()
    plain = trimesh.Trimesh(SQUARE, TRIANGLES, vertex_colors=[RED, RED, RED, RED])
    scene.graph.update("parent", matrix=trimesh.transformations.translation_matrix([0, 0, 1]))
    scene.add_geometry(
        plain, transform=trimesh.transformations.translation_matrix([0, 0, 1]), parent_node_name="parent"
    )
    scene.add_geometry(textured_square())
    scene.export(tmp_path / "room.glb", extension_draco=draco)
    assert (b"KHR_draco" in (tmp_path / "room.glb").read_bytes()) == draco
    scan = read_scan(tmp_path / "room.glb")
    upper = np.isclose(scan.points[:, 2], 2, atol=1e-3)
    assert upper.sum() > 1000
    assert (scan.colors[upper] == RED).all()
    assert_shows_gradient(scan.points[~upper], scan.colors[~upper])


def test_face_colours_and_flat_materials(tmp_path):
    channels = [("uchar", name, list(pair)) for name, *pair in zip(("red", "green", "blue"), RED, BLUE, strict=True)]
    (tmp_path / "room.ply").write_bytes(
        ply_bytes("ascii", {"vertex": vertex_columns(SQUARE), "face": [face_column(TRIANGLES), *channels]})
    )
    (tmp_path / "room.mtl").write_text("newmtl red\nKd 0.785 0 0\nnewmtl blue\nKd 0 0 .785\n")
    (tmp_path / "room.obj").write_text(f"mtllib room.mtl\n{SQUARE_OBJ}usemtl red\nf 1 2 3\nusemtl blue\nf 1 3 4\n")
    for name in ("room.ply", "room.obj"):
        scan = read_scan(tmp_path / name)
        below_diagonal = scan.points[4:, :1] > scan.points[4:, 1:2]
        np.testing.assert_array_equal(scan.colors[4:], np.where(below_diagonal, RED, BLUE))


@pytest.mark.parametrize("block", [1, 30, 2**20])
def test_obj_in_every_spelling(tmp_path, monkeypatch, block):
    monkeypatch.setattr("cross3dvg.scans.formats.obj.BLOCK_CHARACTERS", block)
    text = (
        "# made by hand\r\nv 9 9 9\r\n  v\t0 0 0 1.0\r\nv 1 0 0 # a corner\r\nv 1 \\\r\n1 0\r\nvn 0 0 1\r\n"
        "o first\r\nf -3//1 -2//1 -1//1\r\nv 0 1e0 0\r\nl 1 2\r\nf 2 3 4 -1"
    )
    (tmp_path / "room.obj").write_bytes(text.encode() + b"\r\n")
    scan = read_mesh(tmp_path / "room.obj")
    assert scan.points.tolist() == [[9, 9, 9], *SQUARE.tolist()]
    assert scan.faces.tolist() == [[1, 2, 3], [1, 2, 3], [1, 3, 4]]


def test_faces_follow_when_invalid_vertices_are_dropped(tmp_path):
    points, colors, faces = small_room()
    points[5] = np.nan
    write_scan(tmp_path / "room.ply", Scan(points, colors, faces))
    scan = read_scan(tmp_path / "room.ply")
    np.testing.assert_allclose(scan.points[scan.faces], points[faces[(faces != 5).all(1)]], atol=1e-6)
    with pytest.raises(InputError, match="finite"):
        read_mesh(tmp_path / "room.ply")


@pytest.mark.parametrize("reference", ["../outside.png", "{root}/outside.png", "link.png", "missing.png", "broken.png"])
def test_a_texture_that_is_missing_or_outside_the_folder_costs_only_the_colours(tmp_path, reference):
    gradient().save(tmp_path / "outside.png")
    path = textured_obj(tmp_path / "scan", reference.format(root=tmp_path))
    (tmp_path / "scan/link.png").symlink_to(tmp_path / "outside.png")
    (tmp_path / "scan/broken.png").write_bytes((tmp_path / "outside.png").read_bytes()[:200])
    scan = read_scan(path)
    assert scan.colors is None
    assert "colours are missing" in scan.notes[0]


def test_gltf_buffers_come_from_its_own_folder_alone(tmp_path):
    files = trimesh.exchange.gltf.export_gltf(trimesh.Scene(textured_square()), merge_buffers=True)
    header = json.loads(files["model.gltf"])
    (tmp_path / "scan").mkdir()
    for place in ("outside.bin", "scan/my data.bin"):
        (tmp_path / place).write_bytes(files[header["buffers"][0]["uri"]])

    def read_with(uri):
        header["buffers"][0]["uri"] = uri
        (tmp_path / "scan/room.gltf").write_text(json.dumps(header))
        return read_scan(tmp_path / "scan/room.gltf")

    scan = read_with("my%20data.bin")
    assert_shows_gradient(scan.points, scan.colors)
    for uri in (
        "../outside.bin",
        "%2e%2e/outside.bin",
        str(tmp_path / "outside.bin"),
        (tmp_path / "outside.bin").as_uri(),
    ):
        with pytest.raises(InputError, match="not in its folder"):
            read_with(uri)
