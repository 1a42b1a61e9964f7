"""Edits to a set's objects/ID.json reach the points' labels, whether or not the set records its first boxes."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from cross3dvg import InputError
from cross3dvg.datasets.adding import add_scan
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.objects.tables import table_from_records
from cross3dvg.scans.scan import Scan

FLOOR, BED, CHAIR, NONE = 0, 1, 2, -1


def box(label, low, high, **more):
    return {"label": label, "center": (np.add(low, high) / 2).tolist(), "size": np.subtract(high, low).tolist()} | more


OBJECTS = [box("floor", [0, 0, 0], [9, 9, 0], id=FLOOR), box("bed", [0, 0, 0.2], [2, 2, 1], id=BED)]
OBJECTS += [box("chair", [4, 0, 0.2], [5, 1, 1], id=CHAIR)]
POINTS = {
    "floor": [[0, 0, 0], [9, 9, 0], [7, 7, 0]],
    "bed": [[0, 0, 0.2], [2, 2, 1]],
    "pillow": [[0.5, 0.5, 0.9]],
    "chair": [[4, 0, 0.2], [5, 1, 1]],
    "arm": [[5.5, 0.5, 0.5]],
    "bin": [[7, 7, 0.3]],
}
SCAN = Scan(np.concatenate(list(POINTS.values())))
FIRST = {"floor": [FLOOR] * 3, "bed": [BED] * 2, "pillow": [BED], "chair": [CHAIR] * 2, "arm": [NONE], "bin": [NONE]}


@pytest.fixture(params=["recorded", "as released"])
def prepared(request, tmp_path):
    add_scan(tmp_path / "set", "room", SCAN, table_from_records(OBJECTS, "objects"), np.eye(4))
    if request.param == "as released":
        shutil.rmtree(tmp_path / "set/meta")
    return PreparedSet(tmp_path / "set")


@pytest.mark.parametrize(
    ("objects", "changes"),
    [
        (OBJECTS, {}),
        ([*OBJECTS, box("bin", [6.8, 6.8, 0], [7.2, 7.2, 0.4], id=7)], {"bin": [7]}),
        ([*OBJECTS, box("pillow", [0.2, 0.2, 0.8], [0.8, 0.8, 1], id="7")], {"pillow": [7]}),
        ([*OBJECTS, box("rug", [6.8, 6.8, 0], [7.2, 7.2, 0], id=7)], {"floor": [FLOOR, FLOOR, 7]}),
        (OBJECTS[:2], {"chair": [NONE] * 2}),
        ([*OBJECTS[:2], box("chair", [4, 0, 0], [5.6, 1, 1], id=CHAIR)], {"arm": [CHAIR]}),
        ([*OBJECTS[:2], box("chair", [4, 0, 0.2], [4.5, 1, 1], id=CHAIR)], {"chair": [CHAIR, NONE]}),
        ([OBJECTS[0], box("bed", [0, 0, 0.2], [5, 2, 1], id=BED)], {"chair": [BED] * 2}),
    ],
    ids=["unchanged", "added", "added on another", "added on the floor", "removed", "grown", "shrunk", "merged"],
)
def test_an_edit_reaches_the_points(prepared, objects, changes):
    prepared.table_path("room").write_text(json.dumps(objects))
    assert prepared.labelled_scan("room")[1].tolist() == np.concatenate(list((FIRST | changes).values())).tolist()


def test_a_scan_joins_with_its_masks_and_its_confident_objects(tmp_path):
    found = [
        box("bed", [0, 0, 0.2], [2, 2, 1], id=4, score=0.9),
        box("couch", [0, 0, 0.2], [2, 2, 0.9], id=5, score=0.8),
        box("bin", [6, 6, 0], [8, 8, 1], id=6, score=0.2),
        box("Dad's chair", [4, 0, 0.2], [5, 1, 1], id="dad"),
    ]
    masks = tuple(np.array(rows, int).copy for rows in ([3, 4], [3], [9], []))
    add_scan(tmp_path, "room", SCAN, replace(table_from_records(found, "found"), masks=masks), np.eye(4))
    prepared = PreparedSet(tmp_path)
    assert (prepared.table("room").ids, prepared.table("room").labels) == ((5, 4), ("Dad's chair", "bed"))
    assert prepared.labelled_scan("room")[1].tolist() == [NONE, NONE, NONE, 4, 4, NONE, 5, 5, NONE, NONE]


def test_a_scan_replaces_itself_but_no_other(prepared, tmp_path):
    table = table_from_records(OBJECTS[:2], "objects")
    add_scan(prepared.folder, "room", SCAN, table, np.eye(4))
    assert len(prepared.table("room")) == 2
    for folder, name, matrix, message in [
        (prepared.folder, "room", 2 * np.eye(4), "already has another scan called 'room'"),
        (prepared.folder, "Room", np.eye(4), "already has another scan called 'room'"),
        (prepared.folder, "../room", np.eye(4), "cannot name a scan"),
        (tmp_path, "room", np.eye(4), "neither a set nor empty"),
    ]:
        with pytest.raises(InputError, match=message):
            add_scan(folder, name, SCAN, table, matrix)


def test_generated_rooms_give_every_described_object_points(generated_set):
    prepared = PreparedSet(generated_set)
    labelled = {scan_id: set(prepared.labelled_scan(scan_id)[1].tolist()) for scan_id in prepared.scan_ids()}
    assert all(item.object_id in labelled[item.scan_id] for item in prepared.descriptions("described"))


def test_unedited_real_scans_keep_their_labels(dev_set):
    from cross3dvg.scans.reading import read_labelled_ply

    prepared = PreparedSet(dev_set)
    for scan_id in prepared.scan_ids():
        assert np.array_equal(prepared.labelled_scan(scan_id)[1], read_labelled_ply(prepared.scan_path(scan_id))[1])
