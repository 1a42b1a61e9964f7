"""The finder's training examples: a rescanned room cut into superpoints once, then turned and cropped many times."""

from dataclasses import dataclass, fields, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from cross3dvg.geometry.boxes import Bounds, enclosing
from cross3dvg.geometry.levelling import floor_height
from cross3dvg.models.finder.superpoints import MIDPOINT, TENSOR_AS_MATRIX, Cloud, Superpoints
from cross3dvg.synthetic.rooms.labelled import TURNS, UNLABELLED, Room, turn_matrix
from cross3dvg.synthetic.scanners.rescanning import COARSE_SHARE, majorities, rescan

CROP_SUPERPOINTS = (350, 850)
MATRIX_AS_TENSOR = [0, 4, 8, 1, 2, 5]


@dataclass(frozen=True, eq=False)
class View:
    name: str
    superpoints: Superpoints
    rows: Int[np.ndarray, " superpoints"]
    """The object that most of each superpoint belongs to, or UNLABELLED."""
    purity: Float[np.ndarray, " superpoints"]
    labels: tuple[str, ...]
    bounds: Bounds
    """NaN for objects that are out of view."""


def view_of(
    room: Room, thresholds: tuple[float, float], rng: np.random.Generator, coarse_share: float = COARSE_SHARE
) -> View:
    """Cut into superpoints at a threshold within this range."""
    points, rows, bounds = rescan(room, rng, coarse_share, _segments)
    floor = np.array([0, 0, floor_height(points)], np.float32)
    points, bounds = points - floor, bounds - np.tile(floor, 2)
    superpoints, superpoint_of = Cloud(points).superpoints(np.exp(rng.uniform(*np.log(thresholds))))
    winners, purity = majorities(superpoint_of, rows)
    winners[np.isnan(bounds[winners, 0])] = UNLABELLED
    return View(room.name, superpoints, winners, purity, room.labels, bounds)


def _segments(points: np.ndarray, threshold: float) -> np.ndarray:
    cloud = Cloud(points)
    return cloud.superpoint_of_voxels(threshold)[cloud.voxels.of_point]


def varied(view: View, rng: np.random.Generator) -> View:
    """The view cropped, with some objects gone, turned, mirrored and scaled."""
    superpoints = view.superpoints
    distances = np.abs(superpoints.centers[:, :2] - rng.choice(superpoints.centers)[:2]).max(1)
    kept = distances <= np.sort(distances)[: rng.integers(*CROP_SUPERPOINTS)][-1]
    if rng.random() < 0.5:
        thinned = kept & (rng.random(len(view.labels) + 1) > 0.12)[view.rows]
        kept = thinned if thinned.sum() > kept.sum() / 2 else kept
    return _moved(
        _cropped(view, kept), turn_matrix(*TURNS[rng.integers(8)]), rng.uniform(0.94, 1.06), rng.normal(0, 0.03)
    )


def _cropped(view: View, kept: Bool[np.ndarray, " superpoints"]) -> View:
    superpoints = Superpoints(*(getattr(view.superpoints, field.name)[kept] for field in fields(Superpoints)))
    renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)
    rows, bounds = view.rows[kept], view.bounds.copy()
    for row in np.setdiff1d(view.rows[~kept], [UNLABELLED]):
        left = superpoints.bounds[rows == row].reshape(-1, 3)
        bounds[row] = (
            np.clip(enclosing(left), np.tile(bounds[row, :3], 2), np.tile(bounds[row, 3:], 2)) if len(left) else np.nan
        )
    seen = enclosing(superpoints.bounds.reshape(-1, 3))
    bounds[((bounds[:, :3] > seen[3:]) | (bounds[:, 3:] < seen[:3])).any(1) & ~np.isin(range(len(bounds)), rows)] = (
        np.nan
    )
    superpoints = replace(superpoints, touching=renumbered[superpoints.touching])
    return replace(view, superpoints=superpoints, rows=rows, purity=view.purity[kept], bounds=bounds)


def _moved(view: View, turn: Float[np.ndarray, "3 3"], scale: float, lift: float) -> View:
    scaled, shift = turn * np.float32(scale), np.array([0, 0, lift], np.float32)

    def moved_bounds(bounds: Bounds) -> Bounds:
        first, second = bounds[:, :3] @ scaled + shift, bounds[:, 3:] @ scaled + shift
        return np.hstack([np.minimum(first, second), np.maximum(first, second)])

    old = view.superpoints
    of_samples, of_contacts = np.eye(7, dtype=np.float32), np.eye(MIDPOINT + 3, dtype=np.float32)
    of_samples[:3, :3], of_samples[3:6, 3:6], of_contacts[MIDPOINT:, MIDPOINT:] = scaled, turn, scaled
    contacts = (old.contacts.reshape(-1, MIDPOINT + 3) @ of_contacts).reshape(old.contacts.shape)
    contacts[..., -1] += shift[2]
    superpoints = Superpoints(
        centers=old.centers @ scaled + shift,
        bounds=moved_bounds(old.bounds),
        areas=old.areas * np.float32(scale**2),
        facing=old.facing[:, TENSOR_AS_MATRIX] @ np.kron(turn, turn)[:, MATRIX_AS_TENSOR],
        shape=old.shape * np.array([scale, scale, scale, 1], np.float32),
        samples=(old.samples.reshape(-1, 7) @ of_samples).reshape(old.samples.shape),
        touching=old.touching,
        contacts=contacts,
        tints=old.tints,
    )
    return replace(view, superpoints=superpoints, bounds=moved_bounds(view.bounds))
