"""From a cloud to its room frame, step by step."""

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Points, centers, sizes
from cross3dvg.geometry.conventions import (
    AXIS_TURNS,
    METRES_IN,
    Direction,
    Rotation,
    Up,
    nearest_axis,
    parse_unit,
    parse_up,
    shortest_turn,
    unit_name,
)
from cross3dvg.geometry.levelling.axes import facing_shares, main_axes, turn_about_z
from cross3dvg.geometry.levelling.choices import choose_unit, choose_up
from cross3dvg.geometry.levelling.floor import floor_level, frame_on_floor
from cross3dvg.geometry.levelling.surface import MIN_POINTS, Surface, Survey, robust_bounds, survey
from cross3dvg.geometry.room_frame import RoomFrame

LEAST_FACING_SHARE = 0.1
"""Of a room's area, at least this much faces its three axes; on a ball, 0.05 does."""
LEAST_ACROSS_SHARE = 0.04
"""And this much stands across the main one, unlike a sheet or a landscape."""
LEAST_FLATNESS = 0.05
"""Points that fill a volume have less."""
LEAST_FURNITURE_SHARE, BOX_FACING_SHARE = 0.005, 0.8
SURE = 0.9
MOST_TILT_FROM_STATED_UP = 35.0

KEPT_TILT, KEPT_TURN = 2.0, 3.0
"""Degrees within which an input counts as level and aligned, and is left so."""
KEPT_RISE = 0.3
"""Metres: a wide floor that rises by more is levelled, however slight its tilt."""
NO_TILT = 0.3
"""Degrees: less is within the error of the fit."""


def find_room_frame(
    points: Points,
    *,
    up: Up | None = None,
    unit: str | float | None = None,
    usual_up: str | None = None,
    usual_unit: str | None = None,
) -> RoomFrame:
    """The frame in metres with z up, the floor at zero, the walls along x and y, and the room around the origin.

    `up` and `unit` are the user's word; `usual_up` and `usual_unit` are the format's convention. The points must be
    finite. Raises InputError for what is not a room, unless both `up` and `unit` are given.
    """
    stated_up = None if up is None else parse_up(up)
    scale = None if unit is None else parse_unit(unit)
    cloud = _survey_of(points)
    try:
        surface, axes = _room_surface(cloud)
    except InputError as error:
        if stated_up is None or scale is None:
            raise InputError(f"does not look like a room: {error}; to use it anyway, give --up and --unit") from None
        return _placed(
            cloud, shortest_turn(stated_up), scale, None, ("Taken as stated: it does not look like a room.",)
        )

    doubts: list[str] = []
    likely_scale = scale or (parse_unit(usual_unit) if usual_unit else None)
    if stated_up is None:
        rough_up, chance = choose_up(cloud.tiles, axes, parse_up(usual_up or "+z"), likely_scale)
        doubts += _doubts_of_up(surface, axes, chance)
    else:
        rough_up = _axis_near(axes, stated_up)
    rotation = frame_on_floor(surface, rough_up)
    if scale is None:
        scale, chance = choose_unit([tile.turned(rotation) for tile in cloud.tiles], likely_scale)
        doubts += _doubts_of_unit(scale, chance)
    rotation = _without_slight_turns(rotation, scale * sizes(robust_bounds(cloud.probe @ rotation.T)).max())
    return _placed(cloud, rotation, scale, floor_level(surface.turned(rotation)), tuple(doubts))


def floor_height(points: Points) -> float:
    """The z of the floor of a cloud whose z is up, or of its lowest things where it has no floor."""
    cloud = _survey_of(points)
    floor = floor_level(Surface.joined(cloud.tiles)) if cloud.tiles else robust_bounds(cloud.probe)[2]
    return float(cloud.origin[2] + floor)


def _survey_of(points: Points) -> Survey:
    if not len(points):
        raise InputError("holds no points")
    return survey(points)


