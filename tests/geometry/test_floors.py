"""Which floor and storey a thing is in."""

import numpy as np

from cross3dvg.geometry.floors import Floors

HALF_LEVELS = Floors(np.array([[0, 0, 4, 4, 0], [4, 0, 8, 4, 1.4], [0, 0, 4, 4, 2.8], [4, 0, 8, 4, 4.2]]))


def test_by_default_everything_is_on_one_floor():
    bounds = np.array([[0, 0, -5, 1, 1, -4], [9, 9, 30, 10, 10, 31.0]])
    assert Floors().heights == (0,)
    assert Floors().storeys(bounds).tolist() == [0, 0]
    assert Floors().heights_under(bounds[0]) == 0


def test_split_levels_share_a_storey_and_keep_their_own_space():
    points = np.array([[2, 2, 1.6], [6, 2, 1.6], [6, 2, 3.5], [2, 2, 2.5], [2, 2, 2.75], [6, 2, 9], [2, 2, -3]])
    bounds = np.hstack([points - 0.1, points + 0.1])
    assert HALF_LEVELS.heights == (0, 2.8)
    assert HALF_LEVELS.heights_under(bounds).tolist() == [0, 1.4, 1.4, 0, 2.8, 4.2, 0]
    assert HALF_LEVELS.storeys(bounds).tolist() == [0, 0, 0, 0, 1, 1, 0]
    assert HALF_LEVELS.storeys_of_points(points).tolist() == [0, 0, 0, 0, 1, 1, 0]
    assert HALF_LEVELS.storeys(bounds[4]) == 1
