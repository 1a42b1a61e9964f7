"""Sentences that ask for a set, such as "the lamps". Its members are mostly alike, so they vouch for each other."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import iou, sizes
from cross3dvg.grounding.appearance.naming import LOOKS
from cross3dvg.models.protocol import RIVAL_SHARE, Ranking
from cross3dvg.objects.tables import ObjectTable

LENDERS = 32
SAME_OBJECT_IOU = (0.25, 0.5)
TWIN_COSINES = (0.8, 0.88)
TWIN_SPREAD = 0.2
"""Of the logarithms of two twins' sizes, and of their heights above the ground in metres."""

PerObject = Float[np.ndarray, " objects"]


def shared_among_twins(table: ObjectTable, named: PerObject) -> PerObject:
    """A name's probability passes to the other boxes of an object, and then to objects of the same size and look."""
    lenders = np.argsort(-named)[:LENDERS]
    sameness = np.interp(iou(table.bounds[:, None], table.bounds[lenders]), SAME_OBJECT_IOU, (0, 1))
    named = np.maximum(named, (sameness * named[lenders]).max(1))
    lenders, size, looks = np.argsort(-named)[:LENDERS], np.log(sizes(table.bounds) + 0.05), table.features[LOOKS]
    builds = np.column_stack([np.sort(size[:, :2], 1), size[:, 2], table.bounds[:, 2]]) / TWIN_SPREAD
    alike = np.exp(-np.square(builds[:, None] - builds[lenders]).sum(2) / 2)
    alike *= np.interp(looks.astype(np.float32) @ looks[lenders].T.astype(np.float32), TWIN_COSINES, (0, 1))
    return np.maximum(named, (alike * named[lenders]).max(1))


def regrouped(table: ObjectTable, before: Ranking, probabilities: PerObject) -> tuple[int, ...]:
    """A set loses the members that the pictures speak against, and gains the objects that they bring forward."""
    is_member = probabilities > RIVAL_SHARE * probabilities.max()
    rows = list(before.group)
    is_member[rows] |= probabilities[rows] > RIVAL_SHARE * before.probabilities[rows]
    members: list[int] = []
    for row in sorted(np.flatnonzero(is_member).tolist(), key=lambda row: -probabilities[row]):
        is_repeat = iou(table.bounds[row], table.bounds[members]).max(initial=0) > SAME_OBJECT_IOU[0]
        if table.scores[row] == 1 or not is_repeat:
            members.append(row)
    return tuple(members)
