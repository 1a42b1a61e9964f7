"""Find the room frame of a cloud."""

import numpy as np

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.room_frame import RoomFrame


def find_room_frame(
    points: Points,
    *,
    up: str | None = None,
    unit: str | None = None,
    usual_up: str | None = None,
    usual_unit: str | None = None,
) -> RoomFrame:
    """`up` and `unit` are the user's word; `usual_up` and `usual_unit` are the format's convention."""
    matrix = np.eye(4)
    matrix[:3, 3] = -np.r_[points[:, :2].mean(0), points[:, 2].min()]
    return RoomFrame(matrix)
