"""Furniture of random design, the rooms that it fills, and the imitation of a scanner."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from cross3dvg.geometry.boxes import bounds_from, enclosing, iou
from cross3dvg.objects.tables import table_from_records
from cross3dvg.synthetic import solids
from cross3dvg.synthetic.demo_room import demo_objects
from cross3dvg.synthetic.furniture import DESIGNS, Sketch
from cross3dvg.synthetic.furniture.workshop import Workshop
from cross3dvg.synthetic.rooms.decorating import cluttered, reshaped, roofed
from cross3dvg.synthetic.rooms.furnishing import Furnisher
from cross3dvg.synthetic.rooms.labelled import Room
from cross3dvg.synthetic.rooms.painting import Painter, with_flat_things
from cross3dvg.synthetic.scanners.fusion import fused, simplified
from cross3dvg.synthetic.scanners.rescanning import retaken
from cross3dvg.synthetic.solids import rectangle

FLOOR = rectangle((-2, 2), (-2, 2), (0, 0)).astype(np.float32)
EYES = np.array([[-1.2, 0, 1.5], [1.2, 0.3, 1.4], [0, 1.2, 1.6], [0.2, -1.2, 1.3]], np.float32)


def furnished(records, seed):
    table = table_from_records([record | {"id": number} for number, record in enumerate(records)], "room")
    return table, Furnisher([], {"room": table}).furnish("room", np.random.default_rng(seed), drawn=1)


@pytest.mark.parametrize("label", DESIGNS)
def test_a_design_stays_by_its_box_whatever_the_size(label):
    rng = np.random.default_rng(0)
    for size in np.exp(rng.uniform(-3, 0.8, (12, 3))):
        size[2] = np.clip(size[2], *DESIGNS[label].heights or (0, 9))
        points = Workshop().make(label, size, 0, rng)
        box = bounds_from(np.array([0, 0, size[2] / 2]), size + 0.3 + 0.3 * size.max())
        assert ((points > box[:3]) & (points < box[3:])).all(1).mean() > 0.5


@pytest.mark.parametrize("seed", range(3))
def test_drawn_furniture_fills_the_boxes_of_its_table(seed):
    table, room = furnished(demo_objects(), seed)
    rows = [row for row in room.parts if room.labels[row] in DESIGNS]
    assert len(rows) > 8
    assert np.median([iou(enclosing(room.parts[row]), table.bounds[row]) for row in rows]) > 0.7


@pytest.mark.parametrize(("axis", "side"), [(0, 1), (0, -1), (1, 1), (1, -1)])
def test_a_couch_has_its_back_to_the_wall(axis, side):
    outwards, along = np.eye(3)[axis], np.eye(3)[1 - axis]
    couch = {"label": "couch", "center": [0, 0, 0.45], "size": (0.9 * outwards + 2 * along + [0, 0, 0.9]).tolist()}
    wall = {"center": (0.5 * side * outwards + [0, 0, 1]).tolist(), "size": (3 * along + [0.1, 0.1, 2]).tolist()}
    points = furnished([couch, wall | {"label": "wall"}], 0)[1].parts[0]
    assert side * np.median(points[points[:, 2] > 0.8, axis]) > 0.1


def test_fusing_keeps_the_seen_surface_and_drops_the_hidden():
    crate = Sketch((1, 1, 0.8), np.random.default_rng(0))
    crate.block((-0.5, 0.5), (-0.5, 0.5), (0, 0.8))
    points = np.concatenate([FLOOR, crate.points()])
    vertices, sources = fused(points, EYES, 0.04, 0.7, 0.3)
    assert np.percentile(np.linalg.norm(vertices - points[sources], axis=1), 99) < 0.06
    gaps, from_crate = cKDTree(vertices).query(FLOOR)[0], np.abs(FLOOR[:, :2]).max(1)
    assert (gaps[from_crate > 0.6] < 0.04).mean() > 0.95
    assert (gaps[from_crate < 0.25] > 0.05).all()
    assert np.median(np.abs(vertices[sources < len(FLOOR), 2])) < 0.002


def test_simplifying_spares_the_edges():
    corner = np.concatenate([FLOOR, rectangle((2, 2), (-2, 2), (0, 2))]).astype(np.float32)
    vertices, sources = simplified(corner, 0.04, np.random.default_rng(2))
    assert np.abs(vertices - corner[sources]).max() <= 0.04
    on_floor = vertices[vertices[:, 2] < 0.03, 0]
    assert (on_floor > 1.95).sum() > 2 * (np.abs(on_floor) < 0.5).sum() / 20


@pytest.mark.parametrize("seed", range(3))
def test_decorating_adds_things_where_they_belong(seed):
    rng = np.random.default_rng(seed)
    top = rectangle((-0.8, 0.8), (-0.5, 0.5), (0.75, 0.75)).astype(np.float32)
    room = cluttered(Room("room", ("floor", "table"), {0: FLOOR, 1: top}, is_drawn=True), Workshop(), {}, 40, rng)
    feet = np.array([enclosing(room.parts[row]) for row in room.parts if row > 1])
    assert len(feet) > 5
    assert (np.minimum(np.abs(feet[:, 2]), np.abs(feet[:, 2] - 0.75)) < 0.1).all()
    assert "pillow" not in room.labels

    changed = reshaped(room, 1, rng)
    assert changed.parts[0] is FLOOR
    assert np.median([iou(enclosing(changed.parts[row + 2]), box) for row, box in enumerate(feet)]) > 0.7

    closed = roofed(room, Workshop(), rng)
    assert closed.parts[closed.labels.index("ceiling")][:, 2].min() >= 2.3


@pytest.mark.parametrize("side", [-1, 1])
def test_things_hang_on_the_inner_side_of_a_wall(side):
    wall = rectangle((-2, 2), (2 * side, 2 * side), (0, 2.5)).astype(np.float32)
    bare = Room("room", ("ceiling", "wall"), {0: FLOOR + np.float32([0, 0, 2.5]), 1: wall}, is_drawn=True)
    room = cluttered(bare, Workshop(), {}, 120, np.random.default_rng(0))
    hung = np.array([enclosing(room.parts[row]) for row in room.parts if row > 1])
    assert len(hung) > 2
    assert np.allclose(np.abs(hung[:, [1, 4]]).max(1), 2, atol=1e-3)
    assert (np.triu(iou(hung[:, None], hung), 1) < 0.1).all()


def test_paint_shows_a_flat_thing_on_average_but_never_gives_it_away():
    records = [{"label": "floor", "center": [0, 0, 0], "size": [4, 4, 0.1], "rgb": [150, 150, 150]}]
    red = [{"label": "rug", "center": [0, 0, 0], "size": [1, 1, 0.1], "rgb": [160, 40, 40]}]
    painter = Painter({"room": table_from_records(records, "room"), "other": table_from_records(red, "other")})
    redness, spreads = [], []
    for rng in map(np.random.default_rng, range(20)):
        room = with_flat_things(Room("room", ("floor",), {0: FLOOR}), rng)
        assert sum(map(len, room.parts.values())) == len(FLOOR)
        if room.labels[-1] == "rug":
            cloud = retaken(room, rng)
            colors = painter.paint(cloud, rng).astype(float)
            redness.append([(colors[cloud.rows == row] @ [1, -1, 0]).mean() for row in (0, 1)])
            spreads.append(colors[cloud.rows == 0].std(0).mean())
    assert np.median(np.diff(redness)) > 50
    assert np.median(spreads) > 10


@pytest.mark.parametrize(
    ("solid", "area"),
    [
        (solids.block((-0.5, 0.5), (-0.3, 0.3), (-0.2, 0.2), 0, (-0.2, 0.2)), 2.48),
        (solids.lathe([(0, -0.2), (0.4, -0.2), (0, 0.1)]), np.pi * 0.4 * (0.4 + 0.5)),
    ],
)
def test_solids_are_evenly_covered_and_face_outwards(solid, area):
    points, normals = solid
    assert len(points) * solids.POINT_AREA == pytest.approx(area, rel=0.02)
    assert np.percentile(cKDTree(points).query(points, 2)[0][:, 1], [10, 90]) == pytest.approx(0.02, rel=0.5)
    assert ((points * normals).sum(1) > 0).all()
