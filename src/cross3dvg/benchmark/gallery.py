"""Pictures of successes and failures: the true box in green, the prediction in blue, and any retrieved frames."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from cross3dvg.benchmark.diagnostics import ERRORS
from cross3dvg.benchmark.evaluation import Evaluation
from cross3dvg.benchmark.outcomes import THRESHOLDS, Outcome
from cross3dvg.benchmark.pages import picture_uri
from cross3dvg.benchmark.result_tables import full_name
from cross3dvg.datasets.descriptions import Description
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import Box
from cross3dvg.grounding.pictures import BLUE, GREEN, Mark, draw_room

RIGHT, WRONG = "right", "wrong"
PICTURE_WIDTH = 640
FRAMES_SHOWN = 3
FRAME_SIZE = (240, 240)


@dataclass(frozen=True)
class PicturedAnswer:
    kind: str
    text: str
    outcome: Outcome
    picture: str
    frames: dict[str, str]


@dataclass(frozen=True)
class Gallery:
    title: str
    examples: list[PicturedAnswer]


def make_galleries(models: Sequence[Sequence[Evaluation]], best: Sequence[Evaluation], size: int) -> list[Gallery]:
    """Of the `best` model on each target, and of the first model that retrieves frames."""
    everything = [item for row in models for item in row]
    with_frames = (row for row in models if any(outcome.frames for item in row for outcome in item.outcomes))
    shown = dict.fromkeys([*best, *next(with_frames, ())]) if size else {}
    return [
        Gallery(
            f"{full_name(item, everything)} on {item.task.name}",
            [_example(item.task.prepared, *pair) for pair in _choose(item, size)],
        )
        for item in shown
    ]


def _kind(outcome: Outcome) -> str:
    return RIGHT if outcome.iou > THRESHOLDS[0] else outcome.error or WRONG


def _choose(evaluation: Evaluation, size: int) -> list[tuple[Description, Outcome]]:
    """Half successes and half failures of each kind in turn, at random, from as many rooms as can be."""
    pairs = list(zip(evaluation.task.descriptions, evaluation.first_pass, strict=True))
    pairs = [pairs[row] for row in np.random.default_rng(0).permutation(len(pairs))]
    kinds = {_kind(outcome) for _, outcome in pairs}
    failures = itertools.cycle([kind for kind in (*ERRORS, WRONG) if kind in kinds] or [RIGHT])
    chosen: list[tuple[Description, Outcome]] = []
    for number in range(min(size, len(pairs))):
        wanted, rooms = RIGHT if number < size / 2 else next(failures), {outcome.room for _, outcome in chosen}
        rank = [(_kind(outcome) != wanted, outcome.room in rooms) for _, outcome in pairs]
        chosen.append(pairs.pop(rank.index(min(rank))))
    return chosen


def _example(prepared: PreparedSet, description: Description, outcome: Outcome) -> PicturedAnswer:
    scan_id = outcome.scene_id
    room = prepared.scan(scan_id) if prepared.scan_path(scan_id).is_file() else prepared.table(scan_id)
    boxes = ((outcome.true_box, GREEN, "true"), (outcome.box, BLUE, "predicted"))
    marks = [Mark(Box.from_bounds(np.array(bounds)), color, label) for bounds, color, label in boxes if bounds]
    frames = {frame.name: frame for frame in prepared.frames(scan_id)} if outcome.frames else {}
    thumbnails = {}
    for name in [name for name in outcome.frames if name in frames][:FRAMES_SHOWN]:
        image = Image.fromarray(frames[name].upright_color())
        image.thumbnail(FRAME_SIZE)
        thumbnails[name] = picture_uri(image)
    picture = picture_uri(draw_room(room, marks, width=PICTURE_WIDTH))
    return PicturedAnswer(_kind(outcome), description.text, outcome, picture, thumbnails)
