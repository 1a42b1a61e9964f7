"""Which way is up and how long a unit is: the scorers' evidence, weighed with what files usually hold."""

import numpy as np

from cross3dvg.geometry.conventions import AXIS_TURNS, METRES_IN, Direction, Rotation
from cross3dvg.geometry.levelling.features import ROOM_SIZES, UP_CHOICES, room_size, size_features, up_features
from cross3dvg.geometry.levelling.floor import floor_level
from cross3dvg.geometry.levelling.scorers import log_chances, normalised
from cross3dvg.geometry.levelling.surface import Surface

ALONG, ROUGHLY_ALONG, NEAR = np.cos(np.radians([3, 15, 35]))
LOG_ODDS_OF_ANY_AXIS = np.array([0, 1.5, 2.5])
"""For a direction off every input axis, roughly along one, or along one: most scanners know gravity."""
LOG_ODDS_OF_USUAL_AXIS = np.array([0, 1.0, 2.0])
"""For a direction off the format's up axis, near it, or along it."""
CONTENDING = 6.0
"""Directions within this of the best log odds are also judged by the size that the room would have."""

UNIT_CHANCES = {"metres": 0.5, "centimetres": 0.2, "millimetres": 0.2, "feet": 0.04, "inches": 0.04}
OTHER_SCALE_CHANCE = 3e-4
"""Of each step of `ROOM_SIZES`, for a scan made from photographs alone."""
USUAL_UNIT_ODDS = 10
IMPOSSIBLE = -30.0


def choose_up(
    tiles: list[Surface], axes: Rotation, usual_up: Direction, usual_unit: float | None
) -> tuple[Direction, float]:
    """The likeliest of the six directions along `axes`, and its probability."""
    directions = np.concatenate([axes, -axes])
    log_odds = np.mean([log_chances("up", up_features(tile.turned(axes))) for tile in tiles], axis=0)
    log_odds += LOG_ODDS_OF_ANY_AXIS[np.digitize(np.abs(directions).max(1), [ROUGHLY_ALONG, ALONG])]
    log_odds += LOG_ODDS_OF_USUAL_AXIS[np.digitize(directions @ usual_up, [NEAR, ALONG])]
    contenders = np.flatnonzero(log_odds > log_odds.max() - CONTENDING)
    directions, log_odds = directions[contenders], log_odds[contenders]
    if len(contenders) > 1:
        # A closet on its side looks like a room, but like one in no known unit.
        for row, choice in enumerate(contenders):
            frame = AXIS_TURNS[UP_CHOICES[choice]] @ axes
            log_odds[row] += np.logaddexp.reduce(_scale_odds([tile.turned(frame) for tile in tiles], usual_unit)[1])
    return directions[log_odds.argmax()], float(np.exp(normalised(log_odds).max()))


def choose_unit(level_tiles: list[Surface], usual_unit: float | None) -> tuple[float, float]:
    """Metres in one unit, and the probability of that: a named unit where one fits, or else an estimate."""
    scales, log_odds = _scale_odds(level_tiles, usual_unit)
    return float(scales[log_odds.argmax()]), float(np.exp(normalised(log_odds).max()))


def _scale_odds(level_tiles: list[Surface], usual_unit: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The named units and then the best other scale, in metres, with their log odds."""
    curves = [_scale_curve(tile) for tile in level_tiles]

    def evidence(log_scales: np.ndarray) -> np.ndarray:
        return np.mean([np.interp(log_scales, *curve, left=IMPOSSIBLE, right=IMPOSSIBLE) for curve in curves], axis=0)

    priors = {METRES_IN[name]: chance for name, chance in UNIT_CHANCES.items()}
    if usual_unit is not None:
        priors[usual_unit] = USUAL_UNIT_ODDS * priors[1.0]
    log_scales = curves[0][0]
    any_scale = evidence(log_scales)
    scales = np.array([*priors, np.exp(np.exp(normalised(any_scale)) @ log_scales)])
    fits = np.r_[evidence(np.log(scales[:-1])), np.logaddexp.reduce(any_scale)]
    return scales, fits + np.log([*priors.values(), OTHER_SCALE_CHANCE])


def _scale_curve(level: Surface) -> tuple[np.ndarray, np.ndarray]:
    """Logarithms of metres a unit, rising, and of their probabilities."""
    floor = floor_level(level)
    return np.log(ROOM_SIZES / room_size(level, floor)[0]), log_chances("size", size_features(level, floor))
