"""A table of objects as the scene network's input: each object's place in the room, and each pair's geometry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Bounds, bounds_from, centers, enclosing, iou, sizes
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.models.localiser.text import Lexicon
from cross3dvg.objects.names import LIKELY_LABELS, SPEAKER, class_chances, label_chances
from cross3dvg.objects.tables import STRUCTURE, ObjectTable

SPEAKER_SIZE = np.array([0.4, 0.4, 0.4])
CONFIDENT = 0.3
THINNEST = 0.02

Plane = Float[np.ndarray, "objects objects"]


@dataclass(frozen=True, eq=False)
class Layout:
    """Speakers follow the table's rows as further objects, which only a sentence's own anchors can see."""

    labels: list[str]
    inputs: dict[str, np.ndarray]
    """By the names of `SceneNetwork.forward`'s arguments."""
    overlaps: Plane


@dataclass(frozen=True, eq=False)
class _Boxes:
    """Relative to the middle of the floor."""

    bounds: Bounds
    half_room: Float[np.ndarray, "2"]
    colors: Float[np.ndarray, "objects 3"]
    """From -0.5 to 0.5, and 0 where unknown."""


def lay_out(table: ObjectTable, classes: Sequence[str], lexicon: Lexicon, speakers: Sequence[Viewpoint] = ()) -> Layout:
    labels, chances = label_chances(table, classes)
    count, extra = len(table), len(speakers)
    labels, chances = [*labels, SPEAKER], np.pad(chances, ((0, extra), (0, 1)))
    chances[count:, -1] = 1
    origin, half_room = _room(table)
    positions = np.array([speaker.position for speaker in speakers]).reshape(-1, 3)
    bounds = np.vstack([table.bounds, bounds_from(positions, SPEAKER_SIZE)]) - np.tile(origin, 2)
    bounds = bounds_from(centers(bounds), np.maximum(sizes(bounds), THINNEST)).clip(-100, 100).astype(np.float32)
    colors = np.pad(table.colors / 255 - 0.5, ((0, extra), (0, 0)), constant_values=np.nan).astype(np.float32)
    boxes = _Boxes(bounds, half_room, np.nan_to_num(colors))
    label_vectors = lexicon.vectors(labels)
    meanings = chances @ label_vectors
    scores = np.pad(table.scores, (0, extra)).astype(np.float32)
    overlaps = iou(bounds[:, None], bounds)
    geometry = _pair_geometry(boxes, overlaps, meanings @ meanings.T)
    namesakes = (chances @ chances.T) * scores * (overlaps < 0.3)
    flags = [np.isfinite(colors[:, 0]), np.full(len(scores), LIKELY_LABELS in table.features), scores == 1]
    gazes = np.zeros((count + extra, 2), np.float32)
    for row, speaker in enumerate(speakers, count):
        gazes[row] = _unit(
            -centers(bounds[row])[:2] if speaker.direction is None else np.array(speaker.direction[:2]), 1e-9
        )
    belief = [np.log(scores + 0.01) / 2 + 1, scores, np.log(1.001 - scores) / 3, chances.max(1), *flags]
    inputs = {
        "label_vectors": label_vectors,
        "chances": chances,
        "class_chances": class_chances(labels, chances, classes),
        "shapes": _shape_features(boxes),
        "beliefs": np.column_stack([*belief, *_ranks(boxes, namesakes, geometry)]).astype(np.float32),
        "log_scores": np.log(scores + np.float32(1e-9)),
        "geometry": np.stack(geometry, dtype=np.float32).transpose(1, 2, 0).copy(),
        "gazes": gazes,
        **_directions(boxes),
    }
    return Layout(labels, inputs, overlaps)


def _room(table: ObjectTable) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "2"]]:
    """The middle of the floor and half the room's size, from the confident objects."""
    sure = table.scores >= CONFIDENT * table.scores.max()
    extent = enclosing(table.bounds[sure].reshape(-1, 3))
    floors = table.bounds[sure & np.array([label.lower() == STRUCTURE[1] for label in table.labels])]
    floor = centers(floors)[sizes(floors)[:, :2].prod(1).argmax(), 2] if len(floors) else extent[2]
    return np.append(centers(extent)[:2], floor), (sizes(extent)[:2] / 2 + 0.1).astype(np.float32)


def _unit(vectors: np.ndarray, softness: float = 0.05) -> np.ndarray:
    return vectors / np.sqrt((vectors**2).sum(-1, keepdims=True) + softness**2)


