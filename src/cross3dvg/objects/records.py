"""One object as users write it, in an objects JSON or in a correction. Faults are `ValueError`s."""

import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from cross3dvg.geometry.boxes import Box, enclosing

MAX_LABEL_CHARACTERS = 200
MAX_COORDINATE = 1e12
"""Survey coordinates in millimetres stay below it; some programs write the largest float for "no reading"."""
ROTATION_SLACK = 0.02
"""Enough for a matrix that was printed to two decimals."""

ObjectId = int | str


class Record(NamedTuple):
    id: ObjectId
    label: str
    box: Box
    is_turned: bool
    """Whether the record gives a rotation."""
    score: float
    color: list[float]
    label_probabilities: dict[str, float] | None


def parse_record(record: Any, position: int) -> Record:
    if not isinstance(record, dict):
        raise ValueError("expected a JSON object")
    fields = _fields(record)
    identifier, label = parse_id(fields.get("id", position)), parse_label(fields.get("label"))
    placed = fields | _fields(fields["box"]) if isinstance(fields.get("box"), dict) else fields
    color = parse_numbers(fields["rgb"], "rgb", 3, 0, 255) if "rgb" in fields else [math.nan] * 3
    (score,) = parse_numbers([fields.get("score", 1)], "score", 1, 0, 1)
    probabilities = _probabilities(fields["label_probabilities"], label) if "label_probabilities" in fields else None
    return Record(identifier, label, parse_box(placed), "rotation" in placed, score, color, probabilities)


def parse_box(fields: dict[str, Any]) -> Box:
    corners = fields.get("corners")
    if isinstance(corners, list) and corners and "rotation" not in fields:
        return Box.from_bounds(enclosing(np.array([parse_position(corner, "corners") for corner in corners])))
    center = parse_position(fields.get("center", fields.get("centre")), "center")
    size = np.array(parse_numbers(fields.get("size"), "size", 3, 0))
    return Box(center, size, _rotation(fields["rotation"])) if "rotation" in fields else Box(center, size)


def parse_id(identifier: Any) -> ObjectId:
    if isinstance(identifier, Integral) or (isinstance(identifier, float) and identifier.is_integer()):
        return int(identifier)
    if not isinstance(identifier, str):
        raise ValueError('"id" must be a whole number or text')
    return identifier


def parse_label(label: Any) -> str:
    if not isinstance(label, str) or not 0 < len(label.strip()) <= MAX_LABEL_CHARACTERS:
        raise ValueError(f'"label" must be text of 1 to {MAX_LABEL_CHARACTERS} characters')
    return label.strip()


def parse_position(values: Any, name: str) -> np.ndarray:
    return np.array(parse_numbers(values, name, 3))


def parse_numbers(
    values: Any, name: str, count: int, low: float = -MAX_COORDINATE, high: float = MAX_COORDINATE
) -> list[float]:
    try:
        numbers = [float(value) for value in values] if isinstance(values, list | tuple | np.ndarray) else []
    except (TypeError, ValueError, OverflowError):
        numbers = []
    if len(numbers) != count or not all(low <= number <= high for number in numbers):
        wanted = f"a list of {count} numbers" if count > 1 else "a number"
        raise ValueError(f'"{name}" must be {wanted} from {low:g} to {high:g}, not {str(values)[:60]}')
    return numbers


def _fields(record: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in record.items() if value is not None}


def _rotation(values: Any) -> np.ndarray:
    """An angle or a quaternion is refused, since its unit or order would be a guess."""
    try:
        matrix = np.array(values, dtype=float).reshape(3, 3)
    except (TypeError, ValueError, OverflowError):
        matrix = np.zeros((3, 3))
    if not np.abs(matrix).max() < 2 or np.abs(matrix.T @ matrix - np.eye(3)).max() > ROTATION_SLACK:
        raise ValueError(f'"rotation" must be a 3×3 matrix whose columns are the box\'s axes, not {str(values)[:60]}')
    return matrix


def _probabilities(given: Any, label: str) -> dict[str, float]:
    if not isinstance(given, dict):
        raise ValueError('"label_probabilities" must map labels to numbers')
    numbers = parse_numbers(list(given.values()), "label_probabilities", len(given), 0, 1.001)
    probabilities = dict(zip(map(parse_label, given), numbers, strict=True))
    # A listing puts the object's label first. Where it is not, the user has changed the label since.
    return probabilities if next(iter(probabilities), None) == label and any(numbers) else {label: 1.0}
