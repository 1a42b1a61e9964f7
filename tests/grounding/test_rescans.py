import numpy as np
import pytest

from cross3dvg.synthetic.demo_room import demo_objects, demo_room


def inside(points, name):
    record = next(record for record in demo_objects() if record["id"] == name)
    return (np.abs(points - record["center"]) < np.array(record["size"]) / 2 + 0.02).all(1) & (points[:, 2] > 0.04)


@pytest.fixture(scope="module")
def yesterday(flat):
    scene = flat.rename(flat.ground("the coffee table")[0].id, "altar").remove(flat.ground("the bed")[0].id)
    return scene.add("dock 3", (0, 150, 0), (20, 20, 20), id="dock")


@pytest.fixture(scope="module")
def today(grounder, yesterday, to_input):
    """Other points of the same room, in which the coffee table has moved and the desk's chair has gone."""
    room = demo_room()
    points = room.points.copy()
    points[inside(points, "coffee table")] += (0.5, 0.5, 0)
    cloud = np.column_stack([points @ to_input.T, room.colors])[~inside(room.points, "desk chair")]
    return grounder.index(cloud[1::2], previous=yesterday)


def test_ids_and_corrections_carry_over(yesterday, today):
    for sentence in ("the couch", "the desk", "the altar", "dock 3"):
        assert today.ground(sentence)[0].id == yesterday.ground(sentence)[0].id, sentence
    assert today.object("dock").box.center == pytest.approx([0, 150, 0])
    assert not [found for found in today.objects if found.label == "bed" and found.score > 0.5]


def test_only_real_changes_are_reported(yesterday, today):
    (moved,), changes = today.changes.moved, today.changes
    assert moved.label == "altar"
    assert np.linalg.norm(moved.box.center - moved.before.center) == pytest.approx(71, abs=10)
    assert [found.id for found in changes.gone] == [yesterday.ground("the chair closest to the window")[0].id]
    assert (changes.appeared, yesterday.changes) == ([], None)


def test_what_returns_has_appeared_under_a_new_id(flat, yesterday, today):
    (chair,) = flat.following(today).changes.appeared
    assert "chair" in chair.label
    assert chair.id not in yesterday.table.ids + today.table.ids


def test_changes_are_saved(grounder, today, tmp_path):
    today.save(tmp_path / "today.scene")
    assert grounder.index(tmp_path / "today.scene").changes.to_json() == today.changes.to_json()


def test_what_a_rescan_does_not_reach_has_not_gone(grounder, flat, cloud):
    bed, desk = flat.ground("the bed")[0], flat.ground("the desk")[0]
    nearby = cloud[np.linalg.norm(cloud[:, :3] - desk.box.center, axis=1) < 170]
    later = grounder.index(nearby, previous=flat.rename(bed.id, "Mum's bed"))
    assert (later.changes.gone, later.changes.moved, later.object(bed.id).label) == ([], [], "Mum's bed")


def test_a_detectors_tables_follow_each_other(grounder):
    records = [{key: value for key, value in record.items() if key != "id"} for record in demo_objects()]
    first = grounder.index(records)
    chair = first.ground("the chair closest to the window")[0]
    records[chair.id]["center"] = (chair.box.center - (1, 1, 0)).tolist()
    later = grounder.index(records[::-1], previous=first.rename(chair.id, "throne").add("dock", (0, 0, 2), (0.2,) * 3))
    assert [(found.id, found.label) for found in later.changes.moved] == [(chair.id, "throne")]
    assert {found.id for found in later.objects} == set(range(len(records) + 1))
