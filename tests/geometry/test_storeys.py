"""Finding the floors of generated buildings."""

import numpy as np
import pytest

from cross3dvg.geometry.conventions import AXIS_TURNS
from cross3dvg.geometry.levelling import find_room_frame
from cross3dvg.synthetic.buildings import level_sheet, roofed, stacked, staircase
from cross3dvg.synthetic.demo_room import demo_room


@pytest.fixture(scope="module")
def room():
    return np.random.default_rng(0).choice(demo_room().points, 30_000, replace=False)


def closed(room, rng):
    return np.vstack([room, level_sheet(room, rng, 2.5)])


def stairs_through(room, rng):
    house = stacked([closed(room, rng)] * 2)[0]
    x, y, z = house.T
    is_well = (np.abs(x - 0.8) < 2) & (y < -1.3) & (z > 0.05) & (z < 4)
    return np.vstack([house[~is_well], staircase((-1.2, -2.35), 2.8, rng)])


def beside(room, rise, bays=1):
    return room + np.array([6.1 * bays, 0, rise])


BUILDINGS = {
    "one room with a ceiling": (closed, [0]),
    "a stack of two": (lambda room, rng: stacked([closed(room, rng)] * 2)[0], [0, 2.8]),
    "a stack of four under a roof": (lambda room, rng: roofed(stacked([room] * 4, 0.5)[0], rng, 35), [0, 3, 6, 9]),
    "a thick slab": (lambda room, rng: stacked([closed(room, rng)] * 2, 0.8)[0], [0, 3.3]),
    "stairs through the slab": (stairs_through, [0, 2.8]),
    "no floor scanned upstairs": (lambda room, rng: stacked([room, room[room[:, 2] > 0.02]])[0], [0, 2.8]),
    "a small cellar": (lambda room, rng: stacked([room[room[:, 0] > 0.5], room])[0], [0, 2.8]),
    "a raised wing": (lambda room, rng: np.vstack([room, beside(room, 0.6)]), [0, 0.6]),
    "a sunken wing": (lambda room, rng: np.vstack([room, beside(room, 0, 2), beside(room, -0.35)]), [0, 0.35]),
    "half levels": (lambda room, rng: np.vstack([stacked([room] * 2)[0], beside(room, 1.4)]), [0, 1.4, 2.8]),
    "only stairs": (lambda room, rng: np.vstack([room, staircase((-1.2, -2.35), 2.8, rng)]), [0]),
    "a wide table": (lambda room, rng: np.vstack([room, level_sheet(room * 0.5, rng, 0.75)]), [0]),
    "a high room": (lambda room, rng: np.vstack([room, level_sheet(room, rng, 4.5)]), [0]),
}


@pytest.mark.parametrize("name", BUILDINGS)
def test_floors_are_found_in_any_unit(room, name):
    build, levels = BUILDINGS[name]
    frame = find_room_frame(build(room, np.random.default_rng(0)) @ AXIS_TURNS["+y"] * 100, usual_up="+y")
    assert frame.scale == pytest.approx(0.01)
    np.testing.assert_allclose(frame.rotation[2], [0, 1, 0], atol=0.01)
    np.testing.assert_allclose(frame.floors.levels, levels, atol=0.06)
    assert ("with floors at" in " ".join(frame.notes)) == (len(levels) > 1)


def test_each_point_belongs_to_the_floor_of_its_own_room(room):
    house = np.vstack([room, room + np.array([0, 0, 2.8]), beside(room, 1.4)])
    frame = find_room_frame(house)
    assert np.mean(frame.floors.levels_under(frame.to_room(house)) == np.repeat([0, 2, 1], len(room))) > 0.9
    assert frame.floors.heights == pytest.approx((0, 2.8), abs=0.05)
