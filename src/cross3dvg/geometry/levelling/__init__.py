"""Find a cloud's room frame from its geometry: up, tilt, floor, wall direction and unit."""

from cross3dvg.geometry.conventions import stated_frame
from cross3dvg.geometry.levelling.finding import find_room_frame, floor_height

__all__ = ["find_room_frame", "floor_height", "stated_frame"]
