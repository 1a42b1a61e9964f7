"""Walls that a reconstruction holds several times."""

import numpy as np

from cross3dvg.geometry.layers import with_single_walls
from cross3dvg.synthetic.demo_room import demo_room


def test_layered_walls_become_one_and_nothing_else_moves():
    room = demo_room().points[::2]
    assert with_single_walls(room) is room

    x, y, z = np.abs(room.T)
    wall = room[(np.abs(x - 3) < 0.01) & (y < 2.2) & (z > 0.1)]
    points = np.vstack([room, *(wall + np.array([shift, 0, 0]) for shift in (-0.05, 0.05))])
    single = with_single_walls(points)
    assert np.mean(np.abs(np.abs(single[len(room) :, 0]) - 3) < 0.015) > 0.85
    is_inside = np.abs(points[:, 0]) < 2.8
    np.testing.assert_array_equal(single[is_inside], points[is_inside])
