"""Objects as JSON: our own read back, and other programs'."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cross3dvg import InputError, Viewpoint
from cross3dvg.geometry.boxes import turn_about_z
from cross3dvg.synthetic.demo_room import DEMO_SENTENCES, demo_objects

SENTENCES = [*DEMO_SENTENCES, "the brown table", "the lamp in the corner"]


def assert_same_answers(scene, other, slack):
    for ours, theirs in zip(scene.ground_many(SENTENCES), other.ground_many(SENTENCES), strict=True):
        assert (ours[0].id, ours.verdict) == (theirs[0].id, theirs.verdict)
        assert ours[0].score == pytest.approx(theirs[0].score, abs=slack)


def test_a_listing_gives_the_scans_own_answers(grounder, flat):
    scene = flat.rename(flat.ground("the couch")[0].id, "Dad's couch")
    again = grounder.index(json.loads(json.dumps(scene.to_json(details=True))))
    assert_same_answers(scene, again, 0.002)
    for ours, theirs in zip(scene.objects, again.objects, strict=True):
        assert np.allclose(ours.box.corners, theirs.box.corners)
        assert np.allclose(ours.oriented_box.corners, theirs.oriented_box.corners)


def test_bare_boxes_give_up_the_unit_and_the_walls(grounder, flat):
    again = grounder.index({"objects": [found.to_json() for found in flat.objects]})
    assert np.allclose(again.room.matrix[:3, :3], flat.room.matrix[:3, :3])
    assert np.allclose([found.box.size for found in again.objects], [found.box.size for found in flat.objects])


def test_a_label_that_was_changed_in_a_listing_holds(grounder, flat):
    listing, couch = flat.to_json(), flat.ground("the couch")[0]
    next(record for record in listing["objects"] if record["id"] == couch.id)["label"] = "piano"
    assert grounder.index(listing).ground("the piano")[0].id == couch.id


@pytest.mark.parametrize("scale", [1, 100, 1000])
def test_a_turned_table_in_any_unit_answers_as_a_straight_one(grounder, scale):
    turn = turn_about_z(0.5)
    records = [
        record | {"center": scale * turn @ record["center"], "size": scale * np.array(record["size"]), "rotation": turn}
        for record in demo_objects()
    ]
    scene = grounder.index(records)
    assert_same_answers(scene, grounder.index(demo_objects()), 0.001)
    assert np.allclose(scene.object("desk").oriented_box.rotation, turn)


NUMBERS = st.floats(-5, 5) | st.floats(-2000, 2000) | st.floats(-1e12, 1e12)
VECTORS = st.tuples(NUMBERS, NUMBERS, NUMBERS)
ANY_VECTORS = VECTORS | st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3)


@given(
    st.lists(st.tuples(VECTORS, VECTORS, st.floats(0, 1)), max_size=3),
    st.sampled_from([1, 100, 1e-9, 1e9]),
    st.sampled_from([None, "m", "mm", 1e12]),
    ANY_VECTORS,
    st.none() | ANY_VECTORS,
)
def test_any_finite_input_gives_finite_scores_or_a_message(grounder, strays, scale, unit, position, direction):
    records = [
        record | {key: scale * np.array(record[key]) for key in ("center", "size")} for record in demo_objects()[:8]
    ]
    records += [{"label": "chair", "center": at, "size": np.abs(size), "score": score} for at, size, score in strays]
    try:
        scene = grounder.index(records, unit=unit)
        answers = scene.ground_many(["the chair nearest to me", "all the chairs"], 20, Viewpoint(position, direction))
    except InputError:
        return
    json.dumps([scene.to_json(details=True), *(answer.to_json() for answer in answers)], allow_nan=False)
    assert all(0 <= match.score <= 1.001 for answer in answers for match in answer)


def test_a_far_object_or_speaker_spoils_nothing(grounder):
    scene = grounder.index([*demo_objects(), {"label": "plant", "center": [5e5, 4e6, 100], "size": [1, 1, 1]}])
    assert scene.ground("the bed")[0].id == "bed"
    assert scene.ground("the bed nearest to me", viewpoint=Viewpoint((1000, 0, 1)))[0].id == "bed"
