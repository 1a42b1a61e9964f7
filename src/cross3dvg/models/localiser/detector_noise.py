"""Detector noise for true tables: each object borrows the proposals that the finder made for a like one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from cross3dvg.geometry.boxes import centers, iou, sizes
from cross3dvg.models.finder.choosing import OBJECTS_IN_A_ROOM, STRUCTURE_SHARE
from cross3dvg.models.runtime import sigmoid
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import LABEL_PROBABILITIES, LIKELY_LABELS, STRUCTURE, ObjectTable

PADDING = 0.05
FEWEST_LENDERS = 12
RARE = ""
DETECTED_OBJECTS = 50
COLOR_NOISE = 4
MOST_HARDNESS = 1.2
"""How much a misnamed lender may be favoured. It ranges from the training scanner to one that the finder never saw."""


class DetectorNoise:
    """The finder's output on rooms that it never saw, filed under the true objects that gave rise to it."""

    def __init__(self, results: Iterable[tuple[ObjectTable, ObjectTable]]) -> None:
        """`results` holds pairs of a true table and what was found."""
        parts, filed, start = [], defaultdict(list), 0
        for truth, found in results:
            distances = np.linalg.norm(centers(found.bounds)[:, None] - centers(truth.bounds), axis=2)
            owners = (iou(found.bounds[:, None], truth.bounds) - 0.01 * distances).argmax(1)
            middle, size = centers(truth.bounds), sizes(truth.bounds) + PADDING
            relative = (found.bounds - np.tile(middle[owners], 2)) / np.tile(size[owners], 2)
            long_x = size[:, 0] >= size[:, 1]
            relative = np.where(long_x[owners, None], relative, relative[:, [1, 0, 2, 4, 3, 5]])
            names = {key: found.features[key] for key in (LIKELY_LABELS, LABEL_PROBABILITIES)}
            parts.append(replace(found, bounds=relative, features=names, masks=None))
            for row, (label, shape) in enumerate(zip(truth.labels, _shapes(truth), strict=True)):
                rows = np.flatnonzero(owners == row)
                is_misnamed = len(rows) > 0 and found.labels[rows[found.scores[rows].argmax()]] != canonical(label)
                filed[canonical(label)].append((shape, is_misnamed, start + rows))
            start += len(found)
        self._proposals = ObjectTable.joined(parts)
        self._proposals = replace(self._proposals, colors=np.zeros((start, 3)))
        common = {label: items for label, items in filed.items() if len(items) >= FEWEST_LENDERS}
        seldom = [item for items in filed.values() if len(items) < 4 * FEWEST_LENDERS for item in items]
        self._lenders = {
            label: (
                np.array([item[0] for item in items]),
                np.array([item[1] for item in items]),
                [item[2] for item in items],
            )
            for label, items in (common | {RARE: seldom or next(iter(common.values()))}).items()
        }

    def found_like(self, truth: ObjectTable, rng: np.random.Generator) -> ObjectTable:
        """What the finder might give for a room with these objects."""
        lent, hardness = [], MOST_HARDNESS * rng.random() ** 3
        for label, shape in zip(truth.labels, _shapes(truth), strict=True):
            shapes, is_misnamed, proposals = self._lenders.get(canonical(label), self._lenders[RARE])
            unlikeness = np.abs(shapes - shape).sum(1) - hardness * is_misnamed
            lent.append(proposals[(unlikeness - 0.3 * rng.gumbel(size=len(shapes))).argmin()])
        owners = np.repeat(np.arange(len(truth)), [len(rows) for rows in lent])
        if not len(owners):
            return truth
        table = self._proposals.take(np.concatenate(lent))
        size, mirror = (
            sizes(truth.bounds) + PADDING,
            np.column_stack([rng.choice([-1, 1], (len(truth), 2)), np.ones(len(truth))]),
        )
        corners = table.bounds.reshape(-1, 2, 3) * mirror[owners, None]
        corners = np.where((size[:, 0] >= size[:, 1])[owners, None, None], corners, corners[..., [1, 0, 2]])
        bounds = np.sort(corners * size[owners, None] + centers(truth.bounds)[owners, None], 1).reshape(-1, 6)
        probabilities = table.features[LABEL_PROBABILITIES] * np.exp(
            rng.normal(0, 0.45, table.features[LABEL_PROBABILITIES].shape)
        )
        table = replace(
            table,
            bounds=bounds,
            scores=(table.scores ** np.exp(rng.normal(0, 0.2, len(table)))).clip(0, 0.999),
            colors=truth.colors[owners] + rng.normal(0, COLOR_NOISE, (len(table), 3)),
            features={**table.features, LABEL_PROBABILITIES: probabilities},
        )
        objects = int(rng.uniform(0.45, 1) * OBJECTS_IN_A_ROOM)
        return _most_confident(table, objects, int(OBJECTS_IN_A_ROOM * STRUCTURE_SHARE))

    def detected_like(self, truth: ObjectTable, rng: np.random.Generator) -> ObjectTable:
        """What someone else's detector might give: one label a box, no walls, and scores on its own scale."""
        table = _most_confident(self.found_like(truth, rng), DETECTED_OBJECTS, 0)
        if not table.features:
            return table
        overlaps = iou(table.bounds[:, None], truth.bounds)
        nearest = overlaps.argmax(1)
        mended = (rng.random(len(table)) < rng.uniform(0.1, 0.7)) & (overlaps.max(1) > 0.2)
        probabilities = table.features[LABEL_PROBABILITIES] / table.features[LABEL_PROBABILITIES].sum(1, keepdims=True)
        drawn = (2 * np.log(probabilities + 1e-9) + rng.gumbel(size=probabilities.shape)).argmax(1)
        guesses = table.features[LIKELY_LABELS][np.arange(len(table)), drawn]
        labels = np.where(mended, np.array(truth.labels)[nearest], guesses)
        scores = table.scores * np.where(mended, 1, probabilities[np.arange(len(table)), drawn] ** 0.5)
        logits = np.log(scores + 1e-6) - np.log1p(-scores)
        logits = logits * rng.uniform(0.8, 1.8) + rng.uniform(0, 3) + rng.normal(0, rng.uniform(0.3, 1.3), len(table))
        scores = sigmoid(logits).clip(0, 0.999)
        return replace(table, labels=tuple(labels.tolist()), scores=scores, features={})


