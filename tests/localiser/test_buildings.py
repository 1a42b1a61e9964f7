"""Tables of many rooms and several storeys, and tables with absurd numbers."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from offices import OFFICE, thing

from cross3dvg import Viewpoint
from cross3dvg.objects.storeys import FLOOR_HEIGHT, STOREY
from cross3dvg.objects.tables import table_from_records

PIANO = thing("piano", "piano", 0, 1.1, (1.4, 0.6, 1.2))


def moved(records, name, offset):
    return [r | {"id": f"{r['id']} {name}", "center": np.add(r["center"], offset).tolist()} for r in records]


@pytest.fixture(scope="module")
def building(grounder):
    rooms = (moved(OFFICE + [PIANO] * (room == 43), room, [7 * (room % 8), 6 * (room // 8), 0]) for room in range(64))
    return grounder.index([record for room in rooms for record in room])


def test_one_room_of_many_is_found(building):
    assert building.ground("the chair next to the piano")[0].id == "middle chair 43"
    assert building.ground("show me the piano", viewpoint=Viewpoint((0, 0, 1)))[0].id == "piano 43"
    assert building.ground("the desk nearest to me", viewpoint=Viewpoint((8, 1, 1)))[0].id == "desk 1"


def test_a_set_spans_the_building(building):
    assert len(building.ground("all the desks").selected) == 64


@pytest.fixture(scope="module")
def ask_house(grounder):
    records = [*moved(OFFICE, 0, [0, 0, 0]), *moved([*OFFICE, PIANO], 1, [0, 0, 3])]
    storeys = (np.arange(len(records)) >= len(OFFICE)).astype(int)
    table = replace(table_from_records(records, "house"), features={STOREY: storeys, FLOOR_HEIGHT: 3.0 * storeys})
    ranker = grounder.model.encode(table, ())
    return lambda text, viewpoint=None: [table.ids[row] for row in ranker([text], viewpoint)[0].selected]


@pytest.mark.parametrize(
    ("sentence", "targets"),
    [
        ("the desk upstairs", ["desk 1"]),
        ("the downstairs couch", ["sofa 0"]),
        ("the desk on the ground floor", ["desk 0"]),
        ("On the second floor, the box on the floor", ["big box 1"]),
        ("the piano", ["piano 1"]),
        ("the chair next to the piano", ["middle chair 1"]),
        ("the piano downstairs", []),
        ("the desk on the fifth floor", []),
    ],
)
def test_storeys(ask_house, sentence, targets):
    assert ask_house(sentence) == targets


def test_a_speaker_is_on_the_storey_of_the_floor_beneath(ask_house):
    assert ask_house("the chair nearest to me", Viewpoint((2.5, -2, 4.5))) == ["door chair 1"]
    assert ask_house("the desk on this floor", Viewpoint((0, 0, 1.5))) == ["desk 0"]


@pytest.mark.parametrize("turns", range(1, 4))
def test_quarter_turns_and_a_far_object_change_nothing(grounder, turns):
    def turned(record):
        (x, y, z), (width, depth, height) = record["center"], record["size"]
        place = complex(x, y) * 1j**turns
        return record | {"center": [place.real, place.imag, z], "size": [*(width, depth)[:: (-1) ** turns], height]}

    far = thing("far", "tree", 4e6, 0, (1, 1, 3))
    sentences = ["the leftmost chair", "the box left of the window", "the chair in front of the desk"]
    before = grounder.index(OFFICE).ground_many(sentences)
    for old, new in zip(before, grounder.index([*map(turned, OFFICE), far]).ground_many(sentences), strict=True):
        assert (new[0].id, new[0].score) == (old[0].id, pytest.approx(old[0].score, abs=0.01))


def test_a_viewpoint_a_kilometre_off_keeps_its_left(grounder):
    scene = grounder.index(OFFICE)
    assert scene.ground("the chair nearest to me", viewpoint=Viewpoint((-1000, 0, 1)))[0].id == "red chair"


lengths = st.sampled_from([0, 1e-9, 0.5, 3, 400, 1e6, 1e12])
places = st.tuples(*[lengths | lengths.map(lambda length: -length)] * 3)
records = st.fixed_dictionaries(
    {
        "label": st.sampled_from(["chair", "floor", "wall", "dock 3", "★"]),
        "center": places,
        "size": st.tuples(lengths, lengths, lengths),
        "score": st.sampled_from([0, 1e-30, 0.5, 1]),
    }
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(records, min_size=1, max_size=6), places, st.sampled_from([None, (1e-200, 0, 0), (1e200, 1e200, 0)]))
def test_any_finite_table_and_viewpoint_give_probabilities(grounder, listed, position, direction):
    ranker = grounder.model.encode(table_from_records(listed, "odd"), ())
    for ranking in ranker(["the chair on my left", "all the chairs", "dock 3"], Viewpoint(position, direction)):
        assert (ranking.probabilities >= 0).all() and ranking.probabilities.sum() < 1.001
