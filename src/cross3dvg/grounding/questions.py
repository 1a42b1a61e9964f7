"""Checks on what a user asks."""

from collections.abc import Sequence

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.objects.records import parse_position

MAX_SENTENCE_CHARACTERS = 2000


def check_question(texts: Sequence[str], top: int) -> None:
    if isinstance(texts, str) or not len(texts):
        raise InputError("give a list of one or more sentences")
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}")
    for text in texts:
        check_sentence(text)


def check_sentence(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"a sentence must be text, not {type(text).__name__}")
    if len(text) > MAX_SENTENCE_CHARACTERS:
        raise InputError(f"the sentence has {len(text):,} characters; the limit is {MAX_SENTENCE_CHARACTERS:,}")
    if not any(character.isalnum() for character in text):
        raise InputError('the sentence is empty: describe an object, such as "the chair by the window"')


def in_room_frame(viewpoint: Viewpoint, room: RoomFrame) -> Viewpoint:
    position = room.to_room(_vector(viewpoint.position, "position")[None])[0]
    if viewpoint.direction is None:
        return Viewpoint(position.tolist())
    direction = room.rotation @ _vector(viewpoint.direction, "direction")
    level_length = np.hypot(*direction[:2])
    if level_length <= 1e-6 * abs(direction[2]):
        raise InputError("the viewpoint's direction is zero or vertical, so it has no left or right")
    return Viewpoint(position.tolist(), (direction / level_length).tolist())


def _vector(values: Sequence[float], name: str) -> np.ndarray:
    try:
        return parse_position(np.ravel(values), name)
    except ValueError as error:
        raise InputError(f"the viewpoint's {name} must be three finite numbers, not {values!r}") from error
