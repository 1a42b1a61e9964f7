"""Pool the proposals of several scales, and choose a room's objects from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Bounds, iou
from cross3dvg.models.finder.masks import Members, voted_points
from cross3dvg.models.finder.proposals import soft_nms
from cross3dvg.objects.names import LABEL_PROBABILITIES, LIKELY_LABELS
from cross3dvg.objects.tables import STRUCTURE, ObjectTable

OBJECTS_IN_A_ROOM = 80
STRUCTURE_SHARE = 0.15
"""Walls, floors and ceilings kept for each object."""
AGREEMENT = 0.3
"""The share of a box's score that rests on another scale having found it too."""
DUPLICATE_IOU = 0.65
VOTING_IOU = 0.55
LABELS_KEPT = 10


@dataclass(frozen=True, eq=False)
class NamedBoxes:
    bounds: Bounds
    qualities: Float[np.ndarray, " proposals"]
    probabilities: Float[np.ndarray, "proposals classes"]
    colors: Float[np.ndarray, "proposals 3"]


def choose_objects(
    scales: Sequence[NamedBoxes], members: Sequence[Members], classes: np.ndarray, rooms: float
) -> ObjectTable:
    """Objects and structure are picked apart, so that a wall never suppresses the door in it."""
    pool = NamedBoxes(
        *(np.concatenate([getattr(scale, field.name) for scale in scales]) for field in fields(NamedBoxes))
    )
    scale_of = np.repeat(np.arange(len(scales)), [len(scale.bounds) for scale in scales])
    overlaps = iou(pool.bounds[:, None], pool.bounds)
    agreeing = np.clip((overlaps - 0.3) / 0.4, 0, 1) * (scale_of[:, None] != scale_of)
    is_structure = np.arange(len(classes)) < len(STRUCTURE)
    tables = []
    for wanted, share in ((~is_structure, 1), (is_structure, STRUCTURE_SHARE)):
        own = pool.qualities * pool.probabilities[:, wanted].sum(1) + np.float32(1e-9)
        scores = (1 - AGREEMENT) * own + AGREEMENT * np.minimum(2 * own, (agreeing * own).max(1))
        rows, scores = soft_nms(pool.bounds, scores, int(OBJECTS_IN_A_ROOM * share * rooms), 0.0, DUPLICATE_IOU)
        votes = ((overlaps[rows] > VOTING_IOU) * overlaps[rows] * own.astype(float)) ** 2
        votes /= votes.sum(1, keepdims=True)
        probabilities = (votes @ pool.probabilities).astype(np.float32)
        likely = np.argsort(-probabilities, 1, kind="stable")[:, :LABELS_KEPT]
        labels = tuple(classes[(probabilities * wanted).argmax(1)].tolist())
        features = {LIKELY_LABELS: classes[likely], LABEL_PROBABILITIES: np.take_along_axis(probabilities, likely, 1)}
        masks = tuple(partial(voted_points, members, shares) for shares in votes.astype(np.float32))
        confidence = scores.clip(0, 0.999).astype(float)
        tables.append(
            ObjectTable(tuple(rows), labels, votes @ pool.bounds, confidence, pool.colors[rows], features, masks)
        )
    return ObjectTable.joined(tables)
