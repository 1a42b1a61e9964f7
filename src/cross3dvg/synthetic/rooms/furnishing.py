"""Fill the boxes of an object table with objects cut from other scans, or with furniture from the workshop."""

import zlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from numpy.random import Generator

from cross3dvg.geometry.boxes import Bounds, Points, centers, enclosing, sizes
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.synthetic.furniture import DESIGNS
from cross3dvg.synthetic.furniture.workshop import Workshop
from cross3dvg.synthetic.rooms.labelled import FEWEST_POINTS, TURNS, UNLABELLED, Part, Room, turn_matrix
from cross3dvg.synthetic.solids import rectangle

SURFACES = ("table", "desk", "counter", "kitchen counter", "coffee table")
CHAIRS = ("chair", "office chair")
LARGEST_STRETCH = 1.6
THICKEST_WALL = 0.45
"""A wall with a thicker box is bent or runs at an angle."""
BACKS = np.array([[0, 1], [-1, 0], [0, -1], [1, 0]])
"""Where a sketch's back points after each quarter turn."""
TO_WALL, TO_SURFACE = slice(3, 5), slice(5, 7)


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
    """`drawn` is the share of a room's kinds of object that are made in the workshop, where it can make them."""

    def __init__(self, rooms: Sequence[Room], tables: dict[str, ObjectTable], workshop: Workshop | None = None) -> None:
        self.tables, self.workshop = tables, workshop or Workshop()
        self.placements = {name: _placements(table) for name, table in tables.items()}
        self.grounds = {name: _ground(table) for name, table in tables.items()}
        stock = defaultdict(list)
        for room in rooms:
            for row, points in room.parts.items():
                if row != UNLABELLED:
                    stock[room.labels[row]].append((points, self.placements[room.name][row]))
        self.shapes = {label: [points for points, _ in items] for label, items in stock.items()}
        self.shape_placements = {label: np.array([placed for _, placed in items]) for label, items in stock.items()}

    def furnish(self, name: str, rng: Generator, drawn: float = 0) -> Room:
        """A room that was never scanned."""
        table, style = self.tables[name], int(rng.integers(2**62))
        labels = tuple(map(canonical, table.labels))
        fitted = ((row, self._fill(name, row, drawn, style, rng)) for row in range(len(table)))
        parts = {row: points for row, points in fitted if points is not None}
        fittings = table.bounds[[label not in STRUCTURE for label in labels]]
        for row in [row for row in parts if labels[row] == "wall"]:
            parts[row] = _not_hidden(parts[row], table.bounds[row], fittings)
        parts = {row: points for row, points in parts.items() if len(points) >= FEWEST_POINTS}
        return Room(name, labels, parts, drawn > 0)

    def refurnish(self, room: Room, share: float, rng: Generator, drawn: float = 0) -> Room:
        """A scanned room with a share of its objects swapped for others."""
        parts, style = dict(room.parts), int(rng.integers(2**62))
        for row in room.parts:
            if row != UNLABELLED and room.labels[row] not in STRUCTURE and rng.random() < share:
                swapped = self._fill(room.name, row, drawn, style, rng)
                parts[row] = parts[row] if swapped is None else swapped
        return Room(room.name, room.labels, parts, drawn > 0)

    def _fill(self, name: str, row: int, drawn: float, style: int, rng: Generator) -> Points | None:
        label, bounds = canonical(self.tables[name].labels[row]), self.tables[name].bounds[row]
        placement, ground = self.placements[name][row, 0], self.grounds[name]
        # Namesakes in one room mostly look alike.
        taste = np.random.default_rng([style, zlib.crc32(label.encode()), int(rng.random() < 0.25)])
        is_drawn = taste.random() < drawn
        if is_drawn and label in self.workshop:
            made = _made(self.workshop, label, bounds, ground, placement, taste, rng)
            if made is not None:
                return made
        if is_drawn and (label == "floor" or (label == "wall" and sizes(bounds)[:2].min() < THICKEST_WALL)):
            points = _plane(bounds, 2 if label == "floor" else int(sizes(bounds)[:2].argmin()))
        elif label in self.shapes:
            points = self._cut_from_a_scan(label, bounds, placement, rng)
        else:
            return None
        if label == "floor":
            points[:, 2] += ground - np.median(points[:, 2])
        return points

    def _cut_from_a_scan(self, label: str, bounds: Bounds, placement: np.ndarray, rng: Generator) -> Points:
        """A real object of the same kind and much the same size."""
        misfit = np.linalg.norm(self.shape_placements[label] - placement, axis=2)
        shape, turn = np.unravel_index((misfit - 0.05 * rng.gumbel(size=misfit.shape)).argmin(), misfit.shape)
        points = self.shapes[label][shape] @ turn_matrix(*TURNS[turn])
        own = enclosing(points)
        stretch = (sizes(bounds) + 0.01) / (sizes(own) + 0.01)
        if label not in STRUCTURE:
            stretch = np.clip(stretch, 1 / LARGEST_STRETCH, LARGEST_STRETCH)
        placed = (points - centers(own)) * stretch.astype(np.float32)
        placed += centers(bounds).astype(np.float32)
        if label not in STRUCTURE:
            placed[:, 2] += bounds[2] - placed[:, 2].min()
        return placed


