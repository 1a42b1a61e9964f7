import numpy as np
import pytest

from cross3dvg.geometry.boxes import turn_about_z
from cross3dvg.synthetic.demo_room import demo_room

Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


@pytest.fixture(scope="session")
def to_input():
    """From the demo room to an awkward input: turned, with y up, in centimetres."""
    return 100 * Y_UP @ turn_about_z(0.5)


@pytest.fixture(scope="session")
def cloud(to_input):
    """The demo room in that input, with some rows that are not points."""
    room = demo_room()
    cloud = np.column_stack([room.points @ to_input.T, room.colors])[::2]
    cloud[::1000, :3] = np.nan
    return cloud


@pytest.fixture(scope="session")
def flat(grounder, cloud):
    return grounder.index(cloud)
