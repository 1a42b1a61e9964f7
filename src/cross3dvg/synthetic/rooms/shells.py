"""What levelling learns from: a scanned room with walls and a ceiling built around it, or seen only in part."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import Bounds, Points, bounds_from, centers, enclosing, sizes
from cross3dvg.geometry.levelling.surface import robust_bounds
from cross3dvg.synthetic.buildings import stacked
from cross3dvg.synthetic.rooms.labelled import Part
from cross3dvg.synthetic.scanners import coverage

ADDED_POINTS_PER_SQUARE_METRE = 200


@dataclass(frozen=True, eq=False)
class WalledRoom:
    points: Points
    is_wall: Bool[np.ndarray, " points"]

    @classmethod
    def read(cls, source: PreparedSet, scan_id: str) -> "WalledRoom":
        scan, object_ids = source.labelled_scan(scan_id)
        table = source.table(scan_id)
        walls = [number for number, label in zip(table.ids, table.labels, strict=True) if label == "wall"]
        return cls(scan.points.astype(np.float32), np.isin(object_ids, walls))


def whole_or_in_part(room: WalledRoom, rng: np.random.Generator) -> Part:
    """In metres with z up, a little stretched and noisy."""
    shell, covered, _ = SETTINGS[rng.choice(len(SETTINGS), p=[odds for *_, odds in SETTINGS])]
    points = shell(room, rng) if shell else room.points
    points = points[covered(points, rng)] if covered else points
    points = points * [*rng.uniform(0.85, 1.2, 2), rng.normal(1, 0.02)] * [rng.choice([-1, 1]), 1, 1]
    return points + rng.uniform(-1, 1, points.shape) * rng.uniform(0.001, 0.025)


def closed(room: WalledRoom, rng: np.random.Generator) -> Points:
    """As a phone or a laser scanner sees it: walls up to a ceiling. Often only a part, walled off as a small room."""
    is_part = rng.random() < 0.6
    if is_part:
        spot, half_size = 0.6 * rng.choice(room.points)[:2], rng.uniform(1.2, 3.2, 2)
        inside = (np.abs(room.points[:, :2] - spot) < half_size).all(1)
        room = WalledRoom(room.points[inside], room.is_wall[inside]) if inside.mean() > 0.2 else room
    shell = robust_bounds(room.points, 0.01).astype(float)
    usual_height = rng.uniform(2.3, 3.3) if rng.random() < 0.9 else rng.uniform(3.3, 4.5)
    shell[[2, 5]] = 0, max(shell[5], usual_height)

    walls = room.points[room.is_wall]
    raised = np.column_stack([walls[:, :2], rng.uniform(0, shell[5], len(walls))])
    faces = [5, *([0, 1, 3, 4] if is_part or rng.random() < 0.5 else [])]
    added = [raised, *(_face(shell, face, rng) for face in faces)]
    if rng.random() < 0.85:
        floor = _face(shell, 2, rng)
        added.append(floor if rng.random() < 0.4 else _off_furniture(floor, room.points))
    added += [_fitting(shell, rng) for _ in range(rng.integers(6))]
    points = np.concatenate(added)
    for hole in rng.choice(points, rng.integers(7)):
        points = points[np.abs(points - hole).max(1) > rng.uniform(0.3, 0.9)]
    # Real walls and ceilings are not quite flat.
    points += rng.uniform(0, 0.03) * np.sin(points @ rng.normal(0, 2, (3, 3)))
    return np.concatenate([room.points, points])


def attic(room: WalledRoom, rng: np.random.Generator) -> Points:
    """A roof slopes down to one or more of the walls."""
    points = closed(room, rng) if rng.random() < 0.7 else room.points.copy()
    bounds = enclosing(points)
    eaves, slope = rng.uniform(1.2, 2.2), rng.uniform(0.3, 1.2)
    for face in rng.choice([0, 1, 3, 4], rng.integers(1, 5), replace=False):
        points[:, 2] = np.minimum(points[:, 2], eaves + slope * np.abs(points[:, face % 3] - bounds[face]))
    return points


def storeys(room: WalledRoom, rng: np.random.Generator) -> Part:
    return stacked([closed(room, rng)] * int(rng.integers(2, 4)), rng.uniform(0.2, 0.5))[0]


def _low(points: Points, rng: np.random.Generator) -> Bool[np.ndarray, " points"]:
    return coverage.held_low(points, (1.1, 2.0), rng) & (rng.random() < 0.6 or coverage.from_one_spot(points, rng))


SETTINGS: list[tuple[Callable | None, Callable | None, float]] = [
    (None, None, 0.13),
    (closed, None, 0.35),
    (attic, None, 0.06),
    (storeys, None, 0.03),
    (None, _low, 0.1),
    (None, coverage.from_one_spot, 0.14),
    (closed, coverage.from_one_spot, 0.03),
    (None, coverage.floorless, 0.05),
    (None, coverage.single_view, 0.11),
]
"""What is built around the room, which part the scanner covers, and how often."""


def _face(box: Bounds, face: int, rng: np.random.Generator) -> Points:
    """Points on the face that has the coordinate `box[face]`."""
    area = np.delete(sizes(box), face % 3).prod()
    points = rng.uniform(box[:3], box[3:], (int(area * ADDED_POINTS_PER_SQUARE_METRE), 3))
    points[:, face % 3] = box[face]
    return points


def _off_furniture(floor: Part, furniture: Part) -> Part:
    low_things = furniture[(furniture[:, 2] > 0.15) & (furniture[:, 2] < 0.9)]
    covered, places = (np.floor(part[:, :2] / 0.15).astype(int) @ [1000, 1] for part in (low_things, floor))
    return floor[~np.isin(places, covered)]


def _fitting(shell: Bounds, rng: np.random.Generator) -> Points:
    """A lamp or a beam under the ceiling, or a recess in a wall."""
    size, middle = np.r_[rng.uniform(0.2, 1.0, 2), rng.uniform(0.05, 0.5)], rng.uniform(shell[:3], shell[3:])
    if rng.random() < 0.6:
        middle[2] = shell[5] - size[2] / 2 - rng.choice([0, 0, 0.3])
        if rng.random() < 0.5:
            along = rng.integers(2)
            size[along], middle[along] = sizes(shell)[along], centers(shell)[along]
        open_face = 5
    else:
        wall = rng.choice([0, 1, 3, 4])
        size, middle[2] = rng.uniform(0.7, 1.8, 3), rng.uniform(1.0, 1.6)
        size[wall % 3] = rng.uniform(0.1, 0.6)
        middle[wall % 3] = shell[wall] + size[wall % 3] * (0.5 if wall > 2 else -0.5)
        open_face = (wall + 3) % 6
    return np.concatenate([_face(bounds_from(middle, size), face, rng) for face in range(6) if face != open_face])
