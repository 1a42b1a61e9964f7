import io
import json

import numpy as np
import pytest
from PIL import Image

from cross3dvg.geometry.floors import Floors
from cross3dvg.objects.tables import table_from_records
from cross3dvg.scans.materials import Material, Texture
from cross3dvg.scans.scan import Scan
from cross3dvg.synthetic.demo_room import demo_objects, demo_room
from cross3dvg.web import display
from cross3dvg.web.meshes import LONGEST_EDGE, DisplayMesh

TABLE = table_from_records(demo_objects(), "demo")


def decoded(source):
    """The points, and each one's way out of the room."""
    data = display.encode_room(source, Floors())
    start = 4 + int.from_bytes(data[:4], "little")
    header = json.loads(data[4:start])
    count, start = header["count"], start + 12 * header["triangles"]
    assert len(data) == start + 15 * count
    points = np.frombuffer(data, "<u2", 3 * count, start).reshape(-1, 3) * header["step"] + header["origin"]
    return points, np.frombuffer(data[-2 * count :], "i1").reshape(-1, 2) / 127


def test_walls_point_outwards_and_furniture_does_not_despite_stray_points():
    strays = np.random.default_rng(0).uniform(-500, 500, (50, 3))
    points, outward = decoded(Scan(np.vstack([demo_room().points, strays])))
    x, y, z = points.T
    assert len(points) <= display.MAX_POINTS
    assert np.abs(points).max() < 4
    south_wall = (y < -2.38) & (np.abs(x) < 2) & (z > 0.3) & (z < 2.2)
    assert np.mean(outward[south_wall, 1] < -0.9) > 0.98
    assert not outward[(np.abs(x) < 2.2) & (np.abs(y) < 1.6)].any()


@pytest.mark.parametrize("points", [np.zeros((1, 3)), np.ones((50, 3)), np.outer(np.arange(99.0), [300, 0, 0])])
def test_degenerate_scans_are_still_drawn(points):
    assert len(decoded(Scan(points))[0]) >= 1


def test_a_fine_mesh_keeps_its_triangles_less_those_on_stray_vertices():
    x, y = np.mgrid[:40, :40].reshape(2, -1)
    points = np.vstack([[0, 0, 99], np.column_stack([x, y, 0 * x]) / 20])
    corners = 1 + np.flatnonzero((x < 39) & (y < 39))
    faces = np.vstack([corners[:, None] + [0, 1, 40], [0, 0, 0]])
    data = display.encode_room(Scan(points, faces=faces), Floors())
    start = 4 + int.from_bytes(data[:4], "little")
    assert json.loads(data[4:start])["triangles"] == len(corners)
    sent = np.frombuffer(data, "<u4", 3 * len(corners), start).reshape(-1, 3)
    assert decoded(Scan(points, faces=faces))[0][sent] == pytest.approx(points[faces[:-1]], abs=1e-3)


def test_a_table_without_points_is_drawn_as_its_boxes():
    points, _ = decoded(TABLE)
    low, high = TABLE.bounds[TABLE.labels.index("bed")].reshape(2, 3)
    assert ((points > low - 0.02) & (points < high + 0.02)).all(1).sum() >= 8


def test_a_coarse_textured_mesh_is_split_without_moving_its_texture():
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "PNG")
    points = np.array([(0, 0, 0), (4, 0, 0), (4, 2, 0), (0, 2, 0.0)])
    faces = np.array([(0, 1, 2), (0, 2, 3)])
    textured = Material(np.array([1]), Texture(file.getvalue()), points[faces[1:], :2] / 4)
    scan = Scan(
        points, np.zeros((4, 3), np.uint8), faces, materials=(Material(np.array([0]), color=(9, 8, 7)), textured)
    )
    mesh = DisplayMesh.of(scan).subdivided()
    corners = mesh.points[mesh.faces]
    assert np.linalg.norm(corners - np.roll(corners, 1, 1), axis=2).max() <= LONGEST_EDGE
    assert np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2].sum() / 2 == pytest.approx(8)
    draped, plain = (mesh.faces[mesh.face_textures == number] for number in (0, 1))
    assert mesh.uvs[draped] == pytest.approx(mesh.points[draped][..., :2] / 4)
    assert (mesh.colors[draped] == 255).all()
    assert (mesh.colors[plain] == (9, 8, 7)).all()
