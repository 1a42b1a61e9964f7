import json

import numpy as np
import pytest

from cross3dvg import InputError
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import MAX_OBJECTS, read_table, table_from_records

CHAIR = {"id": 3, "label": "chair", "center": [1, 2, 0.5], "size": [0.5, 0.5, 1], "rgb": [255, 0, 51], "score": 0.5}


@pytest.mark.parametrize(
    "record",
    [
        CHAIR,
        {key.title(): value for key, value in CHAIR.items()},
        CHAIR | {"id": 3.0, "label": " chair ", "center": ["1", "2", "0.5"], "note": "mine"},
        CHAIR | {"center": None, "centre": CHAIR["center"], "rgb": [1, 0, 0.2]},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, record, encoding):
    path = tmp_path / "objects.json"
    path.write_text(json.dumps([record], indent=2), encoding=encoding, newline="\r\n")
    assert read_table(path).to_records() == [CHAIR]


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([], "non-empty list"),
        ({"chair": CHAIR}, "non-empty list"),
        ([CHAIR, 7], "object 2 of 2: expected a JSON object"),
        ([CHAIR, CHAIR], "id 3 is used twice"),
        ([CHAIR | {"label": ""}], '"label"'),
        ([CHAIR | {"center": [1, 2]}], '"center" must be a list of 3'),
        ([CHAIR | {"center": [1, 2, np.nan]}], '"center"'),
        ([CHAIR | {"size": [1, -1, 1]}], '"size"'),
        ([CHAIR | {"score": 87}], '"score" must be a number from 0 to 1'),
        ([CHAIR] * (MAX_OBJECTS + 1), "the limit is"),
    ],
)
def test_a_bad_table_names_its_cause(records, cause):
    with pytest.raises(InputError, match=cause):
        table_from_records(records, "objects.json")


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("Sofas", "couch"),
        ("kitchen_cabinets", "kitchen cabinet"),
        ("bookshelves", "bookshelf"),
        ("boxes", "box"),
        ("stairs", "stairs"),
        ("glass", "glass"),
        ("stoves", "stove"),
        ("gloves", "glove"),
    ],
)
def test_synonyms_and_plurals_share_a_name(label, name):
    assert canonical(label) == name


def test_a_turned_box_is_written_as_it_was_read():
    turned = CHAIR | {"size": [2, 1, 1], "rotation": [[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]]}
    table = table_from_records([turned, CHAIR | {"id": 4}], "objects.json")
    assert table.to_records() == [turned, CHAIR | {"id": 4}]
    assert table.bounds[0] == pytest.approx([0, 0.9, 0, 2, 3.1, 1])
