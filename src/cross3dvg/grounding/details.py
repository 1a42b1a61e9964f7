"""One object's points, turned box, front and storey, each worked out when it is first asked for."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Box, Points, centers
from cross3dvg.grounding.contents import Contents
from cross3dvg.grounding.facing import Level, facing
from cross3dvg.grounding.oriented_boxes import oriented_box
from cross3dvg.grounding.results import KnownDetails
from cross3dvg.models.protocol import Ranker
from cross3dvg.objects.labels import kind_with_front


@dataclass(frozen=True, eq=False)
class LazyDetails:
    """Names that end in `_in_room` are in the room frame; the others are in the input's coordinates."""

    contents: Contents
    row: int
    ranker: Callable[[], Ranker]

    @cached_property
    def rows(self) -> Int[np.ndarray, " members"] | None:
        return self.contents.point_rows(self.contents.table.ids[self.row])

    @property
    def points_in_room(self) -> Points | None:
        scan = self.contents.scan
        return None if scan is None or self.rows is None else scan.points[self.rows]

    @cached_property
    def box_in_room(self) -> Box:
        table = self.contents.table
        stated = table.boxes[self.row] if table.boxes else None
        if stated is not None:
            return stated
        along_walls, points = Box.from_bounds(table.bounds[self.row].astype(float)), self.points_in_room
        return along_walls if points is None else oriented_box(points, along_walls)

    @cached_property
    def facing_in_room(self) -> Level | None:
        table, scan = self.contents.table, self.contents.scan
        if (kind := kind_with_front(table.labels[self.row])) is None:
            return None
        guesses = self.ranker().facings
        guess = guesses[self.row] if guesses is not None and np.isfinite(guesses[self.row]).all() else None
        room = scan or centers(table.bounds)[:, :2].mean(0)
        return facing(kind, self.box_in_room, self.points_in_room, room, guess)

    @property
    def points(self) -> Points | None:
        points = self.points_in_room
        return None if points is None else self.contents.room.to_input(points)

    @property
    def indices(self) -> Int[np.ndarray, " own"] | None:
        scan = self.contents.scan
        # A scene of format 1 has points that stand for no row of its input.
        if scan is None or self.rows is None or scan.sampled == len(scan.points):
            return None
        return scan.input_rows(self.rows)

    @property
    def oriented_box(self) -> Box:
        return self.box_in_room.transformed(np.linalg.inv(self.contents.room.matrix))

    @property
    def facing(self) -> Float[np.ndarray, "3"] | None:
        level = self.facing_in_room
        return None if level is None else level @ self.contents.room.rotation[:2]

    @property
    def storey(self) -> int:
        return int(self.contents.room.floors.storeys(self.contents.table.bounds[self.row]))

    def __reduce__(self) -> tuple[Any, ...]:
        """A result that is copied, or sent to another process, takes its own values and leaves the scene behind."""
        return KnownDetails, tuple(getattr(self, field.name) for field in fields(KnownDetails))
