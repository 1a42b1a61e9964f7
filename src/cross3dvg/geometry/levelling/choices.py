"""Which way is up and how long a unit is: the scorers' evidence, weighed with what files usually hold."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.conventions import AXIS_TURNS, METRES_IN, Direction, Rotation
from cross3dvg.geometry.levelling.axes import directions_along
from cross3dvg.geometry.levelling.features import ROOM_SIZES, UP_CHOICES, room_size, size_features, up_features
from cross3dvg.geometry.levelling.floor import floor_level
from cross3dvg.geometry.levelling.scorers import log_odds, normalised
from cross3dvg.geometry.levelling.surface import SurfaceSamples

ALONG, ROUGHLY_ALONG, NEAR = np.cos(np.radians([3, 15, 35]))
LOG_ODDS_OF_ANY_AXIS = np.array([0, 1.5, 2.5])
"""For a direction off every input axis, roughly along one, or along one: most scanners know gravity."""
LOG_ODDS_OF_USUAL_AXIS = np.array([0, 1.0, 2.0])
"""For a direction off the format's up axis, near it, or along it."""
CONTENDING = 6.0
"""Directions within this of the best log odds are also judged by the size that the room would have."""

UNIT_PRIORS = {"metres": 0.5, "centimetres": 0.2, "millimetres": 0.2, "feet": 0.08, "inches": 0.08}
OTHER_SCALE_PRIOR = 6e-3
"""Of a scale that is no named unit, as in a scan made from photographs alone."""
SCALE_STEP = 0.02
NEAR_A_UNIT = np.log(1.22)
"""A scale this near to a named unit cannot be told from it."""
PEAK_WIDTH, TRUST_IN_SHAPE = 0.6, 0.7
USUAL_UNIT_ODDS = 10
IMPOSSIBLE = -30.0


@dataclass(frozen=True, eq=False)
class ScaleOdds:
    """What the room's shape says of each scale that it may have. The named units come first."""

    scales: Float[np.ndarray, " scales"]
    """Metres in one unit."""
    log_odds: Float[np.ndarray, " scales"]

    @classmethod
    def of(cls, level_tiles: list[SurfaceSamples], usual_unit: float | None) -> "ScaleOdds":
        priors = {METRES_IN[name]: prior for name, prior in UNIT_PRIORS.items()}
        if usual_unit is not None:
            priors[usual_unit] = USUAL_UNIT_ODDS * priors[1.0]
        curves = [_scale_curve(tile) for tile in level_tiles]
        others = np.arange(curves[0][0][0], curves[0][0][-1], SCALE_STEP)
        others = others[np.abs(others[:, None] - np.log(list(priors))).min(1) > NEAR_A_UNIT]
        scales = np.r_[list(priors), np.exp(others)]
        fits = np.mean([np.interp(np.log(scales), *curve, IMPOSSIBLE, IMPOSSIBLE) for curve in curves], axis=0)
        return cls(scales, fits + np.log(np.r_[list(priors.values()), np.full(len(others), OTHER_SCALE_PRIOR)]))

    def likeliest(self, evidence: Float[np.ndarray, " scales"] | float = 0.0) -> float:
        """A named unit, or else the mean of the scales around the peak, which errs far less than the peak itself."""
        peak = int(np.argmax(self.log_odds + evidence))
        if peak < len(UNIT_PRIORS):
            return float(self.scales[peak])
        logs, odds = np.log(self.scales), TRUST_IN_SHAPE * self.log_odds + evidence
        around = np.abs(logs - logs[peak]) < PEAK_WIDTH
        around[: len(UNIT_PRIORS)] = False
        return float(np.exp(np.exp(normalised(odds[around])) @ logs[around]))

    def log_odds_of(self, scale: float) -> float:
        """Against the best scale."""
        return float(self.log_odds[np.abs(self.scales - scale).argmin()] - self.log_odds.max())

    @property
    def certainty(self) -> float:
        """The probability of the best scale against the other named units."""
        rivals = self.log_odds[: len(UNIT_PRIORS)]
        return float(np.exp(min(self.log_odds.max() - np.logaddexp.reduce(rivals), 0)))


def rank_ups(
    tiles: list[SurfaceSamples], candidates: list[Rotation], hint: Direction, is_stated: bool, usual_unit: float | None
) -> list[tuple[Direction, float]]:
    """The directions along the candidates that may be up, with their probabilities, likeliest first.

    `hint` is the format's usual up. If it is stated instead, only directions near it count.
    """
    directions, is_open = directions_along(candidates)
    if is_stated:
        is_open &= directions @ hint > NEAR
        if is_open.sum() < 2:
            return [(directions[is_open][0] if is_open.any() else hint, 1.0)]
    by_tile = [np.concatenate([up_features(tile.turned(axes)) for axes in candidates]) for tile in tiles]
    odds = np.mean([log_odds("up", features) for features in by_tile], axis=0)
    odds += LOG_ODDS_OF_ANY_AXIS[np.digitize(np.abs(directions).max(1), [ROUGHLY_ALONG, ALONG])]
    odds += LOG_ODDS_OF_USUAL_AXIS[np.digitize(directions @ hint, [NEAR, ALONG])]
    contenders = np.flatnonzero(is_open & (odds > odds[is_open].max() - CONTENDING))
    if len(contenders) > 1:
        # A closet on its side looks like a room, but like one in no known unit.
        for row in contenders:
            number, choice = divmod(row, len(UP_CHOICES))
            level = AXIS_TURNS[UP_CHOICES[choice]] @ candidates[number]
            odds[row] += ScaleOdds.of([tile.turned(level) for tile in tiles], usual_unit).log_odds.max()
    probabilities = np.exp(normalised(odds[contenders]))
    return [(directions[contenders[row]], float(probabilities[row])) for row in np.argsort(-probabilities)]


def _scale_curve(level: SurfaceSamples) -> tuple[np.ndarray, np.ndarray]:
    """Logarithms of metres a unit, rising, and of their probabilities."""
    floor = floor_level(level)
    return np.log(ROOM_SIZES / room_size(level, floor)[0]), normalised(log_odds("size", size_features(level, floor)))
