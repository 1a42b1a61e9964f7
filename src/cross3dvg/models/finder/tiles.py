"""Overlapping tiles, so that a whole floor takes time in proportion to its size and little memory."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points, centers, enclosing, iou
from cross3dvg.objects.tables import STRUCTURE, Mask, ObjectTable

CELL = 1.25
"""A tile's margin, in metres. An object up to twice as long lies whole in some tile; a longer one is joined up."""
CORE_CELLS = 10
TILE_CELLS = CORE_CELLS + 2
FEWEST_POINTS = 100
CROWDED_CELL, FEWEST_IN_A_CELL = 40, 5
AT_THE_EDGE = 0.15
OVERREACH = 0.5
"""Two tiles may place one object differently, so each also claims objects this far past its core."""
SAME_OBJECT_IOU = 0.25


@dataclass(frozen=True, eq=False)
class Tile:
    origin: Float[np.ndarray, "3"]
    core: Float[np.ndarray, "2 2"]
    """The lowest and highest x and y of the objects that it answers for."""
    cells: Sequence[np.ndarray] = ()
    """The rows of the points in each of its cells; none when the tile is the whole cloud."""

    def rows(self) -> np.ndarray | slice:
        return np.concatenate(self.cells) if self.cells else slice(None)

    def depth(self, places: Float[np.ndarray, "places 2"]) -> Float[np.ndarray, " places"]:
        """How far inside the core each place is; negative outside."""
        return np.minimum(places - self.core[0], self.core[1] - places).min(1)


def split_into_tiles(points: Points) -> list[Tile]:
    x, y = points[:, 0], points[:, 1]
    low, high = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
    if (high - low).max() <= TILE_CELLS * CELL:
        whole = Tile(np.append((low + high) / 2, 0), np.array([[-np.inf] * 2, [np.inf] * 2]))
        return [whole] if len(points) >= FEWEST_POINTS else []
    cells = _occupied_cells(x, y)
    crowded = np.array([cell for cell, rows in cells.items() if len(rows) >= CROWDED_CELL]).reshape(-1, 2)
    if not len(crowded):
        return []
    # Stray points do not shape the grid; the outer tiles' cores are unbounded.
    first = crowded.min(0)
    last_tile = np.maximum(-((first + TILE_CELLS - 1 - crowded.max(0)) // CORE_CELLS), 0)
    tiles = []
    for number in np.unique(np.clip((crowded - first - 1) // CORE_CELLS, 0, last_tile), axis=0):
        start = first + number * CORE_CELLS
        lows, highs = start - (number == 0), start + TILE_CELLS + (number == last_tile)
        inside = itertools.product(range(lows[0], highs[0]), range(lows[1], highs[1]))
        core = CELL * np.array([start + 1, start + 1 + CORE_CELLS])
        origin = np.append(core.mean(0), 0)
        core[0, number == 0], core[1, number == last_tile] = -np.inf, np.inf
        tiles.append(Tile(origin, core, [cells[cell] for cell in inside if cell in cells]))
    return [tile for tile in tiles if sum(map(len, tile.cells)) >= FEWEST_POINTS]


def _occupied_cells(x: np.ndarray, y: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
    reach = 2**30
    keys = np.floor(x / CELL).clip(-reach, reach).astype(np.int64) << 32
    keys += np.floor(y / CELL).clip(-reach, reach).astype(np.int64) + reach
    order = np.argsort(keys)
    keys = keys[order]
    edges = np.r_[0, np.flatnonzero(keys[1:] != keys[:-1]) + 1, len(keys)]
    # Cells with a handful of points are strays, and there may be millions of them.
    spans = np.column_stack([edges[:-1], edges[1:]])[np.diff(edges) >= FEWEST_IN_A_CELL]
    return {(int(keys[start] >> 32), int(keys[start] % 2**32) - reach): order[start:stop] for start, stop in spans}


def join_tiles(tiles: Sequence[Tile], tables: Sequence[ObjectTable]) -> ObjectTable:
    """Keep each tile's objects in its core. Of one object found by two tiles, keep the more confident."""
    parts, on_seam = [], []
    for tile, table in zip(tiles, tables, strict=True):
        neighbours = [
            found
            for other, found in zip(tiles, tables, strict=True)
            if 0 < np.abs(other.origin - tile.origin).max() < TILE_CELLS * CELL
        ]
        table = _made_whole(tile, table, ObjectTable.joined(neighbours)) if neighbours else table
        depth = tile.depth(centers(table.bounds)[:, :2])
        parts.append(table.take(np.flatnonzero(depth > -OVERREACH)))
        on_seam.append(depth[depth > -OVERREACH] < 2 * CELL)
    table = ObjectTable.joined(parts)
    tile_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    is_structure = np.isin(table.labels, STRUCTURE)
    kept = np.ones(len(table), bool)
    placed: dict[tuple[int, int], list[int]] = defaultdict(list)
    for row in sorted(np.flatnonzero(np.concatenate(on_seam)), key=lambda row: -table.scores[row]):
        x, y = (centers(table.bounds[row])[:2] // (2 * CELL)).astype(int)
        around = itertools.product(range(x - 1, x + 2), range(y - 1, y + 2))
        others = np.array([other for cell in around for other in placed[cell]], int)
        others = others[(tile_of[others] != tile_of[row]) & (is_structure[others] == is_structure[row])]
        kept[row] = not (iou(table.bounds[others], table.bounds[row]) > SAME_OBJECT_IOU).any()
        if kept[row]:
            placed[x, y].append(int(row))
    return ObjectTable.joined([table.take(np.flatnonzero(kept))])


def _made_whole(tile: Tile, table: ObjectTable, beyond: ObjectTable) -> ObjectTable:
    """A box that ends at the tile's edge reaches on as far as a neighbouring tile's box of the same thing."""
    bounds, masks = table.bounds.copy(), list(table.masks or ())
    edges = np.r_[tile.core[0] - CELL, -np.inf, tile.core[1] + CELL, np.inf]
    is_cut = np.abs(bounds - edges) < AT_THE_EDGE
    is_structure = np.isin(beyond.labels, STRUCTURE)
    for row in np.flatnonzero(is_cut.any(1)):
        overlaps = iou(beyond.bounds, bounds[row]) * (is_structure == (table.labels[row] in STRUCTURE))
        other = int((overlaps * beyond.scores * (overlaps > SAME_OBJECT_IOU)).argmax())
        if overlaps[other] > SAME_OBJECT_IOU:
            both = enclosing(np.r_[bounds[row], beyond.bounds[other]].reshape(-1, 3))
            bounds[row] = np.where(is_cut[row], both, bounds[row])
            if masks and beyond.masks:
                masks[row] = partial(_either, masks[row], beyond.masks[other])
    return replace(table, bounds=bounds, masks=tuple(masks) or None)


def _either(first: Mask, second: Mask) -> np.ndarray:
    return np.union1d(first(), second())
