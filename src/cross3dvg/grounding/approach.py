"""Where to stand to use an object, in the room frame."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from cross3dvg.geometry.boxes import Bounds, Box, Points
from cross3dvg.grounding.cropping import rows_inside
from cross3dvg.grounding.details import LazyDetails
from cross3dvg.objects.labels import canonical

CELL = 0.05
FARTHEST = 2.5
"""Metres from the object. Free floor beyond that is no approach."""
WIDEST = 8.0
"""Only so much of a floor or a long wall is searched."""
BODY_RADIUS, ROOMY_RADIUS = 0.25, 0.4
STEP_HEIGHT, BODY_HEIGHT = 0.1, 1.8
EYE_HEIGHT = 1.4
IDEAL_GAP = 0.55
FRONT_WEIGHT = 0.6
"""The metres of extra distance that standing before the front is worth, against standing beside it."""
FLOOR_GAP = 0.1
"""Floor counts as scanned this near to a point of it."""
SIGHT_MARGIN = 0.06
"""What lies this near to the object's box is taken for a part of it, which does not hide it."""
FLAT = 0.3
WALKED_ON = ("floor", "rug")
CONFIDENT = 0.3


class _Plan:
    """The floor around an object as squares: which are floor, and from what height to what height each is filled."""

    def __init__(self, bounds: Bounds, floor_height: float) -> None:
        middle, half = (bounds[:2] + bounds[3:5]) / 2, np.minimum(bounds[3:5] - bounds[:2], WIDEST) / 2 + FARTHEST
        self.origin, self.floor_height = middle - half, floor_height
        self.shape = tuple(np.ceil(2 * half / CELL).astype(int) + 1)
        self.is_floor = np.zeros(self.shape, bool)
        self.bottom, self.top = np.full(self.shape, np.inf), np.full(self.shape, -np.inf)
        self.places = np.moveaxis(np.indices(self.shape), 0, -1) * CELL + self.origin

    def cells(self, places: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(np.moveaxis(np.rint((places[..., :2] - self.origin) / CELL).astype(int), -1, 0))

    def add_points(self, points: Points) -> None:
        heights = points[:, 2] - self.floor_height
        self.is_floor[self.cells(points[np.abs(heights) <= STEP_HEIGHT])] = True
        self.is_floor = ndimage.distance_transform_edt(~self.is_floor, CELL) <= FLOOR_GAP * self.is_floor.any()
        is_obstacle = (heights > STEP_HEIGHT) & (heights < BODY_HEIGHT)
        np.minimum.at(self.bottom, self.cells(points[is_obstacle]), heights[is_obstacle])
        np.maximum.at(self.top, self.cells(points[is_obstacle]), heights[is_obstacle])

    def add_box(self, box: Box, is_floor: bool) -> None:
        low, high = box.bounds[[2, 5]] - self.floor_height
        if is_floor and low < STEP_HEIGHT and high > -STEP_HEIGHT:
            self.is_floor |= self.gaps_to(box) == 0
        elif high > STEP_HEIGHT and low < BODY_HEIGHT:
            under = self.gaps_to(box) < CELL
            self.bottom[under], self.top[under] = np.minimum(self.bottom[under], low), np.maximum(self.top[under], high)

    def gaps_to(self, box: Box) -> np.ndarray:
        return _gaps(self.places, box)

    def is_clear(self, place: np.ndarray, box: Box) -> bool:
        """Whether someone who stands there sees the top of the object, over or under whatever lies between."""
        target = np.append(np.clip(box.center[:2], self.origin, self.places[-1, -1]), box.bounds[5] - self.floor_height)
        steps = int(2 * np.linalg.norm(target[:2] - place) / CELL) + 2
        line = np.linspace([*place, EYE_HEIGHT], [*target[:2], min(target[2], EYE_HEIGHT)], steps)
        line = line[_gaps(line[:, :2], box) > SIGHT_MARGIN]
        return not ((self.bottom[self.cells(line)] < line[:, 2]) & (line[:, 2] < self.top[self.cells(line)])).any()


def standing_place(details: LazyDetails) -> tuple[Float[np.ndarray, "3"], Float[np.ndarray, "3"]] | None:
    """A point of free floor with a view of the object, before its front if possible, and the level way towards it."""
    box, front = details.box_in_room, details.facing_in_room
    plan = _plan_around(details)
    is_filled = plan.top > plan.bottom - CELL
    clearance = ndimage.distance_transform_edt(~is_filled, CELL) if is_filled.any() else np.full(plan.shape, np.inf)
    gaps, offsets = plan.gaps_to(box), plan.places - box.center[:2]
    distances = np.linalg.norm(offsets, axis=-1)
    is_free = plan.is_floor & (clearance >= BODY_RADIUS) & (gaps <= FARTHEST) & (distances > CELL)
    is_free &= (gaps >= BODY_RADIUS) | (box.bounds[5] - plan.floor_height < STEP_HEIGHT)
    places, outwards = plan.places[is_free], offsets[is_free] / distances[is_free, None]
    costs = np.abs(gaps[is_free] - IDEAL_GAP) + 2 * np.maximum(ROOMY_RADIUS - clearance[is_free], 0)
    costs += distances[is_free] / 10 - (0 if front is None else FRONT_WEIGHT * outwards @ front)
    for row in np.argsort(costs, kind="stable"):
        # Behind a wall-hung object is the next room.
        is_behind = front is not None and outwards[row] @ front < 0 and min(box.size[:2]) < FLAT
        if not is_behind and plan.is_clear(places[row], box):
            return np.append(places[row], plan.floor_height), np.append(-outwards[row], 0)
    return None


def _plan_around(details: LazyDetails) -> _Plan:
    contents = details.contents
    table, bounds = contents.table, details.box_in_room.bounds
    if contents.scan is not None:
        plan = _Plan(bounds, float(contents.room.floors.heights_under(bounds)))
        low, high = plan.floor_height - STEP_HEIGHT, plan.floor_height + BODY_HEIGHT
        searched = Box.from_bounds(np.array([*plan.origin, low, *plan.places[-1, -1], high]))
        plan.add_points(contents.scan.points[rows_inside(contents.scan, searched, 0)])
        return plan
    is_sure = table.scores >= CONFIDENT * table.scores.max()
    is_near = ((table.bounds[:, :2] < bounds[3:5] + FARTHEST) & (table.bounds[:, 3:5] > bounds[:2] - FARTHEST)).all(1)
    rows = np.union1d(np.flatnonzero(is_sure & is_near), [details.row])
    floors = [row for row in rows if canonical(table.labels[row]) == "floor" and table.bounds[row, 2] < bounds[5]]
    heights = table.bounds[floors][:, [2, 5]].mean(1)
    plan = _Plan(bounds, float(heights.max() if floors else table.bounds[rows, 2].min()))
    for row in rows:
        box = (table.boxes and table.boxes[row]) or Box.from_bounds(table.bounds[row])
        plan.add_box(box, canonical(table.labels[row]) in WALKED_ON)
    if not floors:
        # Without a floor in the table, there is one wherever the objects are, and a step beyond a lone one.
        extent = Box.around(table.bounds[is_sure].reshape(-1, 3), 0)
        plan.is_floor = plan.gaps_to(extent) <= (0 if "wall" in map(canonical, table.labels) else 1)
    return plan


def _gaps(places: np.ndarray, box: Box) -> np.ndarray:
    """Level distances to the box's footprint."""
    local = np.abs((places - box.center[:2]) @ box.rotation[:2, :2])
    return np.linalg.norm(np.maximum(local - box.size[:2] / 2, 0), axis=-1)