def _made(
    workshop: Workshop,
    label: str,
    bounds: Bounds,
    ground: float,
    placement: np.ndarray,
    taste: Generator,
    rng: Generator,
) -> Points | None:
    """With its back to the nearest wall, or else to the outside; a chair faces the nearest table."""
    heights = DESIGNS[label].heights if label in DESIGNS else None
    size, foot = sizes(bounds), np.append(centers(bounds)[:2], bounds[2])
    backwards = placement[TO_WALL] - 2 * placement[TO_SURFACE] * (label in CHAIRS) + 0.04 * np.sign(foot[:2])
    wideness = np.log((size[0] + 0.05) / (size[1] + 0.05)) * np.array([1, -1, 1, -1])
    quarters = int((BACKS @ backwards + workshop.wideness(label) * wideness + 0.01 * rng.gumbel(size=4)).argmax())
    size, angle = size[[1, 0, 2]] if quarters % 2 else size, quarters * np.pi / 2
    if heights and bounds[2] < ground + 0.6:
        size[2], foot[2] = np.clip(bounds[5] - ground, *heights), ground
    if label in CHAIRS:
        size[:2] = taste.uniform(0.42, 0.54, 2) + 0.1 * (label == "office chair")
        angle += rng.normal(0, rng.choice([0.08, 0.6]))
    made = workshop.make(label, size, angle, taste)
    return None if made is None else made + foot.astype(np.float32)


def _ground(table: ObjectTable) -> float:
    """The floor's height, from what stands on it: its own box takes in skirting boards and stray points."""
    is_floor, bottoms = np.array([canonical(label) == "floor" for label in table.labels]), table.bounds[:, 2]
    lowest = bottoms[is_floor].min() if is_floor.any() else -0.07
    standing = bottoms[~is_floor & (bottoms < lowest + 0.2)]
    return float(np.percentile(standing, 35)) if len(standing) else float(lowest) + 0.05


def _plane(bounds: Bounds, flat: int) -> Points:
    spans, middle = bounds.reshape(2, 3).T.copy(), centers(bounds)[flat]
    # A wall's box takes in its ledges and returns, which mostly point into the room.
    spans[flat] = middle + np.sign(middle) * sizes(bounds)[flat] / 4
    return rectangle(*spans).astype(np.float32)


def _not_hidden(wall: Points, wall_bounds: Bounds, fittings: Float[np.ndarray, "fittings 6"]) -> Part:
    """A scanner sees no wall behind a picture or a cupboard, nor in a doorway."""
    depth = np.eye(3)[sizes(wall_bounds)[:2].argmin()] * 0.15 - 0.01
    lows, highs = fittings[:, :3] - depth, fittings[:, 3:] + depth
    close = ((lows < wall_bounds[3:]) & (highs > wall_bounds[:3])).all(1)
    x, y, z = np.ascontiguousarray(wall.T)
    hidden = np.zeros(len(wall), bool)
    for low, high in zip(lows[close].tolist(), highs[close].tolist(), strict=True):
        hidden |= (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1]) & (z > low[2]) & (z < high[2])
    return wall[~hidden]
