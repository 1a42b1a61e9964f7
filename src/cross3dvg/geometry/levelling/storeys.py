"""Find a building's floors: the wide level surfaces that walls and furniture stand on.

Normals have no sign, so a floor is told from a ceiling by what stands on it, and from a table by its width and by
having no floor just under it.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

from cross3dvg.geometry.floors import LEAST_STOREY_HEIGHT, Floors
from cross3dvg.geometry.levelling.axes import FACING
from cross3dvg.geometry.levelling.floor import LOWEST_SHARE
from cross3dvg.geometry.levelling.surface import SurfaceSamples

Cells = Bool[np.ndarray, "along_x along_y"]

CELL, MOST_CELLS_A_SIDE = 0.3, 1000
HEIGHT_STEP, SHEET_REACH = 0.04, 0.1
LEAST_STEP = 0.22
"""Metres. Floors nearer in height than this are one warped floor."""
LEAST_AREA, LEAST_WIDTH = 2.0, 0.9
LEAST_SPLIT_AREA, LEAST_SPLIT_WIDTH = 5.0, 2.3
"""A split level must be larger than any bed or table."""
FOOT, BODY = (0.05, 0.25), (0.4, 1.0)
"""Bands above a floor. Above a ceiling, the first lies within the slab and so is empty."""
LEAST_FOOT_SHARE = 0.3
LEAST_ENCLOSURE = 0.35
"""What stands on a floor has at least the area of a wall round this share of it."""
MOST_OVER_A_FLOOR = 0.4
THICKEST_SLAB, LEAST_COVERED_CEILING = 0.6, 0.6
SLAB_GAP, MOST_IN_A_SLAB = 0.16, 0.05


@dataclass(frozen=True, eq=False)
class LevelSurface:
    """A connected level surface."""

    height: float
    seen: Cells
    footprint: Cells
    """With the gaps under furniture filled."""
    area: float


class Plan:
    """The samples, in the room frame, on a grid seen from above."""

    def __init__(self, surface: SurfaceSamples) -> None:
        self.heights, self.areas = surface.points[:, 2], surface.areas
        self.is_level, self.is_rising = np.abs(surface.normals[:, 2]) > FACING, np.abs(surface.normals[:, 2]) < 0.7
        x, y = surface.points[:, 0], surface.points[:, 1]
        self.cell = max(CELL, 1.5 * surface.spacing, float(max(np.ptp(x), np.ptp(y))) / MOST_CELLS_A_SIDE)
        self.slab_gap = max(SLAB_GAP, 1.3 * surface.spacing)
        """Samples lie in rows, and a thinner gap may be just the space between two."""
        self.corner = np.array([x.min(), y.min()]) - 3 * self.cell
        self.places = tuple(((surface.points[:, :2] - self.corner) / self.cell).astype(np.intp).T)
        self.shape = tuple(axis.max() + 4 for axis in self.places)

    def between(self, low: float, high: float) -> Bool[np.ndarray, " samples"]:
        return (self.heights > low) & (self.heights < high)

    def cells(self, chosen: Bool[np.ndarray, " samples"]) -> Cells:
        cells = np.zeros(self.shape, bool)
        cells[tuple(axis[chosen] for axis in self.places)] = True
        return cells

    def rising_area(self, height: float, band: tuple[float, float], within: Cells | None = None) -> float:
        """Of walls and furniture in a band above `height`, for each metre of the band's thickness."""
        chosen = self.is_rising & self.between(height + band[0], height + band[1])
        if within is not None:
            chosen &= within[self.places]
        return float(self.areas @ chosen) / (band[1] - band[0])

    def profile(self, chosen: Bool[np.ndarray, " samples"]) -> tuple[np.ndarray, np.ndarray]:
        """Rising heights, and the chosen area that lies below each."""
        steps = ((self.heights - self.heights.min()) / HEIGHT_STEP).astype(np.intp)
        below = np.r_[0, np.bincount(steps, self.areas * chosen).cumsum()]
        return self.heights.min() + HEIGHT_STEP * np.arange(len(below)), below


def may_have_levels(surface: SurfaceSamples) -> bool:
    """A quick look at coarse samples in the room frame. For most rooms, it is all the work there is."""
    plan = Plan(surface)
    return any(_may_be_a_floor(plan, height) for height in _level_heights(plan))


def find_floors(surface: SurfaceSamples) -> Floors:
    """For samples in the room frame, where one floor is known to lie at zero."""
    plan = Plan(surface)
    heights = [height for height in _level_heights(plan) if _may_be_a_floor(plan, height)]
    gaps = _heights_over_gaps(plan)
    if not heights and not gaps:
        return Floors()
    sheets = [sheet for height in sorted(heights) for sheet in _sheets_at(plan, height)]
    floors = [_known_floor(plan, 0.0, plan.is_level & plan.between(-SHEET_REACH, SHEET_REACH))]
    for sheet in sheets:
        if _is_floor(plan, sheet, floors, sheets):
            floors.append(sheet)
    for height in gaps:
        if all(abs(height - floor.height) >= LEAST_STOREY_HEIGHT for floor in floors):
            floors.append(_known_floor(plan, height, np.zeros(len(plan.heights), bool)))
    return Floors(np.array(list(_rectangles(plan, floors)))) if len(floors) > 1 else Floors()


def _level_heights(plan: Plan) -> Iterator[float]:
    """Where much level area lies, the most first."""
    edges, below = plan.profile(plan.is_level)
    areas = np.interp(edges + SHEET_REACH, edges, below) - np.interp(edges - SHEET_REACH, edges, below)
    areas[np.abs(edges) < LEAST_STEP] = 0
    while areas.max() >= LEAST_AREA:
        middle = edges[areas.argmax()]
        height = float(np.median(plan.heights[plan.is_level & (np.abs(plan.heights - middle) < 1.5 * SHEET_REACH)]))
        areas[np.abs(edges - middle) < SHEET_REACH + HEIGHT_STEP] = 0
        yield height


