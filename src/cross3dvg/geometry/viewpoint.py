"""A place in a room, and a direction to look in."""

from collections.abc import Sequence
from dataclasses import dataclass

from cross3dvg.errors import InputError


@dataclass(frozen=True)
class Viewpoint:
    """Where the speaker is, for "nearest to me", and the way they face, for "on my left"."""

    position: Sequence[float]
    direction: Sequence[float] | None = None
    """Towards the middle of the room when not given."""

    @classmethod
    def if_given(cls, position: Sequence[float] | None, direction: Sequence[float] | None) -> "Viewpoint | None":
        if position is None and direction is not None:
            raise InputError("a speaker who faces some way needs a position too")
        return None if position is None else cls(position, direction)
