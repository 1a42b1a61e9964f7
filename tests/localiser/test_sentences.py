"""The bundled model on a table whose right answers are plain."""

from dataclasses import replace

import numpy as np
import pytest
from offices import OFFICE, thing

from cross3dvg import Grounder, InputError, Viewpoint
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, table_from_records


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
        ("not the chair, the desk", "desk"),
        ("the couch, not the desk", "sofa"),
        ("the thing used for waste disposal", "bin"),
        ("the way out", "door"),
    ],
)
def test_ways_of_asking(office, sentence, target):
    matches = office.ground(sentence)
    assert (matches[0].id, matches.verdict) == (target, "found")


def test_a_match_names_its_anchor(office):
    assert [anchor.id for anchor in office.ground("the chair closest to the window")[0].anchors] == ["window"]


def test_verdicts(office):
    assert office.ground("the bathtub").verdict == "nothing"
    assert office.ground("a chair").verdict == "several"


@pytest.mark.parametrize(("sentence", "count"), [("all the chairs", 3), ("how many boxes?", 2), ("all the beds", 0)])
def test_a_plural_selects_the_whole_set(office, sentence, count):
    assert len(office.ground(sentence, top=1).selected) == count


def test_punctuation_and_politeness_change_nothing(office):
    said = ["the chair by the door", "Please, the chair... by the door!", 'the "chair", by the door? Thank you.']
    first, *others = ([(match.id, match.score) for match in office.ground(text)] for text in said)
    assert others == [first] * 2


@pytest.mark.parametrize(
    ("sentence", "note"),
    [
        ("the zqxjv chair", '"zqxjv" is unknown'),
        ("the chiar", 'read as "chair"'),
        ("the box on my left", 'No viewpoint was given, so "my left"'),
        ("the chair nearest to me", '"nearest to me"'),
        ("der Stuhl neben dem Fenster", "English"),
        ("椅子", "English"),
        ("the desk upstairs", "only one storey"),
        ("the chair " * 50, "first 80 words"),
    ],
)
def test_notes_say_what_was_not_used(office, sentence, note):
    (said,) = office.ground(sentence).notes
    assert note in said


def test_a_colour_is_noted_only_where_there_is_none(grounder, office):
    assert not office.ground("show me the red chair by the colander").notes
    colourless = grounder.index([{key: record[key] for key in record.keys() - {"rgb"}} for record in OFFICE])
    assert '"red"' in colourless.ground("the red chair").notes[0]


@pytest.mark.parametrize(
    ("sentence", "phrase"),
    [("find the red rug by the bed", "red rug"), ("go to the trash can", "trash can"), ("somewhere to sit", "")],
)
def test_the_target_phrase(sentence, phrase):
    assert Grounder.load(appearance=False).model.localiser.target_phrase(sentence) == phrase


def test_a_chair_at_a_desk_faces_it(grounder):
    table = table_from_records([*OFFICE, thing("at desk", "chair", 1.5, 1.35, (0.5, 0.5, 0.9))], "office")
    facings = dict(zip(table.ids, grounder.model.encode(table, ()).facings, strict=True))
    assert facings["at desk"][1] > 0.7 and facings["sofa"][1] > 0.7
    assert np.isnan(facings["bin"]).all()


def test_a_match_is_labelled_as_what_it_was_found_as(grounder):
    table = table_from_records([record | {"score": 0.9} for record in OFFICE], "office")
    likely = np.array([["object", "couch"] if label == "Sofa" else [label] * 2 for label in table.labels])
    features = {LIKELY_LABELS: likely, LABEL_PROBABILITIES: np.tile([0.55, 0.45], (len(table), 1))}
    scene = grounder.index(replace(table, labels=tuple(likely[:, 0].tolist()), features=features))
    assert [(match.id, match.label) for match in scene.ground("the couch").selected] == [("sofa", "couch")]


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
