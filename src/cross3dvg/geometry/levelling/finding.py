"""From a cloud to its room frame, step by step."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cross3dvg.errors import InputError, RoomFrameError
from cross3dvg.geometry.boxes import Points, centers, sizes
from cross3dvg.geometry.conventions import (
    METRES_IN,
    Direction,
    Rotation,
    Up,
    axis_name,
    parse_unit,
    parse_up,
    shortest_turn,
)
from cross3dvg.geometry.levelling.axes import axes_about, candidate_axes, facing_shares
from cross3dvg.geometry.levelling.choices import ScaleOdds, rank_ups
from cross3dvg.geometry.levelling.floor import axes_on_floor, floor_level
from cross3dvg.geometry.levelling.placing import place, without_slight_turns
from cross3dvg.geometry.levelling.surface import MIN_POINTS, SurfaceSamples, Survey, robust_bounds, survey
from cross3dvg.geometry.room_frame import RoomFrame

LEAST_FACING_SHARE = 0.1
"""Of a room's area, at least this much faces its three axes; on a ball, 0.05 does."""
LEAST_ACROSS_SHARE = 0.04
"""And this much stands across the main one, unlike a sheet or a landscape."""
LEAST_FLATNESS = 0.05
"""Points that fill a volume have less."""
LEAST_FURNITURE_SHARE, BOX_FACING_SHARE = 0.005, 0.8
SURE = 0.9
MOST_TILT_FROM_A_VECTOR = np.cos(np.radians(3))
"""A measured up is fitted to the floor only where the two nearly agree."""


@dataclass(frozen=True, eq=False)
class Levelling:
    """One way up that a cloud may have, and the scale that its shape then suggests."""

    cloud: Survey
    rotation: Rotation
    scale: float
    up_probability: float = 1.0
    scale_odds: ScaleOdds | None = None
    """None if the unit was stated."""
    is_room: bool = True

    def room_frame(self, scale: float | None = None) -> RoomFrame:
        """At the suggested scale, or at another."""
        scale = scale or self.scale
        if not self.is_room:
            return place(self.cloud, self.rotation, scale, ("Taken as stated: it does not look like a room.",), False)
        width = scale * sizes(robust_bounds(self.cloud.probe @ self.rotation.T)).max()
        return place(self.cloud, without_slight_turns(self.rotation, width), scale, tuple(self._doubts(scale)))

    def _doubts(self, scale: float) -> Iterator[str]:
        if self.up_probability < SURE:
            yield "Up is uncertain: if it is wrong, state it."
        if self.scale_odds is not None and scale not in METRES_IN.values():
            yield "No usual unit fits, so the scale is estimated from heights: if you know the unit, state it."
        elif self.scale_odds is not None and self.scale_odds.certainty < SURE:
            yield "The unit is uncertain: if it is wrong, state it."


def find_room_frame(
    points: Points,
    *,
    up: Up | None = None,
    unit: str | float | None = None,
    usual_up: str | None = None,
    usual_unit: str | None = None,
) -> RoomFrame:
    """The room frame: metres, z up, the lowest floor at zero, walls along x and y, and the room around the origin.

    `up` and `unit` are the user's word; `usual_up` and `usual_unit` are the format's convention. The points must be
    finite. Raises RoomFrameError for what is not a room, unless both `up` and `unit` are given.
    """
    return next(levellings(points, up, unit, usual_up, usual_unit)).room_frame()


def levellings(
    points: Points, up: Up | None, unit: str | float | None, usual_up: str | None, usual_unit: str | None
) -> Iterator[Levelling]:
    """The likeliest first; then, where up is uncertain, the runner-up. Each is worked out when it is asked for."""
    hint = parse_up((usual_up or "+z") if up is None else up)
    scale = None if unit is None else parse_unit(unit)
    cloud = _survey_of(points)
    try:
        surface, candidates = _room_surface(cloud, hint)
    except InputError as error:
        if up is None or scale is None:
            raise RoomFrameError(
                f"does not look like a room: {error}; to use it anyway, state up and the unit"
            ) from None
        yield Levelling(cloud, shortest_turn(hint), scale, is_room=False)
        return

    likely_scale = scale or (parse_unit(usual_unit) if usual_unit else None)
    is_measured = up is not None and axis_name(up) is None
    ups = [(hint, 1.0)] if is_measured else rank_ups(cloud.tiles, candidates, hint, up is not None, likely_scale)
    if ups[0][1] < SURE and _is_bare(surface.turned(candidates[0])):
        raise RoomFrameError("cannot tell which way is up, since the room is a bare box; state it")
    for rough_up, probability in ups[: 1 if ups[0][1] >= SURE else 2]:
        rotation = axes_on_floor(surface, rough_up)
        if is_measured and rotation[2] @ hint < MOST_TILT_FROM_A_VECTOR:
            rotation = axes_about(surface, hint)
        if scale is None:
            odds = ScaleOdds.of([tile.turned(rotation) for tile in cloud.tiles], likely_scale)
            yield Levelling(cloud, rotation, odds.likeliest(), probability, odds)
        else:
            yield Levelling(cloud, rotation, scale, probability)


def settle(points: Points, stated: RoomFrame) -> RoomFrame:
    """The stated turn and scale, with the floors found, the lowest at zero, and the room around the origin."""
    return replace(place(_survey_of(points), stated.rotation, stated.scale), notes=stated.notes)


def floor_height(points: Points) -> float:
    """The z of the floor of a cloud whose z is up, or of its lowest things where it has no floor."""
    cloud = _survey_of(points)
    floor = floor_level(SurfaceSamples.joined(cloud.tiles)) if cloud.tiles else robust_bounds(cloud.probe)[2]
    return float(cloud.origin[2] + floor)


def _survey_of(points: Points) -> Survey:
    if not len(points):
        raise InputError("holds no points")
    return survey(points)


def _room_surface(cloud: Survey, hint: Direction) -> tuple[SurfaceSamples, list[Rotation]]:
    if not cloud.tiles and len(cloud.probe) < MIN_POINTS:
        raise InputError(f"it has fewer than {MIN_POINTS} distinct points")
    if not cloud.tiles:
        raise InputError("its points lie in one plane or line, or are on no room's scale")
    surface = SurfaceSamples.joined(cloud.tiles)
    candidates = candidate_axes(surface, hint)
    axes = candidates[0]
    shares = facing_shares(surface, axes)
    if shares.sum() < LEAST_FACING_SHARE or surface.flatness.mean() < LEAST_FLATNESS:
        raise InputError("it has no floor or walls")
    is_across = np.abs(surface.normals @ axes[shares.argmax()]) < 0.5
    if np.average(is_across, weights=surface.areas) < LEAST_ACROSS_SHARE:
        raise InputError("it is one sheet, like open ground, with no walls or furniture")
    return surface, candidates


def _is_bare(aligned: SurfaceSamples) -> bool:
    bounds = robust_bounds(aligned.points)
    is_inside = (np.abs(aligned.points - centers(bounds)) < 0.45 * sizes(bounds)).all(1)
    return bool(is_inside.mean() < LEAST_FURNITURE_SHARE and facing_shares(aligned, np.eye(3)).sum() > BOX_FACING_SHARE)
