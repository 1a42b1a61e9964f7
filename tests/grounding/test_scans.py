"""The bundled model on points."""

import itertools

import numpy as np
import pytest

from cross3dvg import InputError
from cross3dvg.datasets.scannet import read_labelled
from cross3dvg.geometry.boxes import enclosing, iou
from cross3dvg.objects.tables import table_from_records
from cross3dvg.synthetic.demo_room import DEMO_SENTENCES, demo_objects, demo_room


@pytest.fixture(scope="module")
def room():
    return demo_room()


@pytest.fixture(scope="module")
def scene(grounder, room):
    return grounder.index(room)


@pytest.fixture(scope="module")
def truth():
    table = table_from_records(demo_objects(), "demo")
    return dict(zip(table.ids, table.bounds, strict=True))


@pytest.mark.parametrize(("sentence", "target"), DEMO_SENTENCES.items())
def test_the_demo_sentences_find_their_objects(scene, truth, sentence, target):
    matches = scene.ground(sentence)
    assert iou(enclosing(matches[0].box.corners), truth[target]) > 0.25
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)
    assert 0 < sum(match.score for match in matches) <= 1.001


def test_a_clean_window_is_no_screen(scene):
    assert [anchor.label for anchor in scene.ground("the chair closest to the window")[0].anchors] == ["window"]


def test_a_real_apartment(grounder, raw):
    folder = raw / "scannet/scans/scene0000_00"
    mesh, scene = read_labelled(folder), grounder.index(folder / "scene0000_00_vh_clean_2.ply")
    for label in ("bed", "couch", "refrigerator"):
        boxes = [enclosing(scene.room.to_room(mesh.scan.points[o.vertices])) for o in mesh.objects if o.label == label]
        found = enclosing(scene.room.to_room(scene.ground(f"the {label}")[0].box.corners))
        assert iou(np.array(boxes), found).max() > 0.25, label


def test_a_sparse_scan_gives_the_large_furniture(grounder, room, truth):
    scene = grounder.index(np.random.default_rng(0).permutation(room.points)[:12_000], align=False)
    for name in ("bed", "couch", "desk", "coffee table"):
        assert iou(enclosing(scene.ground(f"the {name}")[0].box.corners), truth[name]) > 0.25, name


def test_the_order_of_the_points_changes_nothing(grounder, room, scene):
    shuffled = np.random.default_rng(0).permutation(np.column_stack([room.points, room.colors]))
    again = grounder.index(shuffled)
    assert [found.to_json() for found in again.objects] == [found.to_json() for found in scene.objects]
    assert again.ground("the lamp").to_json() == scene.ground("the lamp").to_json()


@pytest.mark.parametrize("align", [True, False])
def test_boxes_come_back_in_the_inputs_frame(grounder, room, truth, align):
    shift = np.array([637_000.0, 5_851_000.0, -412.0])
    box = grounder.index(room.points + shift, align=align).ground("the coffee table")[0].box
    assert iou(enclosing(box.corners - shift), truth["coffee table"]) > 0.7
    assert align or (box.rotation == np.eye(3)).all()


def test_tiles_neither_cut_nor_double_an_object(grounder, room, truth):
    step = np.ptp(room.points, axis=0) + 0.3
    shifts = [step * [x, y, 0] for x, y in itertools.product(range(4), range(3))]
    floor = np.concatenate([*(room.points[::2] + shift for shift in shifts), [[900.0, -700.0, 1.0]]])
    scene = grounder.index(floor, align=False)
    sure = np.array([enclosing(found.box.corners) for found in scene.objects if found.score > 0.4])
    for name in ("coffee table", "desk chair", "desk bin"):
        copies = np.array([truth[name] + np.tile(shift, 2) for shift in shifts])
        assert (iou(copies[:, None], sure) > 0.6).sum(1).tolist() == [1] * len(shifts), name
    assert len({found.id for found in scene.objects}) == len(scene.objects) > 300
    assert scene.ground("the bed")[0].label == "bed"


@pytest.mark.parametrize("points", [np.random.default_rng(0).normal(size=(20, 3)), demo_room().points[::9] * 1000])
def test_a_cloud_without_surfaces_is_refused(grounder, points):
    with pytest.raises(InputError, match="array"):
        grounder.index(points, align=False)
