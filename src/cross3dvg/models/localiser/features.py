"""A table of objects as the scene network's input: each object's place in the room, and each pair's geometry.

No feature changes when the room is turned by a quarter. Trained runs read these inputs by name, so an input keeps
its columns for good, and new features go into new inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import bounds_from, centers, enclosing, iou, sizes
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.models.localiser.arrangement import arrangement_features, placing_planes
from cross3dvg.models.localiser.geometry import Plane, RoomBoxes, pair_planes, unit
from cross3dvg.models.localiser.text import WIDTH, Lexicon
from cross3dvg.objects.names import SPEAKER, class_probabilities, label_probabilities
from cross3dvg.objects.tables import LIKELY_LABELS, STRUCTURE, ObjectTable

SPEAKER_SIZE = np.array([0.4, 0.4, 0.4])
CONFIDENT = 0.3
SAME_OBJECT_IOU = 0.3
THINNEST, FARTHEST = 0.02, 100
"""Metres. Sizes and distances are held between these, so that every finite table gives finite features."""
FARTHEST_SPEAKER = 15


@dataclass(frozen=True, eq=False)
class SceneInputs:
    """Speakers follow the table's rows as further objects, which only a sentence's own anchors can see."""

    labels: list[str]
    arrays: dict[str, np.ndarray]
    """By the names of `SceneNetwork.forward`'s arguments."""
    planes: dict[str, Plane]
    """The columns of the input "geometry", by name."""


def scene_inputs(
    table: ObjectTable, classes: Sequence[str], lexicon: Lexicon, speakers: Sequence[Viewpoint] = ()
) -> SceneInputs:
    labels, probabilities = label_probabilities(table, classes)
    count, extra = len(table), len(speakers)
    labels, probabilities = [*labels, SPEAKER], np.pad(probabilities, ((0, extra), (0, 1)))
    probabilities[count:, -1] = 1
    boxes = _room_boxes(table, speakers)
    label_vectors = lexicon.vectors(labels)
    meanings = probabilities @ label_vectors
    scores = np.pad(table.scores, (0, extra)).astype(np.float32)
    overlaps = iou(boxes.bounds[:, None], boxes.bounds)
    planes = pair_planes(boxes, overlaps, meanings @ meanings.T)
    namesakes = (probabilities @ probabilities.T) * scores * (overlaps < SAME_OBJECT_IOU)
    has_color = np.pad(np.isfinite(table.colors[:, 0]), (0, extra))
    flags = [has_color, np.full(len(scores), LIKELY_LABELS in table.features), scores == 1]
    belief = [np.log(scores + 0.01) / 2 + 1, scores, np.log(1.001 - scores) / 3, probabilities.max(1), *flags]
    gazes = np.zeros((count + extra, 2), np.float32)
    for row, speaker in enumerate(speakers, count):
        gaze = -centers(boxes.bounds[row])[:2] if speaker.direction is None else np.array(speaker.direction[:2])
        gazes[row] = unit(gaze / (np.abs(gaze).max() or 1), 1e-9)
    arrays = {
        "label_vectors": label_vectors,
        "probabilities": probabilities,
        "class_probabilities": class_probabilities(labels, probabilities, classes),
        "shapes": _shape_features(boxes),
        "beliefs": np.column_stack([*belief, *_ranks(boxes, namesakes, planes)]).astype(np.float32),
        "arrangement": arrangement_features(boxes, namesakes),
        "log_scores": np.log(scores + np.float32(1e-9)),
        "geometry": _stacked(list(planes.values())),
        "placing": _stacked(placing_planes(boxes, namesakes)),
        "gazes": gazes,
        **_directions(boxes),
    }
    return SceneInputs(labels, arrays, planes)


@cache
def sample_inputs() -> SceneInputs:
    """The inputs for a table of one box. The networks take their widths, and the names of columns, from these."""
    table = ObjectTable((0,), (SPEAKER,), np.array([[0.0, 0, 0, 1, 1, 1]]), np.ones(1), np.zeros((1, 3)))
    return scene_inputs(table, (), Lexicon([SPEAKER], np.ones((1, WIDTH), np.int8), np.zeros(WIDTH)))


def _stacked(planes: list[Plane]) -> Float[np.ndarray, "objects objects planes"]:
    return np.stack(planes, dtype=np.float32).transpose(1, 2, 0).copy()


def _room_boxes(table: ObjectTable, speakers: Sequence[Viewpoint]) -> RoomBoxes:
    origin, half_room = _room(table)
    positions = np.array([speaker.position for speaker in speakers]).reshape(-1, 3) - origin
    # A distant speaker is drawn in along their line of sight, which keeps what is left, right and nearer.
    positions /= np.maximum(np.abs(positions).max(1, keepdims=True) / (half_room.max() + FARTHEST_SPEAKER), 1)
    middles = np.vstack([centers(table.bounds) - origin, positions]).clip(-FARTHEST, FARTHEST)
    size = np.vstack([sizes(table.bounds), np.tile(SPEAKER_SIZE, (len(speakers), 1))]).clip(THINNEST, FARTHEST)
    colors = np.pad(np.nan_to_num(table.colors / 255 - 0.5), ((0, len(speakers)), (0, 0)))
    return RoomBoxes(bounds_from(middles, size).astype(np.float32), half_room, colors.astype(np.float32))


def _room(table: ObjectTable) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "2"]]:
    """The middle of the floor and half the room's size, from the confident objects."""
    sure = table.scores >= CONFIDENT * table.scores.max()
    extent = enclosing(table.bounds[sure].reshape(-1, 3))
    floors = table.bounds[sure & np.array([label.lower() == STRUCTURE[1] for label in table.labels])]
    floor = centers(floors)[sizes(floors)[:, :2].prod(1).argmax(), 2] if len(floors) else extent[2]
    return np.append(centers(extent)[:2], floor), np.minimum(sizes(extent)[:2] / 2 + 0.1, FARTHEST).astype(np.float32)


def _shape_features(boxes: RoomBoxes) -> Float[np.ndarray, "objects features"]:
    """Size, height, place in the room, the room's own size, and colour."""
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


def _ranks(boxes: RoomBoxes, namesakes: Plane, planes: dict[str, Plane]) -> list[np.ndarray]:
    """How many namesakes an object has, and from -1 to 1 how it compares with them."""
    size = np.log(sizes(boxes.bounds))
    measures = (size.sum(1) / 2, size[:, :2].max(1), size[:, 2], boxes.bounds[:, 5], 3 * boxes.colors.mean(1))
    comparisons = [np.tanh(6 * (measure[:, None] - measure)) for measure in measures]
    comparisons += [planes["bearing right, facing the pair"], planes["bearing away, facing the pair"]]
    count = namesakes.sum(1)
    return [np.log1p(count), *((namesakes * plane).sum(1) / (count + 0.3) for plane in comparisons)]


def _directions(boxes: RoomBoxes) -> dict[str, np.ndarray]:
    """Level vectors from which the network works out the way that each object faces."""
    middle, size = centers(boxes.bounds)[:, :2], sizes(boxes.bounds)[:, :2]
    nearest = np.clip(middle[:, None], boxes.bounds[:, :2], boxes.bounds[:, 3:5])
    return {
        "offsets": middle[:, None] - middle,
        "towards": unit(nearest - middle[:, None]),
        "outwards": np.stack([unit(middle), boxes.to_nearest_wall(0.01)], 1),
        "thinness": np.tanh(2 * np.log(size[:, ::-1] / size)),
    }
