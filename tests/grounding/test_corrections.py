import gc
import weakref

import numpy as np
import pytest

from cross3dvg import InputError
from cross3dvg.geometry.boxes import iou
from cross3dvg.synthetic.demo_room import demo_objects


def ids(scene):
    return {found.id for found in scene.objects}


@pytest.mark.parametrize("name", ["espresso machine", "Dad's chair", "dock 3"])
def test_a_new_name_is_certain_and_the_old_scene_unchanged(flat, name):
    table = flat.ground("the coffee table")[0]
    scene = flat.rename(table.id, name)
    best = scene.ground(name)[0]
    assert (best.id, best.label, best.is_corrected, scene.object(table.id).score) == (table.id, name, True, 1)
    assert (ids(scene), flat.object(table.id).is_corrected) == (ids(flat), False)


def test_no_duplicate_answers_for_a_removed_object(flat):
    bed = flat.ground("the bed")[0]
    scene = flat.remove(bed.id)
    assert ids(scene) == ids(flat) - {bed.id}
    assert all(iou(match.box.bounds, bed.box.bounds) < 0.7 for match in scene.ground("the bed").selected)
    assert scene.add("cot", bed.box.center, bed.box.size).edited_id not in ids(flat)
    assert scene.add("cot", bed.box.center, bed.box.size, id=bed.id).object(bed.id).label == "cot"


def test_an_added_object_keeps_its_box_and_gets_the_points_in_it(flat, cloud):
    box = flat.ground("the desk bin")[0].box
    scene = flat.add("kettle", box.center, box.size)
    kettle = scene.ground("the kettle")[0]
    assert kettle.id == scene.edited_id
    assert np.allclose(kettle.box.corners, box.corners)
    assert np.array_equal(kettle.indices, np.flatnonzero(box.holds(cloud[:, :3], 1)))


def test_a_box_is_turned_and_resized(flat):
    bed = flat.ground("the bed")[0]
    turned = flat.reshape(bed.id, size=(100, 50, 40), rotation=30).object(bed.id)
    assert turned.oriented_box.size == pytest.approx([100, 50, 40])
    assert turned.oriented_box.center == pytest.approx(bed.oriented_box.center)
    assert turned.oriented_box.rotation[:, 0] @ bed.box.rotation == pytest.approx([0.866, 0.5, 0], abs=1e-3)
    assert turned.box.size == pytest.approx([111.6, 93.3, 40], abs=0.1)


def test_an_object_is_added_from_rows_or_coordinates(flat):
    couch = flat.ground("the couch")[0]
    by_rows = flat.add_around("settee", couch.indices, id="mine").object("mine")
    by_place = flat.add_around("settee", couch.points, id="mine").object("mine")
    assert np.array_equal(by_rows.indices, couch.indices)
    assert np.allclose(by_rows.oriented_box.corners, by_place.oriented_box.corners)
    assert set(by_place.indices) >= set(couch.indices)


def test_merged_objects_share_one_box_and_their_points(flat):
    desk, chair = flat.ground("the desk")[0], flat.ground("the chair closest to the window")[0]
    scene = flat.merge([desk.id, str(chair.id)], label="workplace")
    merged = scene.ground("the workplace")[0]
    assert (merged.id, ids(scene)) == (desk.id, ids(flat) - {chair.id})
    assert np.array_equal(merged.indices, np.union1d(desk.indices, chair.indices))
    assert merged.box.holds(np.vstack([desk.box.corners, chair.box.corners]), 1e-3).all()


def test_a_table_can_be_emptied_and_filled(grounder):
    scene = grounder.index(demo_objects()[:1])
    scene = scene.remove(scene.objects[0].id)
    assert (scene.objects, scene.ground("the bed").verdict) == ([], "nothing")
    assert scene.add("bed", (0, 0, 0.3), (2, 1, 0.6)).ground("the bed")[0].label == "bed"


@pytest.mark.parametrize(
    ("edit", "arguments", "cause"),
    [
        ("rename", (9999, "bed"), "no object with the id 9999"),
        ("rename", (0, " "), '"label"'),
        ("remove", ([0],), "no object"),
        ("merge", ([0, 0],), "two or more"),
        ("add", ("box", (0, 0, np.nan), (1, 1, 1)), '"center"'),
        ("add", ("box", (0, 0, 0), (1, -1, 1)), '"size"'),
        ("add", ("box", (0, 0, 0), (1, 1, 1), [0, 0, 0, 1]), "3×3 matrix"),
        ("add", ("box", (0, 0, 0), (1, 1, 1), None, 0), "in use"),
        ("add_around", ("box", [10**9]), "whole numbers from 0"),
        ("add_around", ("box", [0]), "no point"),
        ("add_around", ("box", [[0, 0, np.nan]]), "finite"),
        ("reshape", (0, None, None, np.inf), '"rotation"'),
    ],
)
def test_a_bad_edit_names_its_cause(flat, edit, arguments, cause):
    with pytest.raises(InputError, match=cause):
        getattr(flat, edit)(*arguments)


def test_an_old_scene_is_freed_at_once(flat):
    gc.disable()
    try:
        old = flat.rename(0, "throne")
        assert old.ground("the throne")[0].id == old.objects[0].id
        contents, later = weakref.ref(old._contents), flat.following(old)
        del old
        assert (contents(), later.object(0).label) == (None, "throne")
    finally:
        gc.enable()
