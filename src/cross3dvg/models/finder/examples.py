"""The finder's training examples: a rescanned room cut into superpoints once, then turned and cropped many times."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from jaxtyping import Bool, Float, Int

from cross3dvg.geometry.boxes import Bounds, enclosing
from cross3dvg.geometry.levelling import floor_height
from cross3dvg.models.finder.headings import moved_bounds
from cross3dvg.models.finder.superpoints import Cloud, Superpoints
from cross3dvg.synthetic.rooms.labelled import TURNS, UNLABELLED, LabelledCloud, turn_matrix
from cross3dvg.synthetic.scanners.rescanning import majorities

CROP_SUPERPOINTS = (350, 850)
MISSING_SHARE = 0.12


@dataclass(frozen=True, eq=False)
class Cut:
    """A labelled cloud in superpoints."""

    name: str
    superpoints: Superpoints
    rows: Int[np.ndarray, " superpoints"]
    """The object that most of each superpoint belongs to, or UNLABELLED."""
    purity: Float[np.ndarray, " superpoints"]
    labels: tuple[str, ...]
    bounds: Bounds
    """NaN for objects that are out of view."""


def cut_up(labelled: LabelledCloud, thresholds: Sequence[tuple[float, float]], rng: np.random.Generator) -> list[Cut]:
    """One cut for each range of thresholds, with the floor at zero."""
    floor = np.array([0, 0, floor_height(labelled.points)], np.float32)
    cloud, bounds = Cloud(labelled.points - floor, labelled.colors), labelled.bounds - np.tile(floor, 2)
    cuts = []
    for extremes in thresholds:
        superpoints, superpoint_of = cloud.superpoints(np.exp(rng.uniform(*np.log(extremes))))
        winners, purity = majorities(superpoint_of, labelled.rows)
        winners[np.isnan(bounds[winners, 0])] = UNLABELLED
        cuts.append(Cut(labelled.name, superpoints, winners, purity, labelled.labels, bounds))
    return cuts


def segments(points: np.ndarray, threshold: float) -> np.ndarray:
    cloud = Cloud(points)
    return cloud.superpoint_of_voxels(threshold)[cloud.voxels.of_point]


def varied(cuts: Sequence[Cut], rng: np.random.Generator) -> list[Cut]:
    """Cuts of one cloud, cropped alike and less the same objects; each is turned and scaled in its own way."""
    middle, count = rng.choice(cuts[0].superpoints.centers)[:2], rng.integers(*CROP_SUPERPOINTS)
    distances = [np.abs(cut.superpoints.centers[:, :2] - middle).max(1) for cut in cuts]
    reach = np.sort(distances[0])[:count][-1]
    is_present = rng.random(len(cuts[0].labels) + 1) > rng.choice([0, MISSING_SHARE])
    results = []
    for cut, distance in zip(cuts, distances, strict=True):
        kept = distance <= max(reach, np.sort(distance)[: CROP_SUPERPOINTS[0] // 2][-1])
        thinned = kept & is_present[cut.rows]
        cropped = _cropped(cut, thinned if thinned.sum() > kept.sum() / 2 else kept)
        results.append(
            _moved(cropped, turn_matrix(*TURNS[rng.integers(8)]), rng.uniform(0.94, 1.06), rng.normal(0, 0.03))
        )
    return results


def _cropped(cut: Cut, kept: Bool[np.ndarray, " superpoints"]) -> Cut:
    superpoints = Superpoints(*(getattr(cut.superpoints, field.name)[kept] for field in fields(Superpoints)))
    renumbered = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)
    rows, bounds = cut.rows[kept], cut.bounds.copy()
    for row in np.setdiff1d(cut.rows[~kept], [UNLABELLED]):
        left = superpoints.bounds[rows == row].reshape(-1, 3)
        bounds[row] = (
            np.clip(enclosing(left), np.tile(bounds[row, :3], 2), np.tile(bounds[row, 3:], 2)) if len(left) else np.nan
        )
    seen = enclosing(superpoints.bounds.reshape(-1, 3))
    bounds[((bounds[:, :3] > seen[3:]) | (bounds[:, 3:] < seen[:3])).any(1) & ~np.isin(range(len(bounds)), rows)] = (
        np.nan
    )
    superpoints = replace(superpoints, touching=renumbered[superpoints.touching])
    return replace(cut, superpoints=superpoints, rows=rows, purity=cut.purity[kept], bounds=bounds)


def _moved(cut: Cut, turn: Float[np.ndarray, "3 3"], scale: float, lift: float) -> Cut:
    bounds = moved_bounds(cut.bounds, turn * np.float32(scale), lift)
    return replace(cut, superpoints=cut.superpoints.moved(turn, scale, lift), bounds=bounds)
