"""Labelled rooms for the finder, as each object's points."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, UInt8

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import Bounds, Points
from cross3dvg.geometry.neighbours import nearest_neighbours
from cross3dvg.objects.labels import canonical

UNLABELLED = -1
FEWEST_POINTS = 15
FEWEST_OBJECTS = 5
CAPPED_POINTS = range(800, 4097)
"""Thinned scans keep at most 4,096 points an object, which gives objects away by their density."""
POINT_AREA = 0.0007

Part = Float[np.ndarray, "_ 3"]
"""Some points, however many the others have."""

# The eight ways to turn and mirror a box: whether x and y swap, and their signs afterwards.
TURNS = [(swap, x, y) for swap in (False, True) for x in (1, -1) for y in (1, -1)]


def turn_matrix(swap: bool, x_sign: int, y_sign: int) -> Float[np.ndarray, "3 3"]:
    """For row vectors."""
    return np.eye(3, dtype=np.float32)[:, [1, 0, 2] if swap else [0, 1, 2]] * np.array([x_sign, y_sign, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Room:
    name: str
    labels: tuple[str, ...]
    parts: dict[int, Part]
    """The points of each row of `labels`, and of UNLABELLED."""
    is_drawn: bool = False
    """Some parts are ideal solids, hidden faces and all, which no scanner has seen yet."""
    colors: dict[int, UInt8[np.ndarray, "_ 3"]] | None = None
    """Of each part's points, in a scan that has colour and has not been altered."""

    def cloud(self) -> tuple[Points, Int[np.ndarray, " points"]]:
        rows = np.repeat(list(self.parts), [len(points) for points in self.parts.values()])
        return np.concatenate(list(self.parts.values())), rows

    def cloud_colors(self) -> UInt8[np.ndarray, "points 3"] | None:
        return None if self.colors is None else np.concatenate(list(self.colors.values()))


@dataclass(frozen=True, eq=False)
class LabelledCloud:
    """What a scanner made of a room."""

    name: str
    labels: tuple[str, ...]
    points: Points
    rows: Int[np.ndarray, " points"]
    """Each point's row of `labels`, or UNLABELLED."""
    bounds: Bounds
    """Each row's true box, NaN if the object is no longer seen."""
    colors: UInt8[np.ndarray, "points 3"] | None = None


def load_room(dataset: PreparedSet, scan_id: str) -> Room:
    table, (scan, object_ids) = dataset.table(scan_id), dataset.labelled_scan(scan_id)
    points = scan.points.astype(np.float32)
    masks = {row: object_ids == object_id for row, object_id in enumerate(table.ids)}
    masks[UNLABELLED] = ~np.isin(object_ids, table.ids)
    masks = {row: mask for row, mask in masks.items() if mask.sum() >= FEWEST_POINTS}
    parts = {row: points[mask] for row, mask in masks.items()}
    colors = None if scan.colors is None else {row: scan.colors[mask] for row, mask in masks.items()}
    return Room(scan_id, tuple(map(canonical, table.labels)), parts, colors=colors)


def refilled(room: Room, rng: np.random.Generator) -> Room:
    return Room(room.name, room.labels, {row: _refilled(points, rng) for row, points in room.parts.items()})


def _refilled(points: Points, rng: np.random.Generator) -> Part:
    """Give a capped object its density back, with points between neighbours."""
    if len(points) not in CAPPED_POINTS:
        return points
    neighbours, distances = nearest_neighbours(points, 6, 0.07)
    area = np.pi * np.median(distances[:, -1]) ** 2 / 6 * len(points)
    missing = int(np.clip(area / POINT_AREA - len(points), 0, 6 * len(points)))
    seeds = rng.integers(len(points), size=(missing, 1))
    corners = np.column_stack([seeds, neighbours[seeds, rng.integers(6, size=(missing, 2))]])
    weights = rng.dirichlet([1, 1, 1], missing).astype(np.float32)
    return np.concatenate([points, np.einsum("nc,ncd->nd", weights, points[corners])])
