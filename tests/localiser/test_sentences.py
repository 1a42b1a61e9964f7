"""The bundled model on a table whose right answers are plain."""

import numpy as np
import pytest

from cross3dvg import InputError, Viewpoint


def thing(name, label, x, y, size, bottom=0.0, rgb=(120, 110, 100)):
    return {"id": name, "label": label, "center": [x, y, bottom + size[2] / 2], "size": list(size), "rgb": list(rgb)}


CHAIR = (0.5, 0.5, 0.9)
OFFICE = [
    thing("floor", "floor", 0, 0, (6, 5, 0.05), -0.03),
    *(thing(f"wall x {x}", "wall", x, 0, (0.1, 5, 2.5)) for x in (-3, 3)),
    *(thing(f"wall y {y}", "wall", 0, y, (6, 0.1, 2.5)) for y in (-2.5, 2.5)),
    thing("window", "window", -2.95, 1.2, (0.1, 1.2, 1.2), 0.9),
    thing("door", "door", 2.95, -1.6, (0.1, 0.9, 2.0)),
    thing("sofa", "Sofa", -1, -2, (2, 0.9, 0.8)),
    thing("desk", "desk", 1.5, 2, (1.6, 0.8, 0.75)),
    thing("red chair", "chair", -2.2, 1.2, CHAIR, rgb=(170, 30, 30)),
    thing("middle chair", "chair", 0, 0.3, CHAIR),
    thing("door chair", "chair", 2.2, -1.4, CHAIR),
    thing("big box", "box", -2.5, -0.6, (0.7, 0.7, 0.7)),
    thing("desk box", "box", 1.2, 2, (0.25, 0.25, 0.2), 0.75),
    thing("bin", "trash_can", 2.7, 1.2, (0.3, 0.3, 0.4)),
]


@pytest.fixture(scope="module")
def office(grounder):
    return grounder.index(OFFICE)


@pytest.mark.parametrize(
    ("sentence", "target"),
    [
        ("the chair closest to the window", "red chair"),
        ("Which chair is farthest from the window?", "door chair"),
        ("the second closest chair to the door", "middle chair"),
        ("red chair", "red chair"),
        ("GO TO THE COUCH!", "sofa"),
        ("the chiar nearest the windwo", "red chair"),
        ("the bigger box", "big box"),
        ("the box on the desk", "desk box"),
        ("the box that isn't on the desk", "big box"),
        ("the chair between the couch and the desk", "middle chair"),
        ("where can I throw this away", "bin"),
    ],
)
def test_ways_of_asking(office, sentence, target):
    matches = office.ground(sentence)
    assert (matches[0].id, matches.verdict) == (target, "found")


def test_a_match_names_its_anchor(office):
    assert [anchor.id for anchor in office.ground("the chair closest to the window")[0].anchors] == ["window"]


def test_verdicts(office):
    assert office.ground("the bathtub").verdict == "nothing"
    assert office.ground("the chairs").verdict == "several"


def test_a_viewpoint_decides_left_and_near(office):
    def found(sentence, *viewpoint):
        return office.ground(sentence, viewpoint=Viewpoint(*viewpoint))[0].id

    assert found("the chair nearest to me", (2.5, -2, 1.5)) == "door chair"
    assert found("the box on my left", (-0.5, -1, 1.5), (0, 1, 0)) == "big box"
    assert found("the box on my left", (-0.5, 2.3, 1.5), (0, -1, 0)) == "desk box"


def test_labels_are_free_text(grounder):
    scene = grounder.index([*OFFICE, thing("odd", "Oscilloscope", 2, 2, (0.3, 0.2, 0.2), 0.75)])
    assert scene.ground("the oscilloscope")[0].id == "odd"


def test_order_place_unit_and_batching_change_nothing(grounder, office):
    sentences = ["the chair by the door", "a small box"]
    expected = [office.ground(sentence) for sentence in sentences]
    moved = [
        record
        | {"center": (np.add(record["center"], 5000) * 100).tolist(), "size": np.multiply(record["size"], 100).tolist()}
        for record in reversed(OFFICE)
    ]
    for before, after in zip(expected, grounder.index(moved, unit="cm").ground_many(sentences), strict=True):
        assert (after[0].id, after[0].score) == (before[0].id, pytest.approx(before[0].score, abs=0.01))
        assert np.allclose(after[0].box.corners, (before[0].box.corners + 5000) * 100)


def test_one_room_of_many_is_found(grounder):
    rooms = [
        record
        | {
            "id": f"{record['id']} {room}",
            "center": np.add(record["center"], [7 * (room % 10), 6 * (room // 10), 0]).tolist(),
        }
        for room in range(150)
        for record in OFFICE + [thing("piano", "piano", 0, 1.1, (1.4, 0.6, 1.2))] * (room == 83)
    ]
    assert grounder.index(rooms).ground("the chair next to the piano")[0].id == "middle chair 83"


def test_a_single_object(grounder):
    assert [match.id for match in grounder.index(OFFICE[-1:]).ground("the bin")] == ["bin"]


@pytest.mark.parametrize("sentence", ["椅子", "chair " * 300, "½ __ ¿", "<b>chair</b> \x00"])
def test_odd_text_gives_probabilities(office, sentence):
    assert all(0 <= match.score <= 1 for match in office.ground(sentence, top=100))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text": " ?"}, "empty"),
        ({"text": None}, "must be text"),
        ({"text": "a" * 2001}, "the limit is 2,000"),
        ({"text": "chair", "top": 0}, "at least 1"),
        ({"text": "chair", "viewpoint": Viewpoint((0, np.nan, 0))}, "three finite numbers"),
        ({"text": "chair", "viewpoint": Viewpoint((0, 0, 0), (0, 0, 1))}, "no left or right"),
    ],
)
def test_bad_questions(office, arguments, cause):
    with pytest.raises(InputError, match=cause):
        office.ground(**arguments)
