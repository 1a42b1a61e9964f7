"""The finder at inference: a cloud in the room frame gives a table of objects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, UInt8

from cross3dvg.datasets.tables import STRUCTURE, ObjectTable
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.linkage import MergeTree
from cross3dvg.geometry.patches import cut_into_patches
from cross3dvg.grounding.finder.proposals import pick_distinct
from cross3dvg.grounding.finder.stages import QUALITY_MIX, FinderPass, RunNetwork, run_stages
from cross3dvg.grounding.finder.tiles import FEWEST_POINTS, join_tiles, split_into_tiles
from cross3dvg.grounding.localiser.names import LABEL_CHANCES, LIKELY_LABELS
from cross3dvg.grounding.runtime import sigmoid, softmax
from cross3dvg.progress import track

OBJECTS_IN_A_ROOM = 80
PATCHES_IN_A_ROOM = 1200
"""A tile with more patches than this keeps proportionally more objects."""
MOST_PATCHES = 40_000
STRUCTURE_SHARE = 0.15
NAMED_PER_KEPT = 2.2
MEMBER_VOTE = 0.3
"""How much the classes of a proposal's patches count beside the proposal's own."""
LABELS_KEPT = 10
THINNEST = 0.01


class Finder:
    def __init__(self, run: RunNetwork, classes: Sequence[str]) -> None:
        self.run = run
        self.classes = np.array(classes)

    def find(self, points: Points, colors: UInt8[np.ndarray, "points 3"] | None = None) -> ObjectTable:
        """Objects, most confident first. The floor must lie at height zero."""
        tiles = split_into_tiles(points)
        if not tiles:
            raise InputError(f"no part of it has {FEWEST_POINTS} points within a few metres: is the unit right?")
        tables = []
        for tile in track(tiles, "Finding objects") if len(tiles) > 1 else tiles:
            rows = tile.rows()
            local = np.subtract(points[rows], tile.origin, dtype=float).astype(np.float32)
            found = self._find_in_tile(local, None if colors is None else colors[rows])
            tables.append(replace(found, bounds=found.bounds + np.tile(tile.origin, 2)))
        table = join_tiles(tiles, tables)
        return replace(table.take(np.argsort(-table.scores, kind="stable")), ids=table.ids)

    def _find_in_tile(self, points: Points, colors: np.ndarray | None) -> ObjectTable:
        patches, patch_of = cut_into_patches(points)
        if len(patches) > MOST_PATCHES:
            raise InputError("its points fill a volume, or are too noisy to form surfaces: is the unit right?")
        kept = OBJECTS_IN_A_ROOM * max(1, len(patches) / PATCHES_IN_A_ROOM)

        def choose(tree: MergeTree, quality: np.ndarray, structure: np.ndarray) -> np.ndarray:
            objects, _ = pick_distinct(tree.bounds, quality * (1 - structure), int(kept * NAMED_PER_KEPT), 0.3, 0.95)
            walls, _ = pick_distinct(tree.bounds, quality * structure, int(kept * STRUCTURE_SHARE), 0.1, 0.5)
            return np.union1d(objects, walls)

        done = run_stages(patches, self.run, choose)
        boxes = done.namer["boxes"]
        boxes[:, 3:] = np.maximum(boxes[:, 3:], boxes[:, :3] + THINNEST)
        chances = softmax((1 - MEMBER_VOTE) * done.namer["classes"] + MEMBER_VOTE * done.namer["member_classes"])
        rows, scores = _best_rows(boxes, sigmoid(done.namer["qualities"]) @ QUALITY_MIX, chances, kept)
        likely = np.argsort(-chances[rows], 1, kind="stable")[:, :LABELS_KEPT]
        features = {LIKELY_LABELS: self.classes[likely], LABEL_CHANCES: np.take_along_axis(chances[rows], likely, 1)}
        mean_colors = np.full((len(rows), 3), np.nan) if colors is None else _mean_colors(done, rows, patch_of, colors)
        labels = tuple(self.classes[likely[:, 0]].tolist())
        return ObjectTable(tuple(range(len(rows))), labels, boxes[rows].astype(float), scores, mean_colors, features)


def _best_rows(
    boxes: np.ndarray, quality: np.ndarray, chances: np.ndarray, kept: float
) -> tuple[np.ndarray, np.ndarray]:
    """Objects and structure are picked apart, so that a wall never suppresses the door in it."""
    structure = chances[:, : len(STRUCTURE)].sum(1)
    is_structure = chances.argmax(1) < len(STRUCTURE)
    rows, scores = [], []
    for members, share, count in (
        (~is_structure, 1 - structure, kept),
        (is_structure, structure, kept * STRUCTURE_SHARE),
    ):
        picked, lowered = pick_distinct(boxes[members], (quality * share)[members], int(count), 0.1, 0.7)
        rows.append(np.flatnonzero(members)[picked])
        scores.append(lowered)
    return np.concatenate(rows), np.concatenate(scores).clip(0, 0.999).astype(float)


def _mean_colors(
    done: FinderPass, rows: np.ndarray, patch_of: np.ndarray, colors: np.ndarray
) -> Float[np.ndarray, "rows 3"]:
    sums = np.column_stack([np.bincount(patch_of, weights) for weights in (None, *colors.T)])
    totals = done.tree.totals(sums)[done.nodes[rows]]
    return totals[:, 1:] / totals[:, :1]
