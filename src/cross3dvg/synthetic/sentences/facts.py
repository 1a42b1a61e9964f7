"""What holds of a room's objects, worked out once. Sets of table rows are bit masks, to keep sentences cheap.

Every fact has two sets: the rows of which it is surely true, and those of which someone might say it. A sentence is
fair when its target is in the first and every rival is outside the second.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from cross3dvg.geometry.boxes import centers, sizes
from cross3dvg.objects.labels import plain
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.synthetic.sentences import word_lists
from cross3dvg.synthetic.sentences.colors import fitting_names
from cross3dvg.synthetic.sentences.nouns import ANYTHING, Noun
from cross3dvg.synthetic.sentences.word_lists import items

HOLDERS = items(word_lists.FURNITURE_THAT_HOLDS)
ROOM_BELOW = items(word_lists.FURNITURE_WITH_ROOM_BELOW)
CONTAINERS = items(word_lists.CONTAINERS)
UNNAMED = items(word_lists.UNNAMED)
OFF_CENTER = 0.7
"""Metres from the room's middle beyond which a thing has a side that people look at it from."""

Truths = tuple[np.ndarray, np.ndarray]


class Fact(NamedTuple):
    sure: int
    possible: int


class Relation(NamedTuple):
    """For each anchor, the rows that surely or possibly stand so to it; for each row, its sure anchors."""

    sure: list[int]
    possible: list[int]
    anchors: list[int]


@lru_cache(maxsize=2**16)
def rows_in(mask: int) -> tuple[int, ...]:
    return tuple(row for row in range(mask.bit_length()) if mask >> row & 1)


def masks(truths: Bool[np.ndarray, "sets rows"]) -> list[int]:
    return [int.from_bytes(row, "little") for row in map(bytes, np.packbits(truths, axis=1, bitorder="little"))]


class RoomFacts:
    def __init__(self, table: ObjectTable) -> None:
        boxes = _Boxes(table)
        self.labels = boxes.labels
        self.centers: list[list[float]] = boxes.center.tolist()
        self.sizes: list[list[float]] = boxes.size.tolist()
        self.brightness: list[float] = table.colors.mean(1).tolist()
        self.middle: list[float] = boxes.middle.tolist()
        self.extent: list[float] = boxes.extent.tolist()
        self.floor = boxes.floor
        self.gaps = boxes.gap.astype(np.float32).data
        """Between boxes; index it with [row, row]."""
        self.things, self.named = masks(np.stack([boxes.is_thing, boxes.is_thing & ~boxes.labelled(UNNAMED)]))
        self.colors = [Fact(*pair) for pair in zip(*map(masks, fitting_names(table.colors)), strict=True)]
        self.places = {name: Fact(*masks(np.stack(truths))) for name, truths in boxes.places().items()}
        others = ~np.eye(len(table), dtype=bool) & boxes.is_thing & boxes.is_thing[:, None]
        self.relations = {
            name: Relation(masks((sure & others).T), masks(((sure | possible) & others).T), masks(sure & others))
            for name, (sure, possible) in boxes.relations().items()
        }
        self._meanings = {ANYTHING: Fact(self.things, self.things)}

    def meaning(self, noun: Noun) -> Fact:
        if noun not in self._meanings:
            sure = sum(1 << row for row, label in enumerate(self.labels) if label in noun.labels)
            possible = sum(1 << row for row, label in enumerate(self.labels) if noun.might_mean(label))
            self._meanings[noun] = Fact(sure, possible)
        return self._meanings[noun]