def _shape_features(boxes: _Boxes) -> Float[np.ndarray, "objects 29"]:
    """None of these changes when the room is turned by a quarter."""
    size, middle, heights = sizes(boxes.bounds), centers(boxes.bounds), boxes.bounds[:, [2, 5]]
    footprint = np.sort(size[:, :2], 1)
    to_sides = np.sort(np.maximum(boxes.half_room - np.abs(middle[:, :2]) - size[:, :2] / 2, 0), 1)
    red, green, blue = boxes.colors.T
    columns = [
        np.log(np.column_stack([footprint, size[:, 2]]) + 0.02) + 0.7,
        np.minimum(np.column_stack([footprint, size[:, 2]]), 3) - 0.7,
        np.clip(heights, -1, 3.5) - 0.8,
        np.sin(heights * 5),
        np.cos(heights * 5),
        np.tanh(heights * 5),
        np.log(size.prod(1)) / 3 + 0.7,
        np.exp(-3 * to_sides),
        np.minimum(np.linalg.norm(middle[:, :2], axis=1), 8) / 2 - 1,
        np.sort(np.minimum(np.abs(middle[:, :2]) / boxes.half_room, 1.5), 1) * 2 - 1,
        np.broadcast_to(np.log(np.sort(boxes.half_room)) - 0.7, (len(size), 2)),
        boxes.colors * 4,
        *(np.tanh(8 * difference) * 2 for difference in (red - blue, red - green, green - blue)),
        np.ptp(boxes.colors, axis=1) * 8,
    ]
    return np.column_stack(columns).astype(np.float32)


def _ranks(boxes: _Boxes, namesakes: Plane, geometry: list[Plane]) -> list[np.ndarray]:
    """How many namesakes an object has, and from -1 to 1 how it compares with them."""
    size = np.log(sizes(boxes.bounds))
    measures = (size.sum(1) / 2, size[:, :2].max(1), size[:, 2], boxes.bounds[:, 5], 3 * boxes.colors.mean(1))
    comparisons = [*(np.tanh(6 * (measure[:, None] - measure)) for measure in measures), *geometry[:2]]
    count = namesakes.sum(1)
    return [np.log1p(count), *((namesakes * plane).sum(1) / (count + 0.3) for plane in comparisons)]


def _pair_geometry(boxes: _Boxes, overlaps: Plane, likeness: Plane) -> list[Plane]:
    """Where the row's object lies as seen from the column's. Left and right are as seen from the room's middle."""
    low, high = boxes.bounds.T[:3], boxes.bounds.T[3:]
    middle, size = (low + high) / 2, high - low
    x, y, z = middle[:, :, None] - middle[:, None]
    reach = np.minimum(high[:, :, None], high[:, None]) - np.maximum(low[:, :, None], low[:, None])
    shared, apart = np.maximum(reach, 0), np.minimum(reach, 0) ** 2
    level_gap, gap = np.sqrt(apart[0] + apart[1]), np.sqrt(apart.sum(0))
    level_distance = np.sqrt(x * x + y * y + 1e-4)
    distance = np.sqrt(x * x + y * y + z * z + 1e-4)
    shared_area, area, volume = shared[0] * shared[1], size[0] * size[1], size.prod(0)
    to_pair = middle[:2, :, None] + middle[:2, None]
    to_pair /= np.sqrt((to_pair**2).sum(0) + 0.01)
    to_anchor = _unit(middle[:2].T).T
    to_its_wall = _unit((middle[:2].T / boxes.half_room) ** 5, 1e-4).T
    views = []
    for view_x, view_y in (to_pair, to_anchor, to_its_wall):
        rightwards, away = x * view_y - y * view_x, x * view_x + y * view_y
        views += [rightwards / level_distance, away / level_distance, np.tanh(rightwards), np.tanh(away)]
    above = np.tanh(4 * (low[2, :, None] - high[2]))
    return [
        *views,
        np.exp(-5 * gap),
        np.exp(-gap),
        np.exp(-5 * level_gap),
        np.log1p(distance) - 1,
        np.log1p(gap) - 0.7,
        np.tanh(z),
        z / distance,
        above,
        above.T,
        np.tanh(3 * (high[2, :, None] - high[2])),
        shared_area / area[:, None],
        shared_area / area,
        shared_area * shared[2] / volume[:, None],
        shared_area * shared[2] / volume,
        overlaps,
        likeness,
        np.tanh(np.log(volume[:, None] / volume) / 2),
        np.abs(np.abs(x) - np.abs(y)) / level_distance,
        to_anchor.T @ to_anchor,
        np.tanh(6 * (boxes.colors.mean(1)[:, None] - boxes.colors.mean(1))),
    ]


def _directions(boxes: _Boxes) -> dict[str, np.ndarray]:
    """Level vectors from which the network works out the way that each object faces."""
    middle, size = centers(boxes.bounds)[:, :2], sizes(boxes.bounds)[:, :2]
    nearest = np.clip(middle[:, None], boxes.bounds[:, :2], boxes.bounds[:, 3:5])
    outwards = [_unit(middle), _unit((middle / boxes.half_room) ** 5, 0.01)]
    return {
        "offsets": middle[:, None] - middle,
        "towards": _unit(nearest - middle[:, None]),
        "outwards": np.stack(outwards, 1),
        "thinness": np.tanh(2 * np.log(size[:, ::-1] / size)),
    }