def _may_be_a_floor(plan: Plan, height: float) -> bool:
    area = plan.areas @ (plan.is_level & plan.between(height - SHEET_REACH, height + SHEET_REACH))
    least_area = LEAST_SPLIT_AREA if abs(height) < LEAST_STOREY_HEIGHT else LEAST_AREA
    return abs(height) >= LEAST_STEP and area >= least_area and plan.rising_area(height, BODY) > np.sqrt(least_area)


def _heights_over_gaps(plan: Plan) -> list[float]:
    """Where walls and furniture begin again above an empty slab: a storey, even if its floor was not scanned."""
    edges, below = plan.profile(plan.is_rising)
    low, slab, foot, high = (
        np.interp(edges + rise, edges, below) for rise in (BODY[0], -plan.slab_gap, plan.slab_gap, BODY[1])
    )
    is_edge = (below - slab <= MOST_IN_A_SLAB * (foot - below)) & (foot - below > 0.1 * (high - low))
    is_edge &= (high - low >= LEAST_AREA) & (edges >= LEAST_STOREY_HEIGHT)
    lowest = (plan.heights[plan.between(edge, edge + BODY[1])] for edge in edges[is_edge & ~np.roll(is_edge, -1)])
    return [float(np.quantile(heights, LOWEST_SHARE)) for heights in lowest]


def _sheets_at(plan: Plan, height: float) -> Iterator[LevelSurface]:
    from scipy import ndimage

    chosen = plan.is_level & plan.between(height - SHEET_REACH, height + SHEET_REACH)
    seen = plan.cells(chosen)
    parts, count = ndimage.label(ndimage.binary_closing(seen, np.ones((3, 3))))
    areas = np.bincount(parts[plan.places], plan.areas * chosen, count + 1)
    for part in np.flatnonzero(areas[1:] >= LEAST_AREA) + 1:
        yield LevelSurface(height, seen & (parts == part), ndimage.binary_fill_holes(parts == part), float(areas[part]))


def _known_floor(plan: Plan, height: float, on_floor: Bool[np.ndarray, " samples"]) -> LevelSurface:
    """A floor that is known to be there. Where little of it was scanned, it lies under the lowest things."""
    area = float(plan.areas @ on_floor)
    seen = plan.cells(on_floor if area >= LEAST_AREA else plan.between(height - SHEET_REACH, height + LEAST_STEP))
    return LevelSurface(height, seen, seen, area)


def _is_floor(plan: Plan, sheet: LevelSurface, floors: list[LevelSurface], sheets: list[LevelSurface]) -> bool:
    from scipy import ndimage

    near = [floor for floor in floors if 0 < abs(floor.height - sheet.height) < LEAST_STOREY_HEIGHT]
    if any(abs(floor.height - sheet.height) < LEAST_STEP for floor in near):
        return False
    least_area, least_width = (LEAST_SPLIT_AREA, LEAST_SPLIT_WIDTH) if near else (LEAST_AREA, LEAST_WIDTH)
    width = (2 * ndimage.distance_transform_edt(sheet.footprint).max()) * plan.cell
    if sheet.area < least_area or width < least_width or _share_over(sheet, near) > MOST_OVER_A_FLOOR:
        return False
    just_above = [other for other in sheets if LEAST_STEP / 2 < other.height - sheet.height < THICKEST_SLAB]
    if _share_over(sheet, just_above) > LEAST_COVERED_CEILING:
        return False
    around = ndimage.binary_dilation(sheet.footprint, np.ones((3, 3)))
    foot, body = (plan.rising_area(sheet.height, band, around) for band in (FOOT, BODY))
    perimeter = 4 * plan.cell * np.sqrt(sheet.footprint.sum())
    return bool(body >= LEAST_ENCLOSURE * perimeter and foot >= LEAST_FOOT_SHARE * body)


def _share_over(sheet: LevelSurface, others: list[LevelSurface]) -> float:
    return float(np.any([other.seen[sheet.seen] for other in others], axis=0).mean()) if others else 0.0


def _rectangles(plan: Plan, floors: list[LevelSurface]) -> Iterator[Float[np.ndarray, "5"]]:
    """Each level reaches as far as things stand at its height, or halfway to a split level beside it."""
    from scipy import ndimage

    footprints: dict[float, np.ndarray] = {}
    for floor in floors:
        footprints[floor.height] = footprints.get(floor.height, False) | floor.footprint
    distances = {height: ndimage.distance_transform_edt(~cells) for height, cells in footprints.items()}
    for height, distance in distances.items():
        rivals = [other for level, other in distances.items() if abs(level - height) < LEAST_STOREY_HEIGHT]
        reached = plan.cells(plan.between(height + LEAST_STEP, height + BODY[1])) | footprints[height]
        own = np.zeros(plan.shape, bool)
        own[ndimage.find_objects(reached.astype(np.int8))[0]] = True
        for corners in _runs(own & (distance <= np.min(rivals, axis=0))):
            yield np.r_[np.tile(plan.corner, 2) + plan.cell * corners, height]


def _runs(cells: Cells) -> Iterator[np.ndarray]:
    """Rectangles that cover the cells, whose rim is empty: the runs along y, joined over equal rows."""
    changes = np.flatnonzero((cells[1:] != cells[:-1]).any(1)) + 1
    for first, last in itertools.pairwise(changes):
        for start, stop in (np.flatnonzero(np.diff(cells[first])) + 1).reshape(-1, 2):
            yield np.array([first, start, last, stop])