class _Boxes:
    """Pair arrays are indexed [object, anchor]."""

    def __init__(self, table: ObjectTable) -> None:
        self.labels = tuple(map(plain, table.labels))
        self.low, self.high = low, high = table.bounds[:, :3], table.bounds[:, 3:]
        self.center, self.size = centers(table.bounds), np.maximum(sizes(table.bounds), 0.02)
        self.is_thing = ~self.labelled(STRUCTURE)
        self.middle = (low.min(0) + high.max(0))[:2] / 2
        self.extent = (high.max(0) - low.min(0))[:2]
        floors = self.labelled(("floor",))
        self.floor = float(np.median(self.center[floors, 2]) if floors.any() else low[:, 2].min())
        self.overlap = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
        apart = np.maximum(-self.overlap, 0)
        self.gap, self.floor_gap = np.linalg.norm(apart, axis=2), np.linalg.norm(apart[..., :2], axis=2)

    def labelled(self, labels: tuple[str, ...]) -> np.ndarray:
        return np.array([label in labels for label in self.labels])

    def places(self) -> dict[str, Truths]:
        to_edge = self.extent / 2 - abs(self.center[:, :2] - self.middle) - self.size[:, :2] / 2
        walls = self.labelled(("wall",))
        thin_walls = [walls & (self.size[:, axis] < 0.5) & (self.size[:, 1 - axis] > 0.8) for axis in (0, 1)]
        to_wall = np.stack([self.floor_gap[:, side].min(1, initial=9) for side in thin_walls], 1)
        to_any_wall = np.minimum(self.floor_gap[:, walls].min(1, initial=9), to_edge.min(1))
        off_middle = (abs(self.center[:, :2] - self.middle) / np.maximum(self.extent, 0.1)).max(1)
        lift, is_flat = self.low[:, 2] - self.floor, self.size[:, :2].min(1) < 0.25
        to_other = np.where(np.eye(len(lift), dtype=bool) | ~self.is_thing, 9, self.gap).min(1)
        return {
            "against wall": ((to_wall.min(1) < 0.08) & (lift < 0.3) & ~is_flat, to_any_wall < 0.4),
            "on wall": ((to_wall.min(1) < 0.03) & (lift > 0.8) & is_flat, (to_any_wall < 0.3) & (lift > 0.3)),
            "corner": (
                (to_wall.max(1) < 0.3) & (to_edge.max(1) < 0.7) & (self.size[:, :2].max(1) < 2.2),
                np.minimum(to_wall, to_edge).max(1) < 0.9,
            ),
            "middle": ((off_middle < 0.15) & (to_any_wall > 0.5), off_middle < 0.28),
            "on floor": ((lift < 0.08) & (self.size[:, 2] < 0.8) & (self.size[:, :2].max(1) < 0.9), lift < 0.3),
            "high": (lift > 1.45, self.center[:, 2] - self.floor > 1.1),
            "alone": (to_other > 0.55, to_other > 0.2),
        }

    def relations(self) -> dict[str, Truths]:
        stacked = self._stacked()
        level = self.overlap[..., 2] > -0.1
        apart = ~(stacked["on"][0] | stacked["holding"][0] | stacked["in"][0] | stacked["in"][0].T)
        near = {"next to": ((self.gap < 0.3) & level & apart, self.gap < 0.8), "near": (self.gap < 0.6, self.gap < 1.3)}
        return stacked | near | self._seen_from_middle(apart)

    def _stacked(self) -> dict[str, Truths]:
        bottom, top, height = self.low[:, 2], self.high[:, 2], self.center[:, 2]
        inside = np.clip((self.overlap + 0.02) / self.size[:, None], 0, 1)
        covered = inside[..., 0] * inside[..., 1]
        rise, clearance = bottom[:, None] - bottom, bottom[:, None] - top
        area = self.size[:, 0] * self.size[:, 1]
        sunk = self.labelled(HOLDERS) & (rise > 0.3) & (area[:, None] < 0.5 * area)
        on = (covered > 0.7) & (clearance < 0.08) & ((clearance > -0.12) | sunk) & (rise > 0.1)
        on &= (bottom[:, None] > self.floor + 0.2) & (self.size[:, :2].min(1) > 0.2)
        maybe_on = (covered > 0.15) & (rise > 0.08) & (clearance < 0.35)
        # Pictures and mirrors hang just outside the footprint of what they are above.
        reach = np.clip((self.overlap[..., :2] + 0.15) / np.minimum(self.size[:, None], self.size)[..., :2], 0, 1)
        above = (reach.prod(2) > 0.6) & (clearance > 0.08) & (clearance < 1.5)
        maybe_above = (self.floor_gap < 0.4) & (height[:, None] > height + 0.08)
        tucked = self.labelled(ROOM_BELOW) & (covered > 0.7) & (top[:, None] < top - 0.15) & (rise < 0.1)
        contained = self.labelled(CONTAINERS) & (inside.prod(2) > 0.85) & (area[:, None] < 0.6 * area)
        return {
            "on": (on, maybe_on),
            "holding": (on.T, maybe_on.T),
            "above": (above, maybe_above),
            "below": (above.T | tucked | (on & (clearance > -0.12)).T, maybe_above.T | (covered > 0.3)),
            "sheltering": (tucked.T, maybe_above | (covered > 0.3).T),
            "in": (contained, inside.prod(2) > 0.3),
        }

    def _seen_from_middle(self, apart: np.ndarray) -> dict[str, Truths]:
        """People say left and right as they see a pair from within the room, and "in front" for the nearer."""
        place = self.center[:, :2] - self.middle
        offset, sight = place[:, None] - place, (place[:, None] + place) / 2
        distance = np.linalg.norm(sight, axis=2)
        sight = sight / np.maximum(distance, 1e-6)[..., None]
        right, depth = offset[..., 0] * sight[..., 1] - offset[..., 1] * sight[..., 0], (offset * sight).sum(2)
        clear = (distance > OFF_CENTER) & apart & (self.overlap[..., 2] > -0.4)
        half_width = self.size[:, :2].max(1) / 2
        beside = clear & (self.gap < 0.8) & (right > np.maximum(abs(depth), 0.15 + 0.7 * half_width))
        maybe_beside = ((right > -0.05) | (distance < OFF_CENTER)) & (self.gap < 2.2)
        before = clear & (self.gap < 0.8) & (-depth > np.maximum(1.3 * abs(right), 0.3))
        maybe_before = ((depth < 0.1) | (distance < OFF_CENTER)) & (self.gap < 1.6)
        sideways, split = abs(offset).min(2), place @ place.T
        opposite = (self.floor_gap > 1) & (sideways < 0.6) & (split < -0.4)
        return {
            "right": (beside, maybe_beside),
            "left": (beside.T, maybe_beside.T),
            "front": (before, maybe_before),
            "behind": (before.T, maybe_before.T),
            "opposite": (opposite, (self.floor_gap > 0.4) & ((sideways < 1.3) | (split < 0))),
        }
