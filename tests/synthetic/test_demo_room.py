import numpy as np
import pytest
from scipy.spatial import KDTree

from cross3dvg.geometry.boxes import centers
from cross3dvg.objects.tables import table_from_records
from cross3dvg.synthetic.demo_room import DEMO_SENTENCES, demo_objects, demo_room


@pytest.fixture(scope="module")
def scan():
    return demo_room()


@pytest.fixture(scope="module")
def table():
    return table_from_records(demo_objects(), "demo")


def inside(points, bounds, margin):
    return ((points > bounds[:3] - margin) & (points < bounds[3:] + margin)).all(1)


def test_a_seed_gives_one_room(scan):
    assert np.array_equal(demo_room(0).points, scan.points)
    assert not np.array_equal(demo_room(1).points[:100], scan.points[:100])


def test_points_are_about_two_centimetres_apart(scan):
    distances, _ = KDTree(scan.points).query(scan.points[::200], k=2)
    assert 0.012 < np.median(distances[:, 1]) < 0.022


def test_every_object_was_seen_and_hidden_surfaces_were_not(scan, table):
    assert all(inside(scan.points, bounds, 0.01).sum() > 300 for bounds in table.bounds)
    under_bed = table.bounds[table.ids.index("bed")] + [0.3, 0.3, -0.1, -0.3, -0.3, -1]
    assert inside(scan.points, under_bed, 0).sum() < 20  # of some 3,500 on that part of the floor


def test_the_sentences_name_their_objects(table):
    assert set(DEMO_SENTENCES.values()) <= set(table.ids)
    place = dict(zip(table.ids, centers(table.bounds), strict=True))
    chairs = [name for name in table.ids if name.endswith("chair")]
    nearest = min(chairs, key=lambda name: np.linalg.norm(place[name] - place["window"]))
    assert DEMO_SENTENCES["the chair closest to the window"] == nearest
