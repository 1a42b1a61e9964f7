"""The last step of levelling: given the turn and the scale, find the floors, place the origin, and say so."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import centers, sizes, turn_about_z
from cross3dvg.geometry.conventions import AXIS_TURNS, Rotation, nearest_axis, shortest_turn, unit_name
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.levelling.floor import floor_level
from cross3dvg.geometry.levelling.storeys import find_floors, may_have_levels
from cross3dvg.geometry.levelling.surface import (
    MOST_TILES,
    SurfaceSamples,
    Survey,
    robust_bounds,
    sample_evenly,
)
from cross3dvg.geometry.room_frame import RoomFrame

KEPT_TILT, KEPT_TURN = 2.0, 3.0
"""Degrees within which an input counts as level and aligned, and is left so."""
KEPT_RISE = 0.3
"""Metres: a wide floor that rises by more is levelled, however slight its tilt."""
NO_TILT = 0.3
"""Degrees: less is within the error of the fit."""
ONE_STOREY = (-1.5, 3.3)
"""Metres. A cloud within these heights has one storey."""
FINE_SPACING = 0.13
"""Fine enough to tell a floor from the ceiling under it."""
TALLEST_BUILDING = 1000.0


def place(
    cloud: Survey, rotation: Rotation, scale: float, doubts: tuple[str, ...] = (), is_room: bool = True
) -> RoomFrame:
    bounds, floors = robust_bounds(cloud.probe @ rotation.T), Floors()
    if is_room and cloud.tiles:
        surface = SurfaceSamples.joined(cloud.tiles).turned(rotation)
        bounds[2] = floor_level(surface)
        floors = _floors(cloud, surface, rotation, scale, np.r_[centers(bounds)[:2], bounds[2]])
        lowest = floors.levels[0]
        bounds[2] += lowest / scale
        floors = Floors(floors.rectangles - [0, 0, 0, 0, lowest])
    origin = cloud.origin + np.r_[centers(bounds)[:2], bounds[2]] @ rotation
    tilt, turn = _tilt_and_turn(rotation)
    facts = [
        f"Up is {nearest_axis(rotation[2])}" + (f", tilted {tilt:.1f}°" if tilt else ""),
        f"walls at {turn:.1f}°" if turn else "walls along the axes",
        f"in {unit_name(scale)}",
        "{:.1f} × {:.1f} × {:.1f} m.".format(*scale * sizes(bounds)),
    ]
    notes = ("; ".join(facts), *_about_floors(floors), *doubts)
    return replace(RoomFrame.from_parts(rotation, scale, origin, notes), floors=floors)


def _floors(
    cloud: Survey, surface: SurfaceSamples, rotation: Rotation, scale: float, origin: Float[np.ndarray, "3"]
) -> Floors:
    low, high = scale * (robust_bounds(cloud.probe @ rotation.T)[[2, 5]] - origin[2])
    if high - low > TALLEST_BUILDING:
        return Floors()
    coarse = surface.placed(origin, scale)
    is_a_room = ONE_STOREY[0] < low and high < ONE_STOREY[1] and len(cloud.tiles) < MOST_TILES
    if is_a_room and not may_have_levels(coarse):
        return Floors()
    fine = sample_evenly(cloud.points, FINE_SPACING / scale).turned(rotation).placed(origin, scale)
    return find_floors(fine if len(fine.points) > len(coarse.points) else coarse)


def _about_floors(floors: Floors) -> list[str]:
    if len(floors.levels) == 1:
        return []
    storeys = f"{len(floors.heights)} storeys" if len(floors.heights) > 1 else "One storey"
    return [f"{storeys}, with floors at {', '.join(f'{level:.2f}' for level in floors.levels)} m."]


def _tilt_and_turn(rotation: Rotation) -> tuple[float, float]:
    """Degrees from the nearest input axis to up, and then about up to the walls."""
    about_up = rotation @ shortest_turn(rotation[2]).T
    tilt = np.arccos(min(np.abs(rotation[2]).max(), 1.0))
    return float(np.degrees(tilt)), float(np.degrees(np.arctan2(about_up[0, 1], about_up[0, 0])))


def without_slight_turns(rotation: Rotation, width: float) -> Rotation:
    """An input that is level or aligned already keeps its own axes, so that its boxes follow them exactly."""
    tilt, turn = _tilt_and_turn(rotation)
    exact = AXIS_TURNS[nearest_axis(rotation[2])]
    if width * np.sin(np.radians(tilt)) > KEPT_RISE:
        return rotation
    if tilt < KEPT_TILT and abs(turn) < KEPT_TURN:
        return exact
    return turn_about_z(-np.radians(turn)) @ exact if tilt < NO_TILT else rotation