def _room_surface(cloud: Survey) -> tuple[Surface, Rotation]:
    if not cloud.tiles and len(cloud.probe) < MIN_POINTS:
        raise InputError(f"it has fewer than {MIN_POINTS} distinct points")
    if not cloud.tiles:
        raise InputError("its points lie in one plane or line, or are on no room's scale")
    surface = Surface.joined(cloud.tiles)
    axes = main_axes(surface)
    shares = facing_shares(surface, axes)
    if shares.sum() < LEAST_FACING_SHARE or surface.flatness.mean() < LEAST_FLATNESS:
        raise InputError("it has no floor or walls")
    is_across = np.abs(surface.normals @ axes[shares.argmax()]) < 0.5
    if np.average(is_across, weights=surface.areas) < LEAST_ACROSS_SHARE:
        raise InputError("it is one sheet, like open ground, with no walls or furniture")
    return surface, axes


def _doubts_of_up(surface: Surface, axes: Rotation, chance: float) -> list[str]:
    if chance >= SURE:
        return []
    if _is_bare(surface.turned(axes)):
        raise InputError("cannot tell which way is up, since the room is a bare box; give --up")
    return [f"Up is uncertain ({chance:.0%}): if it is wrong, give --up."]


def _doubts_of_unit(scale: float, chance: float) -> list[str]:
    if scale not in METRES_IN.values():
        return ["No usual unit fits, so the scale is estimated from heights: if you know it, give --unit."]
    return [] if chance >= SURE else [f"The unit is uncertain ({chance:.0%}): if it is wrong, give --unit."]


def _is_bare(aligned: Surface) -> bool:
    bounds = robust_bounds(aligned.points)
    is_inside = (np.abs(aligned.points - centers(bounds)) < 0.45 * sizes(bounds)).all(1)
    return bool(is_inside.mean() < LEAST_FURNITURE_SHARE and facing_shares(aligned, np.eye(3)).sum() > BOX_FACING_SHARE)


def _axis_near(axes: Rotation, stated: Direction) -> Direction:
    """The room's axis nearest to the stated one, which picks a side but leaves the tilt to be found."""
    nearest = max(np.concatenate([axes, -axes]), key=lambda axis: axis @ stated)
    return nearest if nearest @ stated > np.cos(np.radians(MOST_TILT_FROM_STATED_UP)) else stated


def _tilt_and_turn(rotation: Rotation) -> tuple[float, float]:
    """Degrees from the nearest input axis to up, and then about up to the walls."""
    about_up = rotation @ shortest_turn(rotation[2]).T
    tilt = np.arccos(min(np.abs(rotation[2]).max(), 1.0))
    return float(np.degrees(tilt)), float(np.degrees(np.arctan2(about_up[0, 1], about_up[0, 0])))


def _without_slight_turns(rotation: Rotation, width: float) -> Rotation:
    """An input that is level or aligned already keeps its own axes, so that its boxes follow them exactly."""
    tilt, turn = _tilt_and_turn(rotation)
    exact = AXIS_TURNS[nearest_axis(rotation[2])]
    if width * np.sin(np.radians(tilt)) > KEPT_RISE:
        return rotation
    if tilt < KEPT_TILT and abs(turn) < KEPT_TURN:
        return exact
    return turn_about_z(np.radians(turn)) @ exact if tilt < NO_TILT else rotation


def _placed(cloud: Survey, rotation: Rotation, scale: float, floor: float | None, doubts: tuple[str, ...]) -> RoomFrame:
    bounds = robust_bounds(cloud.probe @ rotation.T)
    bounds[2] = bounds[2] if floor is None else floor
    origin = cloud.origin + np.r_[centers(bounds)[:2], bounds[2]] @ rotation
    tilt, turn = _tilt_and_turn(rotation)
    facts = [
        f"Up is {nearest_axis(rotation[2])}" + (f", tilted {tilt:.1f}°" if tilt else ""),
        f"walls at {turn:.1f}°" if turn else "walls along the axes",
        f"in {unit_name(scale)}",
        "{:.1f} × {:.1f} × {:.1f} m.".format(*scale * sizes(bounds)),
    ]
    return RoomFrame.from_parts(rotation, scale, origin, ("; ".join(facts), *doubts))
