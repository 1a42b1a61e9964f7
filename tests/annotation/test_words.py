import pytest

from cross3dvg.annotation.words import gives_id_away


@pytest.mark.parametrize(
    ("text", "object_id"),
    [
        ("It is object number eighteen", 18),
        ("the EIGHTEENTH thing in the list", 18),
        ("pick one-eight please", 18),
        ("the chair １８ by the door", 18),
        ("the chair with id 018", 18),
        ("chair twenty-one by the door", 21),
        ("it is a hundred and four", 104),
        ("it is object number two", 2),
        ("chair two, by the door", 2),
        ("the chair #2 near the door", 2),
        ("the answer is two.", 2),
        ("go for the 2", 2),
        ("its id is zero", 0),
    ],
)
def test_an_id_is_found_however_it_is_written(text, object_id):
    assert gives_id_away(text, object_id, "office chair")


@pytest.mark.parametrize(
    ("text", "object_id"),
    [
        ("the chair between the two windows", 2),
        ("the chair two metres from the door", 2),
        ("the cabinet with 2 doors, 1.2 m high", 2),
        ("of the chairs it is the red one.", 1),
        ("it is one of the chairs, and no one sits there", 1),
        ("there is one near the door, and this is the other", 1),
        ("a chair that is often used", 10),
        ("the chair by the 118 cm desk", 18),
    ],
)
def test_counting_things_is_allowed(text, object_id):
    assert not gives_id_away(text, object_id, "office chair")
