"""Features that tell namesakes apart: places in a row, along a wall and around a table."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import centers, sizes
from cross3dvg.models.localiser.geometry import Plane, RoomBoxes, unit

ROW_WIDTH = 0.35
"""Metres that an object may stand out of line and still be in a row."""
CLEARLY_NEARER = 0.2
"""Metres."""


def arrangement_features(boxes: RoomBoxes, namesakes: Plane) -> Float[np.ndarray, "objects features"]:
    """Each object's place along its wall and along the room, and how many namesakes stand on each side of it."""
    middle, size = centers(boxes.bounds), sizes(boxes.bounds)
    place = np.clip(middle[:, :2] / boxes.half_room, -1.5, 1.5)
    x, y, z = middle.T[:, None] - middle.T[:, :, None]
    long_axis = _long_axis(boxes.half_room)
    columns = [np.abs(place) @ long_axis, np.abs(place) @ long_axis[::-1]]
    is_level = np.exp(-((z / ROW_WIDTH) ** 2))
    # Someone faces the object's wall, or looks down the length of the room at it.
    for view_x, view_y in (boxes.to_nearest_wall(1e-3).T, unit(place * long_axis**2, 0.05).T):
        columns.append(2 * (place[:, 0] * view_y - place[:, 1] * view_x))
        columns.append(np.tanh(np.log(size[:, 0] / size[:, 1])) * (view_y**2 - view_x**2))
        right, away = x * view_y[:, None] - y * view_x[:, None], x * view_x[:, None] + y * view_y[:, None]
        for along, across in ((right, away), (away, right)):
            in_row = namesakes * is_level * np.exp(-((across / ROW_WIDTH) ** 2))
            further = np.clip(along / ROW_WIDTH, -1, 1)
            for side in (np.maximum(further, 0), np.maximum(-further, 0)):
                count = (in_row * side).sum(1)
                columns += [np.tanh(2 * count), np.log1p(count), np.log1p((namesakes * side).sum(1)) / 2]
    distance = np.sqrt(x * x + y * y + z * z)
    columns += [np.log1p((namesakes * np.exp(-((distance / reach) ** 2))).sum(1)) for reach in (0.7, 1.5)]
    stacked = namesakes * np.exp(-(x * x + y * y) / ROW_WIDTH)
    columns += [np.tanh(2 * (stacked * np.clip(side * z / ROW_WIDTH, 0, 1)).sum(1)) for side in (1, -1)]
    count = namesakes.sum(1, keepdims=True)
    odd_color = (count * boxes.colors - namesakes @ boxes.colors) / (count + 0.3)
    columns += [np.tanh(15 * (odd_color - np.roll(odd_color, 1, 1))), np.tanh(8 * odd_color.mean(1))]
    return np.column_stack(columns).astype(np.float32)


def placing_planes(boxes: RoomBoxes, namesakes: Plane) -> list[Plane]:
    """Where around its anchor an object stands, and whether it is the nearest or farthest of its kind."""
    middle, size = centers(boxes.bounds), sizes(boxes.bounds)
    x, y, z = middle.T[:, :, None] - middle.T[:, None]
    # In the anchor's half sizes, so that its sides are at 1.
    u, v = x / (size[:, 0] / 2 + 0.15), y / (size[:, 1] / 2 + 0.15)
    long_x, long_y = _long_axis(size[:, :2]).T
    along, across = np.abs(u) * long_x + np.abs(v) * long_y, np.abs(u) * long_y + np.abs(v) * long_x
    squares = u * u + v * v + 0.1
    distance = np.sqrt(x * x + y * y + z * z)
    nearest, farthest = (_lead(sign * distance / CLEARLY_NEARER, namesakes) for sign in (-1, 1))
    log_size = np.log(np.column_stack([np.sort(size[:, :2], 1), size[:, 2]]) + 0.1)
    return [
        np.tanh(along),
        np.tanh(across),
        np.tanh(2 * (along - across)),
        np.exp(-4 * along**2),
        np.exp(-4 * across**2),
        # Towards the left or right end of the side that it stands at; then the same, of the anchor's long side.
        4 * u * v * (u * u - v * v) / squares**2,
        2 * u * v * (long_x - long_y) / squares,
        np.exp(-((np.minimum(np.abs(x), np.abs(y)) / ROW_WIDTH) ** 2)),
        np.broadcast_to(long_x - long_y, x.shape) * (long_x - long_y)[:, None],
        nearest,
        nearest.T,
        farthest,
        np.exp(-3 * _differences(log_size)),
        np.exp(-8 * _differences(boxes.colors)),
    ]


def _long_axis(size: np.ndarray) -> np.ndarray:
    """Weights for x and y that sum to 1. A square has a half of each, so nothing jumps as its sides wobble."""
    return 0.5 + 0.5 * np.tanh(4 * np.log(size / size[..., ::-1]))


def _lead(merits: Plane, namesakes: Plane) -> Plane:
    """From -1 to 1, how far each row's merit exceeds that of its best namesake, for each anchor."""
    odds = np.exp(np.clip(merits, -60, 60).astype(float))
    np.fill_diagonal(odds, 0)
    rivals = np.where(namesakes > 0.05, namesakes, 0) @ odds
    return np.tanh(np.log((odds + 1e-30) / (odds / 50 + rivals + 1e-30)) / 3)


def _differences(values: Float[np.ndarray, "objects 3"]) -> Plane:
    return sum(np.abs(column[:, None] - column) for column in values.T)  # type: ignore[return-value]
