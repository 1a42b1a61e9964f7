"""Up axes and units as users and file formats name them."""

import math
import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from cross3dvg.errors import InputError
from cross3dvg.geometry.room_frame import RoomFrame

Direction = Float[np.ndarray, "3"]
Rotation = Float[np.ndarray, "3 3"]
"""Its rows are the new frame's axes, so the third is up."""
Up = str | Sequence[float] | np.ndarray
"""An axis such as "z" or "-y", or a vector that points at the ceiling: gravity with its sign changed."""

AXIS_TURNS: dict[str, Rotation] = {
    "+z": np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 1]]),
    "-z": np.array([[1.0, 0, 0], [0, -1, 0], [0, 0, -1]]),
    "+y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "-y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "+x": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "-x": np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
}
"""For each input axis, the exact turn that makes it up."""

METRES_IN = {"metres": 1.0, "centimetres": 0.01, "millimetres": 0.001, "feet": 0.3048, "inches": 0.0254}
SPELLINGS = {
    "metres": ("m", "metre", "meter", "meters"),
    "centimetres": ("cm", "centimetre", "centimeter", "centimeters"),
    "millimetres": ("mm", "millimetre", "millimeter", "millimeters"),
    "feet": ("ft", "foot"),
    "inches": ("in", "inch"),
}


def parse_up(up: Up) -> Direction:
    """The unit vector for "z", "+Y", "-x" or "y-", or for three numbers, which may be text: "0, 0.2, 9.8"."""
    if (name := axis_name(up)) is not None:
        return AXIS_TURNS[name][2]
    try:
        numbers = re.split(r"[\s,;]+", up.strip("[]() ")) if isinstance(up, str) else up
        vector = np.asarray_chkfinite(numbers, dtype=float).reshape(3)
    except (TypeError, ValueError):
        vector = np.zeros(3)
    if not vector.any():
        raise InputError(f"up must be x, y or z, with or without a sign, or a vector that points up, not {up!r}")
    vector = vector / np.abs(vector).max()
    return vector / np.linalg.norm(vector)


def axis_name(up: Up) -> str | None:
    """The key of `AXIS_TURNS`, where `up` names an axis."""
    word = up.strip().lower() if isinstance(up, str) else ""
    return next((name for name in (word, f"+{word}", word[::-1]) if name in AXIS_TURNS), None)


def parse_unit(unit: str | float) -> float:
    """Metres in one unit, from its name or from that number."""
    word = str(unit).strip().lower()
    for name, spellings in SPELLINGS.items():
        if word == name or word in spellings:
            return METRES_IN[name]
    try:
        metres = float(word.replace(",", "."))
    except ValueError:
        metres = math.nan
    if not 1e-12 <= metres <= 1e12:
        raise InputError(f"unit must be m, cm, mm, ft, in, or the number of metres in one unit, not {unit!r}")
    return metres


def unit_name(metres: float) -> str:
    return next((name for name, size in METRES_IN.items() if size == metres), f"units of {metres:.3g} m")


def nearest_axis(direction: Direction) -> str:
    return max(AXIS_TURNS, key=lambda name: float(AXIS_TURNS[name][2] @ direction))


def shortest_turn(up: Direction) -> Rotation:
    """The exact turn of the nearest input axis, followed by the least tilt that makes `up` vertical."""
    turn = AXIS_TURNS[nearest_axis(up)]
    x, y, z = turn @ up
    cross = np.array([[0, 0, -x], [0, 0, -y], [x, y, 0]])
    return (np.eye(3) + cross + cross @ cross / (1 + z)) @ turn


def stated_frame(up: Up | None = None, unit: str | float | None = None) -> RoomFrame:
    """An exact turn and scale, with nothing estimated. What is not stated is +z and metres."""
    turn = shortest_turn(parse_up("+z" if up is None else up))
    return RoomFrame.from_parts(turn, 1.0 if unit is None else parse_unit(unit))
