"""From a scan in its own coordinates to its objects in the room frame.

The room's shape suggests up and the scale. Where it leaves either in doubt, the finder runs again, and its confidence
and the furniture's sizes decide.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.geometry.conventions import METRES_IN, Up, stated_frame
from cross3dvg.geometry.layers import with_single_walls
from cross3dvg.geometry.levelling.finding import Levelling, levellings, settle
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.appearance import AppearanceModel
from cross3dvg.grounding.by_level import find_by_level
from cross3dvg.grounding.furniture_sizes import log_confidence, rooms_in, size_evidence
from cross3dvg.models.protocol import Model
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.levelling import known_unit, naming
from cross3dvg.scans.scan import Scan

CONFIDENCE_WEIGHT = 4.0
WORTH_A_TRY = 1.0
"""Another scale is tried when it comes within these log odds of a named unit."""
BENEFIT_OF_DOUBT = 1.0
"""It must then win by these, since a room's furniture may just be large or small."""
SAME_SCALE, NEAR_A_UNIT = 0.05, 0.28
"""Logarithms. Close to a named unit, unusual furniture is likelier than an unusual scale."""
MOST_SCALES = 3
RECOGNISABLE = 0.9
"""At a scale that is wrong by more than this logarithm, the objects' names say nothing of the true one."""


@dataclass(frozen=True, eq=False)
class Trial:
    """The objects as found with one way up and one scale."""

    levelling: Levelling
    scale: float
    room: RoomFrame
    scan: Scan
    table: ObjectTable
    rooms: float
    """As the first trial counted them. A building is furnished alike, so it says no more of its scale than a room."""

    @classmethod
    def run(cls, model: Model, scan: Scan, levelling: Levelling, scale: float, rooms: float | None = None) -> "Trial":
        room = levelling.room_frame(scale)
        placed = scan.in_room_frame(room)
        # A scan in no named unit was made from pictures. Only the finder sees its walls mended.
        is_from_pictures = levelling.is_room and scale not in METRES_IN.values()
        searched = replace(placed, points=with_single_walls(placed.points)) if is_from_pictures else placed
        table = find_by_level(model, searched, room.floors)
        return cls(levelling, scale, room, placed, table, rooms or rooms_in(table))

    @property
    def merit(self) -> float:
        """Log odds against other trials of the same scan."""
        merit = np.log(self.levelling.up_probability) + CONFIDENCE_WEIGHT * log_confidence(self.table, self.scale)
        if (odds := self.levelling.scale_odds) is not None:
            merit += odds.log_odds_of(self.scale)
        return float(merit + size_evidence(self.table, self.room.floors, np.ones(1))[0] / self.rooms)

    def suggested_scale(self) -> float:
        """By the room's shape and the furniture's sizes together."""
        if (odds := self.levelling.scale_odds) is None:
            return self.scale
        factors = odds.scales / self.scale
        evidence = size_evidence(self.table, self.room.floors, factors) / self.rooms
        evidence *= np.abs(np.log(factors)) < RECOGNISABLE
        # Searching a building again costs too much to do on a slight doubt.
        evidence -= WORTH_A_TRY / self.rooms * (odds.scales == self.scale) * (self.scale in METRES_IN.values())
        return odds.likeliest(evidence)


def find_objects(
    model: Model, scan: Scan, align: bool, up: Up | None, unit: str | float | None, name: object
) -> tuple[ObjectTable, RoomFrame, Scan]:
    """The objects, the room frame, and the scan in it. Messages name the input as `name`."""
    with naming(name):
        if align:
            best = best_trial(by_shape(model), scan, up, unit)
            table, room, scan = best.table, best.room, best.scan
        else:
            room = settle(scan.points, stated_frame(up, known_unit(scan, unit)))
            scan = scan.in_room_frame(room)
            table = find_by_level(by_shape(model), scan, room.floors)
        if isinstance(model, AppearanceModel):
            notes: list[str] = []
            table = model.look(scan, table, room.floors, notes)
            room = replace(room, notes=(*room.notes, *notes))
    return table, room, scan


def by_shape(model: Model) -> Model:
    """The model without its look at pictures, which is too slow to take more than once."""
    return model.base if isinstance(model, AppearanceModel) else model


def best_trial(model: Model, scan: Scan, up: Up | None, unit: str | float | None) -> Trial:
    ways_up = levellings(scan.points, up, known_unit(scan, unit), scan.usual_up, scan.usual_unit)
    likeliest = next(ways_up)
    best = Trial.run(model, scan, likeliest, likeliest.scale)
    # A second guess may be so wrong that the finder refuses it.
    with suppress(InputError):
        for other in ways_up:
            best = max(best, Trial.run(model, scan, other, other.scale, best.rooms), key=lambda trial: trial.merit)
    latest, tried = best, [best.scale]
    with suppress(InputError):
        while len(tried) < MOST_SCALES:
            scale, is_named = latest.suggested_scale(), best.scale in METRES_IN.values()
            if np.abs(np.log(np.divide(tried, scale))).min() < (NEAR_A_UNIT if is_named else SAME_SCALE):
                break
            tried.append(scale)
            latest = Trial.run(model, scan, best.levelling, scale, best.rooms)
            # One estimate refines another, but a named unit has to be beaten.
            is_refinement = {best.scale, scale}.isdisjoint(METRES_IN.values())
            best = latest if is_refinement or latest.merit > best.merit + BENEFIT_OF_DOUBT * is_named else best
    return best
