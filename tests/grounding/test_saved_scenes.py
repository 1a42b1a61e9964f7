from pathlib import Path

import numpy as np
import pytest

from cross3dvg import InputError
from cross3dvg.grounding import saved_scenes
from cross3dvg.synthetic.demo_room import demo_room

STORED = Path(__file__).with_name("format-1.scene")


@pytest.fixture(scope="module")
def scene(grounder):
    return grounder.index(demo_room().points[:, [1, 2, 0]] * 100)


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
        patch.setattr(saved_scenes, "SCENE_FORMAT", 2)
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
