"""An object's points, turned box, front and approach."""

import pickle
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cross3dvg import Box, Scene
from cross3dvg.geometry.boxes import turn_about_z
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding import cropping
from cross3dvg.objects.tables import table_from_records
from cross3dvg.scans.reading import read_scan
from cross3dvg.scans.scan import Scan
from cross3dvg.synthetic.demo_room import demo_objects


def block(low, high, step=0.03):
    return np.mgrid[tuple(slice(a, b + step / 2, step) for a, b in zip(low, high, strict=True))].reshape(3, -1).T


def chair(degrees, place=(0, 0, 0)):
    """It faces along x before it is turned."""
    points = np.vstack([block((-0.3, -0.21, 0.42), (0.3, 0.21, 0.42)), block((-0.3, -0.21, 0.15), (-0.3, 0.21, 0.9))])
    return points @ turn_about_z(np.radians(degrees)).T + place


def scene_of(grounder, label, points, *others, room=None):
    box = Box.around(points, 0)
    table = table_from_records([{"label": label, "center": box.center, "size": box.size}], "one")
    return Scene(grounder.model, table, room or RoomFrame(), Scan(np.vstack([points, *others])))


FLOOR = block((-2, -2, 0), (2, 2, 0))


def test_indices_are_the_rows_of_the_points(flat, cloud, to_input):
    found = flat.ground("the coffee table")[0]
    assert np.allclose(found.points, cloud[found.indices, :3])
    true = next(record for record in demo_objects() if record["id"] == "coffee table")
    box = Box(np.array(true["center"]), np.array(true["size"]))
    assert box.holds(found.points @ np.linalg.inv(to_input).T, 0.03).mean() > 0.8


@pytest.mark.parametrize("degrees", [0, 30, 110, -145])
def test_a_turned_chair_has_its_own_box_and_front(grounder, degrees):
    scene = scene_of(grounder, "Dad's chair", chair(degrees), FLOOR)
    found, front = scene.objects[0], turn_about_z(np.radians(degrees))[:, 0]
    assert sorted(found.oriented_box.size) == pytest.approx([0.42, 0.6, 0.75], abs=0.05)
    assert found.facing @ front > 0.99
    place = scene.approach(found.id)
    assert np.dot(place.direction, front) < -0.9
    assert 0.6 < np.dot(place.position, front) < 1.2
    assert place.position[2] == 0


def test_details_are_in_the_inputs_coordinates(flat, to_input):
    couch, table = flat.ground("the couch")[0], flat.ground("the coffee table")[0]
    assert couch.oriented_box.rotation[:, 2] == pytest.approx([0, 1, 0], abs=0.02)
    assert couch.oriented_box.size.prod() == pytest.approx(couch.box.size.prod(), rel=0.3)
    towards = table.box.center - couch.box.center
    assert couch.facing @ towards / np.linalg.norm(towards) > 0.8
    assert (table.facing, couch.storey) == (None, 0)
    place = flat.approach(table.id)
    assert place.position[1] == pytest.approx(0, abs=3)
    assert np.dot(place.direction, table.box.center - place.position) > 50


def test_the_approach_keeps_to_free_floor_on_this_side_of_a_wall(grounder):
    wall, crate = block((-0.4, -2, 0), (-0.4, 2, 2.4)), block((0.3, -1.5, 0), (1.9, 0.8, 0.5), 0.05)
    lamp = block((-0.3, -0.1, 0.15), (-0.1, 0.1, 1))
    x, y, _ = scene_of(grounder, "lamp", lamp, FLOOR, wall, crate).approach(0).position
    assert x > -0.2
    assert not (x > 0.1 and -1.7 < y < 1)
    assert scene_of(grounder, "lamp", lamp, wall).approach(0) is None


def test_an_object_upstairs_is_approached_upstairs(grounder):
    room = RoomFrame(floors=Floors(np.array([[-2, -2, 2, 2, 0], [-2, -2, 2, 2, 2.8]])))
    lift = np.array([0, 0, 2.8])
    scene = scene_of(grounder, "chair", chair(0, lift), FLOOR, FLOOR + lift, room=room)
    assert (scene.objects[0].storey, scene.approach(0).position[2]) == (1, 2.8)


def test_a_table_has_no_points_but_places_to_stand(grounder):
    scene = grounder.index(demo_objects())
    desk = scene.object("desk")
    assert (desk.points, desk.indices) == (None, None)
    assert np.allclose(desk.oriented_box.corners, desk.box.corners)
    standing = np.array([scene.approach("desk").position]) + np.array([0, 0, 0.4])
    assert not any(found.box.holds(standing, 0.15)[0] for found in scene.objects)
    assert np.abs(standing[0, :2]).tolist() < [3, 2.4]


def test_a_match_travels_without_its_scene(flat):
    match = flat.ground("the desk chair")[0]
    sent = pickle.dumps(match)
    assert len(sent) < flat.scan.points.nbytes / 4
    assert pickle.loads(sent).to_json(details=True) == match.to_json(details=True)


def test_selected_does_not_depend_on_top(grounder):
    records = [{"label": "chair", "center": [x, 0, 0.45], "size": [0.5, 0.5, 0.9]} for x in range(6)]
    scene = grounder.index([*records, {"label": "table", "center": [2.5, 1, 0.4], "size": [5, 1, 0.8]}])
    matches = scene.ground("all the chairs", top=1)
    assert (len(matches), sorted(match.id for match in matches.selected)) == (1, list(range(6)))


def test_an_object_is_exported_in_the_inputs_coordinates(flat, tmp_path):
    bed = flat.ground("the bed")[0]
    flat.export(tmp_path / "bed.ply", bed.id)
    assert np.allclose(read_scan(tmp_path / "bed.ply").points, bed.points, atol=1e-3)


@given(st.tuples(*[st.floats(-3, 3)] * 3), st.floats(0, 6), st.floats(0, 7), st.sampled_from([1, 200]))
def test_a_large_scan_is_cropped_as_a_small_one(center, size, heading, scale):
    scan = Scan(np.random.default_rng(0).uniform(-2, 2, (2000, 3)) * scale)
    box = Box(np.array(center) * scale, np.array([size, size / 2, 3]) * scale, turn_about_z(heading))
    with mock.patch.object(cropping, "FEW_POINTS", 0):
        assert np.array_equal(cropping.rows_inside(scan, box, 0.1), np.flatnonzero(box.holds(scan.points, 0.1)))


def test_a_room_plan_keeps_its_walls_thin(grounder):
    turn = Rotation.from_euler("y", 30, degrees=True).as_matrix()
    wall = {"id": "wall", "label": "wall", "center": [0, 1.25, 0], "size": [6, 2.5, 0.16], "rotation": turn}
    box = grounder.index({"up": "+y", "unit": "m", "objects": [wall]}).object("wall").box
    assert box.size == pytest.approx([6, 0.16, 2.5])
