import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cross3dvg.geometry.boxes import Box, bounds_from, enclosing, iou
from cross3dvg.geometry.room_frame import RoomFrame

seeds = st.integers(0, 2**32 - 1)


def random_bounds(rng, count):
    return bounds_from(rng.uniform(-1, 1, (count, 3)), rng.uniform(0.1, 2, (count, 3)))


def test_overlap_of_known_boxes():
    unit = np.array([0.0, 0, 0, 1, 1, 1])
    others = np.array([[0.5, 0, 0, 1.5, 1, 1], [0, 0, 0, 1, 1, 0.25], [2, 2, 2, 3, 3, 3], [0, 0, 0, 0, 0, 0]])
    assert iou(unit, others) == pytest.approx([1 / 3, 0.25, 0, 0])


@given(seeds)
def test_overlap_is_symmetric_and_between_zero_and_one(seed):
    bounds = random_bounds(np.random.default_rng(seed), 12)
    overlaps = iou(bounds[:, None], bounds)
    assert np.allclose(overlaps, overlaps.T)
    assert np.allclose(overlaps.diagonal(), 1)
    assert ((overlaps >= 0) & (overlaps <= 1 + 1e-9)).all()


@given(seeds)
def test_a_box_returns_to_the_input_frame_and_back(seed):
    rng = np.random.default_rng(seed)
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.random(rng=rng).as_matrix() * rng.choice([1, 0.01, 0.3048])
    matrix[:3, 3] = rng.uniform(-1e5, 1e5, 3)
    room, bounds = RoomFrame(matrix), random_bounds(rng, 1)[0]
    assert np.allclose(room.to_room(room.box_to_input(bounds).corners), Box.from_bounds(bounds).corners, atol=1e-6)
    assert np.allclose(enclosing(Box.from_bounds(bounds).corners), bounds)
