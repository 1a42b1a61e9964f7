"""Which way is up and how long a unit is: the scorers' evidence, weighed with what files usually hold."""

import numpy as np

from cross3dvg.geometry.conventions import AXIS_TURNS, METRES_IN, Direction, Rotation
from cross3dvg.geometry.levelling.features import LOG_STEP, ROOM_SIZES, room_size, size_features, up_features
from cross3dvg.geometry.levelling.floor import floor_level
from cross3dvg.geometry.levelling.scorers import log_chances, normalised
from cross3dvg.geometry.levelling.surface import Surface

ALONG, NEAR = np.cos(np.radians([5, 35]))
LOG_ODDS_ALONG_AN_AXIS = 2.0
"""Most scanners know gravity, and put it along one of their axes."""
LOG_ODDS_NEAR_THE_USUAL_AXIS = 1.0
"""This counts twice for a direction that is along it too."""

UNIT_CHANCES = {"metres": 0.7, "centimetres": 0.12, "millimetres": 0.12, "feet": 0.03, "inches": 0.02}
OTHER_SCALE_CHANCE = 1e-4
"""Of each step of `ROOM_SIZES`, for a scan made from photographs alone."""
USUAL_UNIT_ODDS = 10
IMPOSSIBLE = -30.0


def choose_up(tiles: list[Surface], axes: Rotation, usual_up: str) -> tuple[Direction, float]:
    """The likeliest of the six directions along `axes`, and its probability."""
    directions = np.concatenate([axes, -axes])
    log_odds = np.mean([log_chances("up", up_features(tile.turned(axes))) for tile in tiles], axis=0)
    log_odds += LOG_ODDS_ALONG_AN_AXIS * (np.abs(directions).max(1) > ALONG)
    log_odds += LOG_ODDS_NEAR_THE_USUAL_AXIS * np.digitize(directions @ AXIS_TURNS[usual_up][2], [NEAR, ALONG])
    return directions[log_odds.argmax()], float(np.exp(normalised(log_odds).max()))


def choose_unit(level_tiles: list[Surface], usual_unit: float | None) -> tuple[float, float]:
    """Metres in one unit, and the probability of that: a named unit where one fits, or else an estimate."""
    curves = [_scale_curve(tile) for tile in level_tiles]

    def evidence(log_scales: np.ndarray) -> np.ndarray:
        return np.mean([np.interp(log_scales, *curve, left=IMPOSSIBLE, right=IMPOSSIBLE) for curve in curves], axis=0)

    log_scales = np.arange(curves[0][0][0], curves[0][0][-1], LOG_STEP)
    any_scale = evidence(log_scales)
    named = np.array([METRES_IN[name] for name in UNIT_CHANCES])
    priors = np.array(list(UNIT_CHANCES.values())) * np.where(named == usual_unit, USUAL_UNIT_ODDS, 1)

    scales = np.r_[named, np.exp(np.exp(normalised(any_scale)) @ log_scales)]
    log_odds = np.r_[evidence(np.log(named)), np.logaddexp.reduce(any_scale)] + np.log([*priors, OTHER_SCALE_CHANCE])
    return float(scales[log_odds.argmax()]), float(np.exp(normalised(log_odds).max()))


def _scale_curve(level: Surface) -> tuple[np.ndarray, np.ndarray]:
    """Logarithms of metres a unit, rising, and of their probabilities."""
    floor = floor_level(level)
    return np.log(ROOM_SIZES / room_size(level, floor)[0]), log_chances("size", size_features(level, floor))
