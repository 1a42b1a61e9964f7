"""A generated room, so that the model can be tried without a file."""

from cross3dvg.synthetic.demo_room.room import DEMO_SENTENCES, demo_objects, demo_room

__all__ = ["DEMO_SENTENCES", "demo_objects", "demo_room"]
