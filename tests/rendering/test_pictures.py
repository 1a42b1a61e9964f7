"""Pictures and GLB exports, of the generated room with its true objects."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Box
from cross3dvg.geometry.conventions import stated_frame
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.glb_export import write_glb
from cross3dvg.grounding.pictures import BLUE, GREEN, Mark, draw_room, write_picture
from cross3dvg.grounding.scene import Scene
from cross3dvg.models.protocol import Ranking
from cross3dvg.objects.tables import table_from_records
from cross3dvg.rendering.cutaway import cutaway
from cross3dvg.rendering.room_views import clearest_corner
from cross3dvg.scans.scan import Scan
from cross3dvg.synthetic.demo_room import demo_objects, demo_room

TABLE = table_from_records(demo_objects(), "demo")


class ById:
    """Answers an object's id with that object, relying on the window; anything else fits nothing."""

    def encode(self, objects, frames):
        def rank(text):
            fits = np.array([float(name == text) for name in objects.ids])
            return Ranking(fits, 1 - fits.sum(), {int(fits.argmax()): (objects.ids.index("window"),)})

        return lambda sentences, viewpoint: [rank(text) for text in sentences]


@pytest.fixture(scope="module")
def scan():
    return demo_room()


def pixels_of(picture, color):
    return np.argwhere((abs(np.asarray(picture.convert("RGB"), int) - color) < 12).all(2))


def test_a_box_is_drawn_round_its_object(scan):
    box = Box.from_bounds(TABLE.bounds[TABLE.ids.index("couch")])
    colors = np.full_like(scan.colors, 200)
    colors[(abs(scan.points - box.center) < box.size / 2).all(1)] = (255, 0, 0)
    picture = np.asarray(draw_room(replace(scan, colors=colors), [Mark(box, BLUE)]), int)
    red = np.argwhere((picture[..., 0] > 150) & (picture[..., 1] < 40))
    outline = pixels_of(Image.fromarray(picture.astype(np.uint8)), BLUE)
    assert len(red) > 10_000
    assert (red.min(0) > outline.min(0) - 5).all()
    assert (red.max(0) < outline.max(0) + 5).all()


def test_the_ceiling_and_near_walls_go_and_the_far_walls_stay(scan):
    ceiling = scan.points[scan.points[:, 2] < 0.01] + [0, 0, 2.5]
    points = np.vstack([scan.points, ceiling])
    kept, (x, y, z) = cutaway(points, np.array([1.0, -1])).keeps(points), points.T
    assert not kept[(z > 2.45) | ((z > 0.2) & (y < 2.3) & ((x > 2.98) | (y < -2.38)))].any()
    assert kept[(y > 2.38) & (x < 0.8) & (z < 1.9)].all()


def test_the_view_is_from_the_side_of_an_inner_wall_that_the_object_is_on(scan):
    chair = Box.from_bounds(TABLE.bounds[TABLE.ids.index("desk chair")]).corners
    wall = np.mgrid[1.85:1.86:1, -1:2.4:0.02, 0:2.4:0.02].reshape(3, -1).T
    assert clearest_corner(scan.points, [chair]).tolist() == [1, -1]
    assert clearest_corner(np.vstack([scan.points, wall]), [chair])[0] == -1


def test_the_inputs_frame_does_not_change_the_picture(scan, tmp_path):
    for name, room in (("plain", RoomFrame()), ("turned", stated_frame(up="+y", unit="mm"))):
        scene = Scene(ById(), TABLE, room, scan)
        write_picture(tmp_path / f"{name}.png", scene, scene.ground_many(["bed", "couch"]))
    plain, turned = (Image.open(tmp_path / f"{name}.png") for name in ("plain", "turned"))
    assert abs(np.asarray(plain, int) - np.asarray(turned, int)).mean() < 0.5
    assert min(len(pixels_of(plain, GREEN)), len(pixels_of(plain, BLUE))) > 2000


@pytest.mark.parametrize(("storey", "channel"), [(0, 0), (1, 1)])
def test_a_building_shows_the_storey_of_the_match(scan, storey, channel):
    points = scan.points[::4]
    colors = np.repeat(np.uint8([[255, 0, 0], [0, 255, 0]]), len(points), 0)
    building = Scan(np.vstack([points, points + np.array([0, 0, 3])]), colors)
    room = RoomFrame(floors=Floors(np.array([[-4.0, -4, 4, 4, 0], [-4, -4, 4, 4, 3]])))
    mark = Mark(Box(np.array([0, 0, 3 * storey + 0.5]), np.ones(3)), BLUE)
    picture = np.asarray(draw_room(building, [mark], room=room, width=300), int)
    painted = ((picture > 150) & (picture.sum(2, keepdims=True) < 300)).sum((0, 1))
    assert painted[channel] > 10_000 and painted[1 - channel] == 0


def test_no_box_is_drawn_when_nothing_fits(scan, tmp_path):
    scene = Scene(ById(), TABLE, RoomFrame(), replace(scan, colors=None))
    write_picture(tmp_path / "room.png", scene, [scene.ground("a giraffe " * 150 + "長頸鹿")])
    assert not len(pixels_of(Image.open(tmp_path / "room.png"), GREEN))


@pytest.mark.parametrize("points", [None, np.zeros((1, 3)), np.arange(300.0).reshape(100, 3) * 1e4])
def test_tables_and_odd_scans_show_the_leading_objects(points, tmp_path):
    scene = Scene(ById(), TABLE, RoomFrame(), None if points is None else Scan(points))
    write_picture(tmp_path / "room.png", scene)
    write_glb(tmp_path / "room.glb", scene)
    assert len(pixels_of(Image.open(tmp_path / "room.png"), GREEN)) > 100
    assert {"scan", "bed", "couch"} <= set(trimesh.load(tmp_path / "room.glb").geometry)


@pytest.mark.parametrize(("write", "name"), [(write_picture, "room.txt"), (write_glb, "room.obj")])
def test_another_format_is_refused(write, name, tmp_path):
    with pytest.raises(InputError, match="must end in"):
        write(tmp_path / name, Scene(ById(), TABLE, RoomFrame()))
    assert not list(tmp_path.iterdir())


def test_the_export_is_upright_with_its_box_on_the_object(scan, tmp_path):
    scene = Scene(ById(), TABLE, stated_frame(up="-x", unit="cm"), scan)
    write_glb(tmp_path / "room.glb", scene, [scene.ground("bookshelf")])
    parts = trimesh.load(tmp_path / "room.glb").geometry
    assert set(parts) == {"scan", "bookshelf 100%", "anchor: window"}
    assert parts["scan"].extents == pytest.approx([6, 2.5, 4.8], abs=0.2)
    assert parts["bookshelf 100%"].bounds == pytest.approx(np.array([[-0.5, 0, -2.3], [0.5, 1.85, -2]]), abs=0.08)


def test_a_mesh_is_exported_as_a_mesh(tmp_path):
    mesh = trimesh.creation.box((4, 3, 2))
    sampled = np.vstack([mesh.vertices, mesh.triangles_center])
    write_glb(tmp_path / "room.glb", Scene(ById(), TABLE, RoomFrame(), Scan(sampled, faces=mesh.faces)))
    assert trimesh.load(tmp_path / "room.glb").geometry["scan"].volume == pytest.approx(24)
