"""The finder at inference: a cloud in the room frame gives a table of objects."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import cycle, repeat
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import UInt8

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Points
from cross3dvg.models.finder.choosing import OBJECTS_IN_A_ROOM, STRUCTURE_SHARE, NamedBoxes, choose_objects
from cross3dvg.models.finder.headings import own_heading, quarter_turns, turned, turned_bounds
from cross3dvg.models.finder.linkage import MergeTree
from cross3dvg.models.finder.masks import Members, within
from cross3dvg.models.finder.proposals import soft_nms
from cross3dvg.models.finder.stages import QUALITY_MIX, RunNetwork, run_stages
from cross3dvg.models.finder.superpoints import Cloud
from cross3dvg.models.finder.tiles import FEWEST_POINTS, Tile, join_tiles, split_into_tiles
from cross3dvg.models.runtime import sigmoid, softmax
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.progress import track

SCALES = (0.0065, 0.013)
"""Thresholds for fine and coarse superpoints. Each has its own networks and thread, and errs in its own way."""
SECOND_SCALES = (0.0045, 0.009)
HEADINGS = (0, 2, 1, 3)
"""Each scale sees the room after this many quarter turns, so that they share fewer errors."""
SPARSE_POINT_AREA = 0.0014
"""Square metres a point. Sparser clouds, such as coarse meshes, are cut more by chance, so are cut again."""
ROOM_SURFACE = 110
"""Square metres. A tile with more surface keeps proportionally more objects."""
MOST_SUPERPOINTS = 40_000
NAMED_PER_KEPT = 1.8
MEMBER_VOTE = 0.3
"""How much the classes of a proposal's superpoints count beside the proposal's own."""
THINNEST = 0.01
TILES_AT_ONCE = 2
"""One tile leaves a core idle while it is thinned, and while its slower scale ends."""


class FinderOptions(NamedTuple):
    """A run's record has these. One that lacks them answers as it did when it was trained."""

    sees_colour: bool = False
    turns: bool = False
    """Turn each room to its own heading, and from there to each scale's."""

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "FinderOptions":
        return cls(*(settings.get(name, False) for name in cls._fields))


class Finder:
    def __init__(
        self, members: Sequence[RunNetwork], classes: Sequence[str], options: FinderOptions | None = None
    ) -> None:
        """The members take the scales in turn."""
        self.members, self.options = members, options or FinderOptions()
        self.classes = np.array(classes)

    def find(self, points: Points, colors: UInt8[np.ndarray, "points 3"] | None = None) -> ObjectTable:
        """Objects, most confident first. The floor must lie at height zero."""
        tiles = split_into_tiles(points)
        if not tiles:
            raise InputError(f"no part of it has {FEWEST_POINTS} points within a few metres: is the unit right?")
        find = partial(self._find_in_place, points, colors)
        if len(tiles) == 1:
            return find(tiles[0]).ranked()
        with ThreadPoolExecutor(TILES_AT_ONCE) as pool:
            return join_tiles(tiles, list(track(pool.map(find, tiles), "Finding objects", len(tiles)))).ranked()

    def _find_in_place(self, points: Points, colors: np.ndarray | None, tile: Tile) -> ObjectTable:
        rows = tile.rows()
        local = np.subtract(points[rows], tile.origin, dtype=float).astype(np.float32)
        heading = own_heading(local) if self.options.turns else 0
        found = self._find_in_tile(turned(local, -heading), None if colors is None else colors[rows])
        masks = tuple(within(rows, mask) if isinstance(rows, np.ndarray) else mask for mask in found.masks or ())
        return replace(found, bounds=turned_bounds(found.bounds, heading) + np.tile(tile.origin, 2), masks=masks)

    def _find_in_tile(self, points: Points, colors: np.ndarray | None) -> ObjectTable:
        with ThreadPoolExecutor(len(SCALES)) as pool:
            cloud = Cloud(points, colors if self.options.sees_colour else None, pool.map)
            rooms = max(1, float(cloud.areas.sum()) / ROOM_SURFACE)
            thresholds = SCALES + SECOND_SCALES * bool(np.median(cloud.areas) > SPARSE_POINT_AREA)
            headings = HEADINGS if self.options.turns else repeat(0)
            proposed = pool.map(partial(self._propose, cloud, colors, rooms), cycle(self.members), thresholds, headings)
            scales, members = zip(*proposed, strict=True)
        return choose_objects(scales, members, self.classes, rooms)

    def _propose(
        self, cloud: Cloud, colors: np.ndarray | None, rooms: float, run: RunNetwork, threshold: float, heading: int
    ) -> tuple[NamedBoxes, Members]:
        superpoints, superpoint_of = cloud.superpoints(threshold)
        if len(superpoints) > MOST_SUPERPOINTS:
            raise InputError("its points fill a volume, or are too noisy to form surfaces: is the unit right?")
        kept = OBJECTS_IN_A_ROOM * rooms

        def choose(tree: MergeTree, quality: np.ndarray, structure: np.ndarray) -> np.ndarray:
            objects, _ = soft_nms(tree.bounds, quality * (1 - structure), int(kept * NAMED_PER_KEPT), 0.3, 0.95)
            walls, _ = soft_nms(tree.bounds, quality * structure, int(kept * STRUCTURE_SHARE), 0.1, 0.5)
            return np.union1d(objects, walls)

        done = run_stages(superpoints.moved(quarter_turns(heading)), run, choose)
        boxes = done.namer["boxes"]
        boxes[:, 3:] = np.maximum(boxes[:, 3:], boxes[:, :3] + THINNEST)
        boxes = turned_bounds(boxes, -heading)
        probabilities = softmax((1 - MEMBER_VOTE) * done.namer["classes"] + MEMBER_VOTE * done.namer["member_classes"])
        mean_colors = np.full((len(boxes), 3), np.nan)
        if colors is not None:
            sums = np.column_stack([np.bincount(superpoint_of, weights) for weights in (None, *colors.T)])
            totals = done.tree.totals(sums)[done.nodes]
            mean_colors = totals[:, 1:] / totals[:, :1]
        places = np.argsort(done.tree.order).astype(np.uint16)
        members = Members(places[superpoint_of], done.tree.starts[done.nodes], done.tree.stops[done.nodes])
        return NamedBoxes(boxes, sigmoid(done.namer["qualities"]) @ QUALITY_MIX, probabilities, mean_colors), members
