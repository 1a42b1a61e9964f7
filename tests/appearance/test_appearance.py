"""Appearance on a real room with its photographs and the real SigLIP, cut down to a few crops and names."""

import logging
import subprocess
import sys

import numpy as np
import pytest

from cross3dvg import Grounder
from cross3dvg.datasets.scannet import axis_alignment, read_labelled
from cross3dvg.geometry.boxes import enclosing, iou
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.appearance import AppearanceModel
from cross3dvg.grounding.appearance.names import renamed
from cross3dvg.grounding.scene import Scene
from cross3dvg.models.default.predict import DefaultModel
from cross3dvg.objects.names import LABEL_PROBABILITIES, LIKELY_LABELS
from cross3dvg.objects.tables import ObjectTable, table_from_records
from cross3dvg.scans.reading import read_scan

KEPT = ("guitar", "bicycle", "bed", "toilet", "refrigerator")


def doubtful(table, labels, chances):
    """As the finder would give it."""
    features = {LIKELY_LABELS: np.array(labels), LABEL_PROBABILITIES: np.array(chances, np.float32)}
    first = tuple(row[0] for row in labels)
    return ObjectTable(tuple(range(len(table))), first, table.bounds, 0.9 * table.scores, table.colors, features)


class KnownBoxes(DefaultModel):
    """Finds given boxes, so that the tests do not rest on the finder's accuracy."""

    def find(self, scan):
        return self.found


@pytest.fixture(scope="module")
def room(raw, grounder):
    """The scan, some true objects, and a model that boxes those but cannot tell a guitar or a bicycle by shape."""
    folder = raw / "scannet/scans/scene0000_00"
    alignment = axis_alignment(folder)
    truth = read_labelled(folder).in_room_frame(alignment).table()
    truth = truth.take([truth.labels.index(label) for label in KEPT])
    base = KnownBoxes(grounder.folder, grounder.record)
    guesses = [["lamp", "chair"], ["chair", "lamp"], *([label, "chair"] for label in KEPT[2:])]
    base.found = doubtful(truth, guesses, [[0.6, 0.4]] * len(KEPT))
    scan = read_scan(folder / "scene0000_00_vh_clean_2.ply", raw / "scannet/posed_images/scene0000_00")
    return scan.in_room_frame(alignment), truth, base


@pytest.fixture(scope="module")
def scene(room):
    scan, _, base = room
    model = AppearanceModel(base)
    model.names = ["guitar", "bed", "toilet", "refrigerator", "lamp", "chair"]
    return Scene(model, model.find(scan), RoomFrame(), scan)


def test_a_photograph_overrules_a_doubtful_shape(scene):
    assert [scene.table.labels[row] for row in (0, 2, 3, 4)] == ["guitar", "bed", "toilet", "refrigerator"]
    best = scene.ground("the guitar")[0]
    assert best.id == 0
    assert best.frames[0] in {frame.name for frame in scene.scan.frames}


def test_a_word_outside_the_vocabulary_is_found(scene, room):
    assert "bicycle" not in scene.table.labels
    assert iou(enclosing(scene.ground("find the bicycle")[0].box.corners), room[1].bounds[1]) > 0.99


def test_a_saved_scene_keeps_its_names_and_needs_no_encoder(scene, room, grounder, tmp_path, monkeypatch, caplog):
    scene.save(tmp_path / "room.scene")
    monkeypatch.setitem(sys.modules, "transformers", None)
    opened = Grounder(AppearanceModel(room[2]), grounder.record, grounder.folder).index(tmp_path / "room.scene")
    with caplog.at_level(logging.WARNING):
        best = opened.ground("the guitar")[0]
    assert (best.id, best.frames) == (0, scene.ground("the guitar")[0].frames)
    assert "'vision' extra" in caplog.text


def test_without_the_encoder_a_scan_with_frames_is_still_indexed(room, monkeypatch):
    scan, _, base = room
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert AppearanceModel(base).find(scan) is base.found


def test_structure_and_unseen_objects_keep_their_names_and_renaming_twice_changes_nothing():
    boxes = table_from_records([{"label": "any", "center": [x, 0, 0], "size": [1, 1, 1]} for x in range(3)], "boxes")
    table = doubtful(boxes, [["wall", "door"], ["door", "chair"], ["door", "chair"]], [[0.8, 0.2]] * 3)
    names, fits = ["door", "chair"], np.array([[0.02, 0.12], [0, 0], [0.02, 0.12]])
    once = renamed(table, names, fits)
    assert once.labels == ("wall", "door", "chair")
    assert np.array_equal(renamed(once, names, fits).features[LABEL_PROBABILITIES], once.features[LABEL_PROBABILITIES])


def test_a_scan_without_frames_never_imports_torch():
    program = """
import sys
from cross3dvg import Grounder
from cross3dvg.grounding.appearance import AppearanceModel
from cross3dvg.synthetic.demo_room import demo_room
grounder = Grounder.load()
grounder.model = AppearanceModel(getattr(grounder.model, "base", grounder.model))
assert grounder.index(demo_room()).ground("the bed")
assert not {"torch", "transformers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
