"""The mix of scanned, altered and invented rooms that the finder learns from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cross3dvg.objects.tables import ObjectTable
from cross3dvg.synthetic.rooms.decorating import cluttered, reshaped, roofed
from cross3dvg.synthetic.rooms.furnishing import Furnisher
from cross3dvg.synthetic.rooms.labelled import FEWEST_OBJECTS, FEWEST_POINTS, UNLABELLED, Room, refilled

UNTOUCHED_SHARE, REFURNISHED_SHARE, FURNISHED_SHARE = 0.12, 0.28, 0.35
"""The rest are scans with their own objects."""
DRAWN_SHARE = 0.6
"""Of furnished and refurnished rooms, those that hold furniture of random design."""
COMPLETE_SCAN_WEIGHT = 3
WIDEST = 6.5
"""Metres. A training crop is smaller, so the rest of a hall would be scanned for nothing."""


class RoomSupply:
    def __init__(self, scans: Sequence[Room], tables: dict[str, ObjectTable], rng: np.random.Generator) -> None:
        self.scans, self.even = scans, [refilled(room, rng) for room in scans]
        weights = np.array([COMPLETE_SCAN_WEIGHT if UNLABELLED in room.parts else 1 for room in scans])
        self.odds = weights / weights.sum()
        self.furnisher = Furnisher(self.even, tables)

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
            room = cluttered(room, self.furnisher.shapes, int(rng.integers(4, 24)), rng)
        return roofed(room, rng) if rng.random() < (0.15 if room.is_drawn else 0.04) else room


def _part_of(room: Room, rng: np.random.Generator) -> Room:
    points = room.cloud()[0][::20, :2]
    low, high = points.min(0) + WIDEST / 2, points.max(0) - WIDEST / 2
    if (high <= low).all():
        return room
    middle = np.clip(rng.choice(points), np.minimum(low, high), np.maximum(low, high))
    inside = {row: (np.abs(part[:, :2] - middle) < WIDEST / 2).all(1) for row, part in room.parts.items()}
    parts = {row: room.parts[row][kept] for row, kept in inside.items() if kept.sum() >= FEWEST_POINTS}
    return replace(room, parts=parts) if len(parts) >= FEWEST_OBJECTS else room
