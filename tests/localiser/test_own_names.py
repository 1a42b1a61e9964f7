"""Names that users give are matched to the letter, whatever they are."""

import pytest
from offices import OFFICE

NAMES = {"middle chair": "Dad's chair", "big box": "dock 3", "desk box": "dock 4", "bin": "Zorblax", "desk": "Bob"}
NAMES |= {"sofa": "the one from upstairs", "door": "出口"}


@pytest.fixture(scope="module")
def office(grounder):
    return grounder.index([record | {"label": NAMES.get(record["id"], record["label"])} for record in OFFICE])


@pytest.mark.parametrize("template", ["{}", "go to {}", "Where is {}, please?"])
def test_each_name_finds_its_object_for_certain(office, template):
    for target, name in NAMES.items():
        matches = office.ground(template.format(name))
        assert (matches[0].id, matches[0].label, matches.verdict, matches.notes) == (target, name, "found", ())
        assert matches[0].score > 0.99


@pytest.mark.parametrize(
    ("sentence", "target"),
    [
        ("dads chair", "middle chair"),
        ("DOCK THREE", "big box"),
        ("dock4", "desk box"),
        ("the chair nearest to dock 3", "red chair"),
        ("the chair closest to 出口", "door chair"),
    ],
)
def test_other_spellings_and_names_as_anchors(office, sentence, target):
    assert office.ground(sentence)[0].id == target


def test_a_name_is_not_mistaken_for_the_target_beside_it(office):
    assert office.ground("the chair next to Dad's chair")[0].id != "middle chair"


def test_a_number_that_nothing_has_finds_nothing(office):
    assert office.ground("dock 7").verdict == "nothing"
