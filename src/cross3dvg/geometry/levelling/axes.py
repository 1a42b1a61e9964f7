"""The three directions that a room's surfaces follow."""

import numpy as np
from jaxtyping import Bool, Float

from cross3dvg.geometry.boxes import turn_about_z
from cross3dvg.geometry.conventions import Direction, Rotation, shortest_turn
from cross3dvg.geometry.levelling.surface import SurfaceSamples

FACING = np.cos(np.radians(10))
"""A normal faces a direction when the size of their dot product is above this."""
SAME_DIRECTION = np.cos(np.radians(12))
FLAT = 0.6
SEED_TRIES, MOST_SEEDS = 96, 5
LEAST_VOTES = 0.08
"""Of the flat area, this much must face a direction that no set of axes has yet, for another set to be tried."""
ROUGH_WIDTHS, FINE_WIDTHS = (8.0, 5.0), (5.0, 4.0, 3.0, 3.0)
"""Degrees: each step of a fit listens to the normals about this near to its last answer."""


def candidate_axes(surface: SurfaceSamples, hint: Direction | None = None) -> list[Rotation]:
    """Sets of three perpendicular directions that much area faces, the most faced first.

    A plain room has one. Each slope of a roof adds its own, which more area may face than faces the room's.
    """
    flat = surface.normals[surface.flatness >= min(float(np.median(surface.flatness)), FLAT)]
    voters = flat[:: max(len(flat) // (8 * SEED_TRIES), 1)]
    tries = voters[:: max(len(voters) // SEED_TRIES, 1)]
    votes = (np.abs(tries @ voters.T) > FACING).mean(1)
    found: list[Rotation] = []
    while len(found) < MOST_SEEDS and votes.max() > (LEAST_VOTES if found else 0):
        seed = tries[votes.argmax()].astype(float)
        found.append(axes_about(surface, fit_up(surface, seed, ROUGH_WIDTHS)))
        votes[np.abs(tries @ np.vstack([found[-1], seed]).T).max(1) > SAME_DIRECTION] = 0
    if hint is not None and np.abs(np.concatenate(found) @ hint).max() < SAME_DIRECTION:
        found.append(axes_about(surface, fit_up(surface, hint, ROUGH_WIDTHS)))
    return sorted(found, key=lambda axes: -facing_shares(surface, axes).sum())


def directions_along(candidates: list[Rotation]) -> tuple[Float[np.ndarray, "ups 3"], Bool[np.ndarray, " ups"]]:
    """Six directions for each set of axes, and whether each is new: not one of an earlier set's."""
    directions = np.concatenate([np.concatenate([axes, -axes]) for axes in candidates])
    return directions, ~np.tril(directions @ directions.T > SAME_DIRECTION, -1).any(1)


def facing_shares(surface: SurfaceSamples, axes: Rotation) -> np.ndarray:
    """For each axis, the share of the area that faces along it."""
    return surface.areas @ (np.abs(surface.normals @ axes.T.astype(np.float32)) > FACING) / surface.areas.sum()


def fit_up(surface: SurfaceSamples, up: Direction, widths: tuple[float, ...] = FINE_WIDTHS) -> Direction:
    """The direction near `up` that level surfaces face and upright ones lie along, whichever way those turn."""
    normals, weights = surface.normals, surface.areas * surface.flatness
    for width in widths:
        along = (normals @ up.astype(np.float32)) ** 2
        sharpness = np.float32(-0.5 / np.radians(width) ** 2)
        upright = np.exp(np.maximum(sharpness * along, -20))
        level = np.exp(np.maximum(sharpness * (1 - along), -20))
        scatter = (normals.T * (weights * (upright - level))) @ normals
        # The last term holds the answer still in any direction that no surface speaks for.
        fitted = np.linalg.eigh(scatter - 1e-3 * weights.sum() * np.outer(up, up)).eigenvectors[:, 0]
        up = fitted if fitted @ up > 0 else -fitted
    return up


def axes_about(surface: SurfaceSamples, up: Direction) -> Rotation:
    """The axes with this up whose x and y follow the walls: of four such, the nearest to the input's own axes."""
    upright = shortest_turn(up)
    return turn_about_z(wall_angle(surface, upright)).T @ upright


def wall_angle(surface: SurfaceSamples, upright: Rotation) -> float:
    """The commonest heading of upright surfaces, up to quarter turns: radians within 45 degrees of the x axis."""
    x, y, z = upright.astype(np.float32) @ surface.normals.T
    walls = np.abs(z) < np.sin(np.radians(15))
    # Four times the heading is the same for all four walls.
    phases = 4 * np.arctan2(y[walls], x[walls])
    weights = (surface.areas * surface.flatness)[walls]
    if not weights.any():
        return 0.0
    steps = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    votes = np.bincount(np.rint(phases / steps[1]).astype(int) % len(steps), weights, len(steps))
    smoothed = np.fft.irfft(np.fft.rfft(votes) * np.fft.rfft(_bell(steps, 4.0)))
    phase = steps[smoothed.argmax()]
    for width in FINE_WIDTHS[1:]:
        offsets = phases - np.float32(phase)
        near = weights * _bell(offsets, width)
        phase += np.arctan2(near @ np.sin(offsets), near @ np.cos(offsets))
    return float((phase + np.pi) % (2 * np.pi) - np.pi) / 4


def _bell(phases: np.ndarray, width: float) -> np.ndarray:
    return np.exp(np.maximum((np.cos(phases) - 1) / float(4 * np.radians(width)) ** 2, -20))
