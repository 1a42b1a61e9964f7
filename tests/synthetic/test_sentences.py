"""Generated sentences, read back by pattern and checked against plain geometry."""

import re

import numpy as np
import pytest

from cross3dvg.geometry.boxes import centers, sizes
from cross3dvg.objects.tables import table_from_records
from cross3dvg.synthetic.sentences import KINDS, SentenceWriter

RED, BLUE, WHITE, BLACK = (150, 30, 30), (30, 50, 150), (220, 220, 215), (20, 20, 20)
ROOM = {
    "floor": ("floor", (0, 0, 0), (8, 6, 0.02), WHITE),
    "north": ("wall", (0, 3, 1.25), (8, 0.1, 2.5), WHITE),
    "south": ("wall", (0, -3, 1.25), (8, 0.1, 2.5), WHITE),
    "east": ("wall", (4, 0, 1.25), (0.1, 6, 2.5), WHITE),
    "west": ("wall", (-4, 0, 1.25), (0.1, 6, 2.5), WHITE),
    "window": ("window", (0, 3, 1.6), (1.5, 0.1, 1), WHITE),
    "door": ("door", (0, -3, 1), (0.9, 0.1, 2), WHITE),
    "west chair": ("chair", (-1.2, 2.2, 0.45), (0.5, 0.5, 0.9), RED),
    "middle chair": ("chair", (0, 2.2, 0.45), (0.5, 0.5, 0.9), BLUE),
    "east chair": ("chair", (1.2, 2.2, 0.45), (0.5, 0.5, 0.9), BLACK),
    "big table": ("table", (-3.4, 0, 0.45), (1, 2, 0.9), BLACK),
    "small table": ("table", (3.6, -2.6, 0.2), (0.6, 0.6, 0.4), WHITE),
    "table lamp": ("lamp", (-3.4, -0.2, 1.1), (0.25, 0.25, 0.4), WHITE),
    "floor lamp": ("lamp", (3.5, 0.9, 0.8), (0.3, 0.3, 1.6), WHITE),
    "couch": ("couch", (3.45, -0.4, 0.4), (1, 2, 0.8), BLUE),
    "plant": ("plant", (1.9, 2.2, 0.4), (0.4, 0.4, 0.8), (40, 120, 40)),
}
TABLE = table_from_records(
    [dict(zip(("id", "label", "center", "size", "rgb"), (key, *row), strict=True)) for key, row in ROOM.items()], "room"
)


def write(table, kind, count, seed=0):
    writer, rng = SentenceWriter(table), np.random.default_rng(seed)
    return [sentence for _ in range(count) if (sentence := writer.write(rng, kind)).kind == kind or kind is None]


def random_table(seed):
    rng = np.random.default_rng(seed)
    labels = ["chair"] * 4 + ["plant"] * 3 + ["piano", "toilet", "refrigerator", "bicycle"]
    records = []
    for label in labels:
        size = rng.uniform(0.3, 1.2, 3)
        records.append({"label": label, "center": [*rng.uniform(-3, 3, 2), size[2] / 2], "size": size})
    return table_from_records(records, "random")


def namesakes(table, row):
    return [other for other, label in enumerate(table.labels) if label == table.labels[row]]


@pytest.mark.parametrize(
    ("kind", "pattern", "expected"),
    [
        ("color", r"\bred chair", {"west chair"}),
        ("size", r"(taller|tallest) lamp", {"floor lamp"}),
        ("size", r"(smaller|smallest) table", {"small table"}),
        ("vertical", r"lamp (on|atop) (the|a) table", {"table lamp"}),
        ("holding", r"table with (a|the) lamp", {"big table"}),
        ("place", r"table in (the|a) corner", {"small table"}),
        ("negation", r"table with (no lamp|nothing)", {"small table"}),
        ("direction", r"lamp .*(opposite|across from) the (couch|sofa)", {"table lamp"}),
        ("direction", r"lamp .*left of the (couch|sofa)", {"floor lamp"}),
        ("ordinal", r"middle chair|chair .*second from the", {"middle chair"}),
        ("facing", r"(facing|looking at) the window.* chair .*left", {"west chair"}),
        ("facing", r"back to the window.* chair .*left", {"east chair"}),
        ("facing", r"through the door.* chair .*right", {"east chair"}),
        ("use", r"\bsit\b", {"west chair", "middle chair", "east chair", "couch"}),
    ],
)
def test_wordings_mean_what_a_person_would_take_them_to(kind, pattern, expected):
    found = [sentence for sentence in write(TABLE, kind, 3000) if re.search(pattern, sentence.text)]
    assert found
    for sentence in found:
        assert {TABLE.ids[row] for row in sentence.targets} == expected, sentence.text


