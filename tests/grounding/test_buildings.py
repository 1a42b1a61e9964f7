"""Indexing real buildings: each awkward form of a room gives the plain room's furniture."""

import json
from dataclasses import replace

import numpy as np
import pytest

from cross3dvg.geometry.boxes import bounds_from, enclosing, iou
from cross3dvg.geometry.levelling.finding import levellings
from cross3dvg.grounding import indexing
from cross3dvg.grounding.by_level import find_by_level
from cross3dvg.grounding.furniture_sizes import rooms_in
from cross3dvg.grounding.indexing import Trial
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Scan
from cross3dvg.synthetic.buildings import roofed
from cross3dvg.synthetic.demo_room import demo_objects, demo_room

FAR = np.array([5e5, 4e6, 100])


@pytest.fixture(scope="module")
def room():
    return np.random.default_rng(0).choice(demo_room().points, 60_000, replace=False)


def furniture(scene, shift=(0, 0, 0), scale=1.0):
    """The found objects that stand for the room's three largest pieces."""
    found = [own for own in scene.objects if own.score > 0.2]
    bounds = np.array([enclosing((own.box.corners - shift) / scale) for own in found])
    chosen = []
    for true in (own for own in demo_objects() if own["id"] in ("bed", "couch", "table")):
        overlaps = iou(bounds_from(np.array(true["center"]), np.array(true["size"])), bounds)
        assert overlaps.max() > 0.5, true["id"]
        chosen.append(found[overlaps.argmax()])
    return chosen


def assert_own_points(found, points):
    np.testing.assert_allclose(found.points, points[found.indices], atol=1e-4)
    assert found.box.holds(found.points, 0.1 * found.box.size.max()).mean() > 0.9


@pytest.mark.parametrize("align", [True, False])
def test_each_storey_and_split_level_is_searched(grounder, room, align):
    shifts = [(0, 0, 0), (6.1, 0, 0.7), (0, 0, 2.8)]
    house = np.random.default_rng(0).permutation(np.vstack([room + shift for shift in shifts]))
    scene = grounder.index(house, align=align)
    assert len({found.id for found in scene.objects}) == len(scene.objects)
    for shift, storey in zip(shifts, (0, 0, 1), strict=True):
        for found in furniture(scene, shift):
            assert found.storey == storey
            assert_own_points(found, house)


def test_under_a_roof(grounder, room):
    assert len(furniture(grounder.index(roofed(room, np.random.default_rng(0), 40)))) == 3


@pytest.mark.parametrize("scale", [0.6, 1.6])
def test_a_scan_without_a_scale_gets_one(grounder, room, scale):
    scene = grounder.index(room * scale)
    assert scene.room.scale * scale == pytest.approx(1, abs=0.12)
    assert "estimated" in " ".join(scene.notes)
    assert_own_points(furniture(scene, scale=scale)[0], room * scale)


def test_the_furniture_overrules_a_wrong_scale_and_a_wrong_up(grounder, room):
    def trial(up, scale):
        levelling = next(levellings(room, up, None, None, None))
        levelling.scale_odds.log_odds[:] = 0
        return Trial.run(grounder.model, Scan(room), levelling, scale)

    right, small, upside_down = trial("z", 1), trial("z", 0.7), trial("-z", 1)
    assert right.merit > max(small.merit, upside_down.merit)


def test_a_plain_room_is_searched_once(grounder, room, monkeypatch):
    searches = []
    monkeypatch.setattr(
        "cross3dvg.grounding.indexing.find_by_level", lambda *a: searches.append(1) or find_by_level(*a)
    )
    assert grounder.index(room).room.scale == 1
    assert len(searches) == 1


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize("stray", [(0, 0, 0), (5e5, 4e6, 0)])
def test_far_strays_change_nothing(grounder, room, stray, align):
    heap = stray + np.random.default_rng(0).normal(0, 0.2, (500, 3))
    points = np.vstack([heap, room + FAR])
    scene = grounder.index(Scan(points), align=align)
    assert_own_points(furniture(scene, FAR)[0], points)
    assert max(np.abs(found.box.center - FAR).max() for found in scene.objects) < 10
    assert np.isfinite(scene.ground("the bed")[0].score)


def test_align_agrees_with_indexing(grounder, room, cli, tmp_path):
    np.save(tmp_path / "video.npy", room * 0.6)
    status, out, _ = cli("align", tmp_path / "video.npy", "--json")
    assert status == 0
    np.testing.assert_allclose(json.loads(out)["matrix"], grounder.index(room * 0.6).room.matrix)


@pytest.mark.parametrize(("other", "merit", "chosen"), [(0.6, -0.4, 1), (0.6, 0.4, 1), (0.6, 1.5, 0.6), (0.8, 9, 1)])
def test_metres_are_given_up_only_for_a_scale_that_fits_clearly_better(grounder, monkeypatch, other, merit, chosen):
    monkeypatch.setattr(indexing.Trial, "suggested_scale", lambda trial: other)
    monkeypatch.setattr(indexing.Trial, "merit", property(lambda trial: 0 if trial.scale == 1 else merit))
    assert indexing.best_trial(grounder.model, Scan(demo_room().points[::4]), "z", None).scale == chosen


def test_copies_of_a_room_say_no_more_of_the_scale_than_the_room(grounder):
    room = indexing.best_trial(grounder.model, Scan(demo_room().points[::4]), "z", "m")
    table = ObjectTable.joined([room.table] * 16)
    building = replace(room, table=table, rooms=rooms_in(table))
    assert building.merit - room.merit == pytest.approx(indexing.CONFIDENCE_WEIGHT * np.log(16), abs=0.3)
