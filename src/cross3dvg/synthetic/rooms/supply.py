"""The mix of scanned, altered and invented rooms that the finder learns from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cross3dvg.objects.tables import ObjectTable
from cross3dvg.synthetic.furniture.workshop import Workshop
from cross3dvg.synthetic.rooms.decorating import cluttered, reshaped, roofed
from cross3dvg.synthetic.rooms.furnishing import Furnisher
from cross3dvg.synthetic.rooms.labelled import FEWEST_OBJECTS, FEWEST_POINTS, UNLABELLED, LabelledCloud, Room, refilled
from cross3dvg.synthetic.rooms.painting import Painter, with_flat_things
from cross3dvg.synthetic.scanners.rescanning import COARSE_SHARE, Segment, rescan, retaken

UNTOUCHED_SHARE, REFURNISHED_SHARE, FURNISHED_SHARE = 0.12, 0.28, 0.35
"""The rest are scans with their own objects."""
DRAWN_SHARE = 0.75
"""Of furnished and refurnished rooms, those that hold furniture from the workshop."""
PLAIN_COARSE_SHARE = 0.1
COMPLETE_SCAN_WEIGHT = 3
WIDEST = 6.5
"""Metres. A training crop is smaller, so the rest of a hall would be scanned for nothing."""


class Mix(NamedTuple):
    """Shares of the rooms."""

    plain: float = 0
    """Scans with nothing swapped or added, whose fine detail no imitation has."""
    painted: float = 0
    real_colour: float = 0
    retaken: float = 0
    """Scans as their own scanner might see them again, with some objects in other proportions."""


class RoomSupply:
    def __init__(
        self, scans: Sequence[Room], tables: dict[str, ObjectTable], workshop: Workshop, rng: np.random.Generator
    ) -> None:
        self.scans, self.even = scans, [refilled(room, rng) for room in scans]
        self.coloured = [room for room in scans if room.colors]
        weights = np.array([COMPLETE_SCAN_WEIGHT if UNLABELLED in room.parts else 1 for room in scans])
        self.odds = weights / weights.sum()
        self.furnisher, self.painter = Furnisher(self.even, tables, workshop), Painter(tables)

    def scan(self, mix: Mix, segment: Segment, rng: np.random.Generator) -> LabelledCloud:
        """A room, as some scanner sees it."""
        if self.coloured and rng.random() < mix.real_colour:
            return retaken(self.coloured[rng.integers(len(self.coloured))], rng)
        if mix.retaken and rng.random() < mix.retaken:
            return retaken(reshaped(self.scans[rng.choice(len(self.scans))], rng.uniform(0, 1), rng), rng)
        is_plain, is_painted = rng.random() < mix.plain, rng.random() < mix.painted
        room = self.draw_plain(rng) if is_plain else self.draw(rng)
        room = with_flat_things(room, rng) if is_painted else room
        scanned = rescan(room, rng, PLAIN_COARSE_SHARE if is_plain else COARSE_SHARE, segment)
        cloud = LabelledCloud(room.name, room.labels, *scanned)
        return replace(cloud, colors=self.painter.paint(cloud, rng)) if is_painted else cloud

    def draw_plain(self, rng: np.random.Generator) -> Room:
        """A scan with nothing swapped or added."""
        return (self.scans if rng.random() < 0.5 else self.even)[rng.choice(len(self.scans), p=self.odds)]

    def draw(self, rng: np.random.Generator) -> Room:
        number, kind = rng.choice(len(self.scans), p=self.odds), rng.random()
        if kind < UNTOUCHED_SHARE:
            return self.scans[number]
        room, drawn = self.even[number], rng.uniform(0.3, 0.9) if rng.random() < DRAWN_SHARE else 0
        if kind < UNTOUCHED_SHARE + REFURNISHED_SHARE:
            room = self.furnisher.refurnish(room, rng.uniform(0.3, 0.8), rng, drawn)
        elif kind < UNTOUCHED_SHARE + REFURNISHED_SHARE + FURNISHED_SHARE:
            furnished = self.furnisher.furnish(str(rng.choice(list(self.furnisher.tables))), rng, drawn)
            room = furnished if len(furnished.parts) >= FEWEST_OBJECTS else room
        room = reshaped(_part_of(room, rng), rng.uniform(0.2, 1), rng)
        if rng.random() < 0.55:
            room = cluttered(room, self.furnisher.workshop, self.furnisher.shapes, int(rng.integers(6, 32)), rng)
        return roofed(room, self.furnisher.workshop, rng) if rng.random() < (0.15 if room.is_drawn else 0.04) else room


def _part_of(room: Room, rng: np.random.Generator) -> Room:
    points = room.cloud()[0][::20, :2]
    low, high = points.min(0) + WIDEST / 2, points.max(0) - WIDEST / 2
    if (high <= low).all():
        return room
    middle = np.clip(rng.choice(points), np.minimum(low, high), np.maximum(low, high))
    inside = {row: (np.abs(part[:, :2] - middle) < WIDEST / 2).all(1) for row, part in room.parts.items()}
    parts = {row: room.parts[row][kept] for row, kept in inside.items() if kept.sum() >= FEWEST_POINTS}
    return replace(room, parts=parts) if len(parts) >= FEWEST_OBJECTS else room