@pytest.mark.parametrize("seed", range(5))
def test_distances_and_their_ordinals_hold_with_a_margin(seed):
    table, checked = random_table(seed), 0
    place = centers(table.bounds)
    for sentence in write(table, "distance", 200) + write(table, "ordinal", 200):
        said = re.search(
            r"(second |2nd |third |3rd )?(closest|nearest|farthest|furthest) (?!to the [lr])", sentence.text
        )
        if not said or not sentence.anchors or re.search(r"(left|right)\b", sentence.text):
            continue
        # A general word, such as "furniture", ranks more than the namesakes.
        if table.labels[sentence.targets[0]] not in sentence.text:
            continue
        (target,), rank = sentence.targets, {None: 0, "second ": 1, "2nd ": 1}.get(said[1], 2)
        lengths = {row: np.linalg.norm(place[row] - place[sentence.anchors[0]]) for row in namesakes(table, target)}
        assert sorted(lengths, key=lengths.get, reverse=said[2][0] == "f")[rank] == target, sentence.text
        assert all(abs(length - lengths[target]) > 0.2 for row, length in lengths.items() if row != target)
        checked += 1
    assert checked > 30


@pytest.mark.parametrize("seed", range(5))
def test_the_tallest_is_the_tallest(seed):
    table = random_table(seed)
    heights = sizes(table.bounds)[:, 2]
    for sentence in write(table, "size", 300):
        if said := re.search("tallest|shortest", sentence.text):
            best = max if said[0] == "tallest" else min
            assert sentence.targets == (best(namesakes(table, sentence.targets[0]), key=heights.__getitem__),)


def test_my_left_is_the_speakers_left():
    table, checked = random_table(0), 0
    for sentence in write(table, "speaker", 1500):
        assert re.search(r"\b(me|my|I|us|our)\b", sentence.text)
        said = re.search(r"(?:my|our) (left|right)", sentence.text)
        if said and sentence.viewpoint.direction:
            offsets = centers(table.bounds) - sentence.viewpoint.position
            leftward = np.cross(sentence.viewpoint.direction, offsets)[:, 2] * (1 if said[1] == "left" else -1)
            assert tuple(row for row in namesakes(table, sentence.targets[0]) if leftward[row] > 0) == sentence.targets
            checked += 1
    assert checked > 100


def test_nothing_fits_only_when_the_room_has_no_such_thing():
    sentences = write(TABLE, None, 3000)
    absent = [sentence for sentence in sentences if not sentence.targets]
    assert {sentence.kind for sentence in absent} == {"absent"}
    assert 0.05 < len(absent) / len(sentences) < 0.15
    short = [sentence.text.rstrip(".?") for sentence in absent if len(sentence.text.split()) <= 3]
    assert len(short) > 30
    assert not [text for text in short if re.search(r"\b(sofa|settee|couch|armchair|desk|lamp|seat|door)$", text)]


def test_every_kind_is_written_cleanly_and_repeatably():
    sentences = write(TABLE, None, 3000)
    assert {sentence.kind for sentence in sentences} == set(KINDS)
    assert not [sentence.text for sentence in sentences if re.search(r"[<>{}|@]|  |^ ", sentence.text)]
    assert len({sentence.text for sentence in sentences}) > 2500
    assert [sentence.text for sentence in write(TABLE, None, 50)] == [sentence.text for sentence in sentences[:50]]


@pytest.mark.parametrize("label", ["Garden_Gnome", "wall"])
def test_a_table_of_one_object_still_gives_sentences(label):
    table = table_from_records([{"label": label, "center": [0, 0, 0], "size": [1, 1, 0]}], "one")
    assert {sentence.targets for sentence in write(table, None, 100)} == {(), (0,)}
