"""Labelled rooms for the finder: real scans, and object tables furnished with objects cut from other scans."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.datasets.labels import canonical
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.datasets.tables import STRUCTURE, ObjectTable
from cross3dvg.geometry.boxes import Bounds, Points, centers, enclosing, sizes
from cross3dvg.geometry.neighbours import nearest_neighbours

UNLABELLED = -1
FEWEST_POINTS = 15
FEWEST_OBJECTS = 5
CAPPED_POINTS = range(800, 4097)
"""Thinned scans keep at most 4,096 points an object, which gives objects away by their density."""
POINT_AREA = 0.0007
SURFACES = ("table", "desk", "counter", "kitchen counter", "coffee table")

# The eight ways to turn and mirror a box: whether x and y swap, and their signs afterwards.
TURNS = [(swap, x, y) for swap in (False, True) for x in (1, -1) for y in (1, -1)]


def turn_matrix(swap: bool, x_sign: int, y_sign: int) -> Float[np.ndarray, "3 3"]:
    """For row vectors."""
    return np.eye(3, dtype=np.float32)[:, [1, 0, 2] if swap else [0, 1, 2]] * np.array([x_sign, y_sign, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Room:
    name: str
    labels: tuple[str, ...]
    parts: dict[int, Points]
    """The points of each row of `labels`, and of UNLABELLED."""

    def cloud(self) -> tuple[Points, Int[np.ndarray, " points"]]:
        rows = np.repeat(list(self.parts), [len(points) for points in self.parts.values()])
        return np.concatenate(list(self.parts.values())), rows


def load_room(dataset: PreparedSet, scan_id: str) -> Room:
    table, (scan, object_ids) = dataset.table(scan_id), dataset.labelled_scan(scan_id)
    points = scan.points.astype(np.float32)
    parts = {row: points[object_ids == object_id] for row, object_id in enumerate(table.ids)}
    parts[UNLABELLED] = points[~np.isin(object_ids, table.ids)]
    parts = {row: part for row, part in parts.items() if len(part) >= FEWEST_POINTS}
    return Room(scan_id, tuple(map(canonical, table.labels)), parts)


def refilled(room: Room, rng: np.random.Generator) -> Room:
    return Room(room.name, room.labels, {row: _refilled(points, rng) for row, points in room.parts.items()})


def _refilled(points: Points, rng: np.random.Generator) -> Points:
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


def _placements(table: ObjectTable) -> Float[np.ndarray, "objects 8 8"]:
    """Each object's size, height and surroundings under each turn. Similar placements suit the same shape."""
    labels, middle, size = (
        np.array([canonical(label) for label in table.labels]),
        centers(table.bounds),
        sizes(table.bounds),
    )
    pulls = []
    for kinds, reach in ((("wall",), 0.25), (SURFACES, 0.4)):
        others = table.bounds[np.isin(labels, kinds)]
        towards = np.clip(middle[:, None, :2], others[:, :2], others[:, 3:5]) - middle[:, None, :2]
        gaps = np.linalg.norm(np.maximum(np.abs(towards) - size[:, None, :2] / 2, 0), axis=2, keepdims=True)
        pull = (towards / (np.linalg.norm(towards, axis=2, keepdims=True) + 0.02) * np.exp(-gaps / reach)).sum(1)
        pulls.append(np.column_stack([np.clip(pull, -1, 1) * 0.3, np.zeros(len(table))]))
    matrices = np.array([turn_matrix(*turn) for turn in TURNS])
    turned = [np.log(size + 0.05) @ np.abs(matrices), *((pull @ matrices)[..., :2] for pull in pulls)]
    heights = np.broadcast_to(0.4 * table.bounds[:, 2:3], (len(TURNS), len(table), 1))
    return np.concatenate([*turned, heights], 2).transpose(1, 0, 2).astype(np.float32)


class Furnisher:
    """Fills the boxes of an object table with real objects of the same kind and much the same size."""

    LARGEST_STRETCH = 1.6

    def __init__(self, rooms: Sequence[Room], tables: dict[str, ObjectTable]) -> None:
        self.tables = tables
        self.placements = {name: _placements(table) for name, table in tables.items()}
        stock = defaultdict(list)
        for room in rooms:
            for row, points in room.parts.items():
                if row != UNLABELLED:
                    stock[room.labels[row]].append((points, self.placements[room.name][row]))
        self.shapes = {label: [points for points, _ in items] for label, items in stock.items()}
        self.shape_placements = {label: np.array([placed for _, placed in items]) for label, items in stock.items()}

    def furnish(self, name: str, rng: np.random.Generator) -> Room:
        """A room that was never scanned."""
        table = self.tables[name]
        labels = tuple(map(canonical, table.labels))
        parts = {row: points for row in range(len(table)) if (points := self._fit(name, row, rng)) is not None}
        fittings = table.bounds[[label not in STRUCTURE for label in labels]]
        for row in [row for row in parts if labels[row] == "wall"]:
            parts[row] = _not_hidden(parts[row], table.bounds[row], fittings)
        return Room(name, labels, {row: points for row, points in parts.items() if len(points) >= FEWEST_POINTS})

    def refurnish(self, room: Room, share: float, rng: np.random.Generator) -> Room:
        """A scanned room with a share of its objects swapped for others."""
        parts = dict(room.parts)
        for row in room.parts:
            if row != UNLABELLED and room.labels[row] not in STRUCTURE and rng.random() < share:
                swapped = self._fit(room.name, row, rng)
                parts[row] = parts[row] if swapped is None else swapped
        return Room(room.name, room.labels, parts)

    def _fit(self, name: str, row: int, rng: np.random.Generator) -> Points | None:
        label, bounds = canonical(self.tables[name].labels[row]), self.tables[name].bounds[row]
        if label not in self.shapes:
            return None
        misfit = np.linalg.norm(self.shape_placements[label] - self.placements[name][row, 0], axis=2)
        shape, turn = np.unravel_index((misfit - 0.04 * rng.gumbel(size=misfit.shape)).argmin(), misfit.shape)
        points = self.shapes[label][shape] @ turn_matrix(*TURNS[turn])
        own = enclosing(points)
        stretch = (sizes(bounds) + 0.01) / (sizes(own) + 0.01)
        if label not in STRUCTURE:
            stretch = np.clip(stretch, 1 / self.LARGEST_STRETCH, self.LARGEST_STRETCH)
        placed = (points - centers(own)) * stretch.astype(np.float32)
        placed += centers(bounds).astype(np.float32)
        if label not in STRUCTURE:
            placed[:, 2] += bounds[2] - placed[:, 2].min()
        return placed


def _not_hidden(wall: Points, wall_bounds: Bounds, fittings: Bounds) -> Points:
    """A scanner sees no wall behind a picture or a cupboard, nor in a doorway."""
    depth = np.eye(3)[sizes(wall_bounds)[:2].argmin()] * 0.15 - 0.01
    lows, highs = fittings[:, :3] - depth, fittings[:, 3:] + depth
    close = ((lows < wall_bounds[3:]) & (highs > wall_bounds[:3])).all(1)
    x, y, z = np.ascontiguousarray(wall.T)
    hidden = np.zeros(len(wall), bool)
    for low, high in zip(lows[close].tolist(), highs[close].tolist(), strict=True):
        hidden |= (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]) & (z > low[2]) & (z < high[2])
    return wall[~hidden]