def corrected(found: ObjectTable, truth: ObjectTable, rng: np.random.Generator) -> ObjectTable:
    """As after someone has put some or all of the names right, and added the objects that were missed."""
    if not found.features:
        return found
    chosen = np.flatnonzero((rng.random(len(truth)) < rng.uniform(0, 2)) & ~np.isin(truth.labels, STRUCTURE))
    overlaps = iou(truth.bounds[chosen, None], found.bounds)
    nearest, is_found = overlaps.argmax(1), overlaps.max(1) > 0.25
    named = replace(
        found.take(nearest),
        labels=truth.take(chosen).labels,
        bounds=np.where(is_found[:, None], found.bounds[nearest], truth.bounds[chosen]),
        scores=np.ones(len(chosen)),
        colors=truth.colors[chosen],
    )
    return ObjectTable.joined([named, found.take(np.setdiff1d(np.arange(len(found)), nearest[is_found]))])


def _shapes(table: ObjectTable) -> np.ndarray:
    size = np.log(sizes(table.bounds) + PADDING)
    return np.column_stack([np.sort(size[:, :2], 1), size[:, 2]])


def _most_confident(table: ObjectTable, objects: int, structure: int) -> ObjectTable:
    order = np.argsort(-table.scores)
    is_structure = np.isin(table.labels, STRUCTURE)[order]
    rows = np.concatenate([order[~is_structure][:objects], order[is_structure][:structure]])
    return table.take(rows) if len(rows) else table
