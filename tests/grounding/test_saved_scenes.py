import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cross3dvg import InputError, Scene
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding import saved_scenes
from cross3dvg.objects.tables import table_from_records
from cross3dvg.scans.materials import Material, Texture
from cross3dvg.scans.scan import Scan
from cross3dvg.synthetic.demo_room import demo_objects

STORED = Path(__file__).with_name("format-1.scene")


@pytest.fixture
def scene(flat):
    return flat


@pytest.mark.parametrize("name", ["room.scene", "room", "room.json"])
def test_a_saved_scene_answers_as_before(grounder, scene, tmp_path, name):
    scene.save(tmp_path / name)
    again = grounder.index(tmp_path / name)
    assert [found.to_json() for found in again.objects] == [found.to_json() for found in scene.objects]
    assert again.ground("the bed").to_json() == scene.ground("the bed").to_json()
    assert np.allclose(again.scan.points, scene.scan.points, atol=1e-5)


def test_format_1_still_opens(grounder):
    scene = grounder.index(STORED)
    assert (len(scene.objects), len(scene.scan.points), scene.room.scale) == (12, 200, pytest.approx(0.01))
    assert scene.ground("the bed")[0].label == "bed"


def test_a_newer_format_is_refused(grounder, scene, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(saved_scenes, "SCENE_FORMAT", saved_scenes.SCENE_FORMAT + 1)
        scene.save(tmp_path / "room.scene")
    with pytest.raises(InputError, match="needs a newer cross3dvg"):
        grounder.index(tmp_path / "room.scene")


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_scene_is_refused(grounder, tmp_path, share):
    whole = STORED.read_bytes()
    (tmp_path / "room.scene").write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(InputError, match=r"room\.scene: not a saved scene"):
        grounder.index(tmp_path / "room.scene")


def test_pickled_arrays_are_refused(grounder, tmp_path):
    with np.load(STORED) as arrays, (tmp_path / "room.scene").open("wb") as file:
        np.savez(file, **dict(arrays) | {"feature_x": np.array([{}] * 12, object)})
    with pytest.raises(InputError, match="not a saved scene"):
        grounder.index(tmp_path / "room.scene")


def test_corrections_and_points_are_saved(grounder, flat, tmp_path):
    first, second, third, fourth = (found.id for found in flat.objects[:4])
    edited = flat.rename(first, "Dad's chair").merge([second, third]).remove(fourth)
    edited = edited.add("dock 3", (0, 20, 0), (60, 30, 50), rotation=20, id="dock")
    edited.save(tmp_path / "room.scene")
    again = grounder.index(tmp_path / "room.scene")
    assert again.to_json() == edited.to_json()
    for ours, theirs in zip(edited.objects[:12], again.objects, strict=False):
        assert np.array_equal(ours.indices, theirs.indices)
        assert np.allclose(ours.oriented_box.corners, theirs.oriented_box.corners, atol=0.01)


def test_a_mesh_keeps_its_textures(grounder, tmp_path):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(picture, "PNG")
    material = Material(np.array([1]), Texture(picture.getvalue()), np.full((1, 3, 2), 0.5), (255, 128, 0))
    scan = Scan(np.eye(4, 3), faces=np.array([[0, 1, 2], [1, 2, 3]]), materials=(material, Material(np.array([0]))))
    Scene(grounder.model, table_from_records(demo_objects(), "demo"), RoomFrame(), scan).save(tmp_path / "mesh.scene")
    again = grounder.index(tmp_path / "mesh.scene").scan
    textured, plain = again.materials
    assert (textured.texture.data, textured.color, plain.texture) == (picture.getvalue(), (255, 128, 0), None)
    assert (again.faces.tolist(), textured.corner_uvs.tolist()) == (scan.faces.tolist(), material.corner_uvs.tolist())


def test_format_1_is_corrected_and_saved_again(grounder, tmp_path):
    scene = grounder.index(STORED)
    bed = scene.ground("the bed")[0]
    scene.rename(bed.id, "cot").save(tmp_path / "room.scene")
    cot = grounder.index(tmp_path / "room.scene").ground("the cot")[0]
    assert (cot.id, cot.indices, len(cot.points)) == (bed.id, None, len(bed.points))
    assert bed.box.holds(cot.points, 1.01).all()
