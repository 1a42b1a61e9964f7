"""Things that only colour sets apart: flat ones on walls and floors, and small ones on tables and shelves."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from cross3dvg.geometry.boxes import Bounds, Points, bounds_from, centers, enclosing, iou, sizes
from cross3dvg.geometry.floors import Floors
from cross3dvg.models.finder.linkage import merge_tree
from cross3dvg.models.finder.superpoints import LENGTH, Cloud
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.rendering.surfels import point_spacing
from cross3dvg.scans.scan import Scan

SURE = 0.4
"""The finder's objects with this score are taken as found."""
FOUND_IOU = 0.4
LEAST_MERIT = 0.1
THINNEST, COMPARED_THICKNESS = 0.03, 0.15
DARKEST = 12
TINT_STEPS = np.array([0.6, 0.25, 0.25])
"""Logarithms of lightness, red over green and blue over green that clearly differ."""

PLANE_REACH, FINEST_CELL = 0.07, 0.025
FLAT_AREAS, FLAT_LENGTH = (0.04, 6.0), 3.2
EDGE_STEPS = (0.3, 0.7)
"""Faint and strong edges, in tint steps across three cells."""
SHADOW = np.array([0.5, 1, 1])
"""Lightness counts for less against a whole wall or floor, since it is not evenly lit."""

SMALL_SHARE = 0.35
SUPERPOINT_THRESHOLD = 0.003
SMALL_AREA, SMALL_LENGTH, LOWEST_SHELF = 0.012, 0.45, 0.2


class _Region(NamedTuple):
    merit: float
    rows: Int[np.ndarray, " members"]


def color_regions(scan: Scan, table: ObjectTable, floors: Floors, count: int) -> ObjectTable:
    """Up to `count` regions that are none of the table's sure objects, scored by how they stand out."""
    assert scan.colors is not None
    is_sure, is_structure = table.scores > SURE, np.isin(table.labels, STRUCTURE)
    things, is_free = table.take(np.flatnonzero(is_sure & ~is_structure)), np.ones(len(scan.points), bool)
    for mask in things.masks or ():
        is_free[mask()] = False
    planes = table.take(np.flatnonzero(is_sure & is_structure & (np.array(table.labels) != "ceiling")))
    flat = [region for mask in planes.masks or () for region in _flat_regions(scan, scan.points[mask()], is_free)]
    chosen: list[_Region] = []
    is_used = np.zeros(len(scan.points), bool)
    for offered, most in ((flat, (1 - SMALL_SHARE) * count), (_small_regions(scan, floors, 4 * count), count)):
        for region in sorted(offered, key=lambda region: -region.merit):
            if len(chosen) < most and region.merit > LEAST_MERIT and is_used[region.rows].mean() < 0.5:
                overlaps = iou(thickened(enclosing(scan.points[region.rows])), thickened(things.bounds))
                if overlaps.max(initial=0) < FOUND_IOU:
                    chosen.append(region)
                    is_used[region.rows] = True
    return ObjectTable(
        tuple(range(len(chosen))),
        ("object",) * len(chosen),
        thickened(np.reshape([enclosing(scan.points[region.rows]) for region in chosen], (-1, 6)), THINNEST),
        np.array([region.merit for region in chosen], float),
        np.reshape([scan.colors[region.rows].mean(0) for region in chosen], (-1, 3)),
        masks=tuple(partial(np.sort, region.rows) for region in chosen),
    )


def thickened(bounds: Bounds, least: float = COMPARED_THICKNESS) -> Bounds:
    """Two boxes round one flat thing may hardly overlap until they are given some depth."""
    return bounds_from(centers(bounds), np.maximum(sizes(bounds), least))


def _tints(colors: Float[np.ndarray, "*places 3"]) -> Float[np.ndarray, "*places 3"]:
    red, green, blue = np.moveaxis(np.log(colors + DARKEST), -1, 0)
    return np.stack([(red + green + blue) / 3, red - green, blue - green], -1) / TINT_STEPS


def _flat_regions(scan: Scan, plane: Points, is_free: Bool[np.ndarray, " all"]) -> Iterator[_Region]:
    """In a picture of one wall or floor: what has another colour than the rest, and what an edge encloses."""
    assert scan.colors is not None
    axes, middle = _plane_axes(plane), np.median(plane, 0)
    extent = enclosing((plane - middle) @ axes.T) + np.repeat([-0.1, 0.1], 3)
    extent[[2, 5]] = -PLANE_REACH, PLANE_REACH
    rows = np.flatnonzero((np.abs(scan.points @ axes[2] - middle @ axes[2]) < PLANE_REACH) & is_free)
    places = (scan.points[rows] - middle) @ axes.T
    within = ((places > extent[:3]) & (places < extent[3:])).all(1)
    rows, places = rows[within], places[within]
    if not len(rows):
        return
    cell = max(FINEST_CELL, 1.2 * point_spacing(places))
    shape = tuple((sizes(extent)[:2] / cell).astype(int) + 1)
    pixels = np.ravel_multi_index(tuple(((places - extent[:3])[:, :2] / cell).astype(int).T), shape)
    sums = np.stack([np.bincount(pixels, values, np.prod(shape)) for values in (None, *scan.colors[rows].T)], -1)
    sums = sums.reshape(*shape, 4).astype(float)
    # Cells that chance left empty take their neighbours' colour.
    sums = np.where(sums[..., :1] > 0, sums, ndimage.uniform_filter(sums, (3, 3, 1)))
    scanned = sums[..., 0] > 0.01
    tints = _tints(np.maximum(sums[..., 1:], 0) / np.maximum(sums[..., :1], 0.01))
    tints = tints[tuple(ndimage.distance_transform_edt(~scanned, return_distances=False, return_indices=True))]
    foreign = np.linalg.norm((tints - np.median(tints[scanned], 0)) * SHADOW, axis=-1) > 1
    edges = np.linalg.norm(ndimage.morphological_gradient(tints, (3, 3, 1)), axis=-1)
    solid = np.ones((3, 3), bool)
    for inside in (ndimage.binary_closing(foreign & scanned, solid), *(edges < step for step in EDGE_STEPS)):
        numbers = ndimage.label(ndimage.binary_opening(inside & scanned, solid))[0]
        for number, spans in enumerate(ndimage.find_objects(numbers), 1):
            if merit := _flat_merit(numbers[spans] == number, spans, scanned, inside, cell):
                yield _Region(merit, rows[ndimage.binary_dilation(numbers == number).ravel()[pixels]])


def _plane_axes(plane: Points) -> Float[np.ndarray, "3 3"]:
    """Two along it and then its normal. A wall's follow the upright, and a floor's the walls."""
    normal = np.linalg.eigh(np.cov(plane.T, bias=True))[1][:, 0]
    first = np.cross(normal, (0, 1, 0) if abs(normal[2]) > 0.7 else (0, 0, 1))
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(normal, first), normal])


def _flat_merit(
    own: np.ndarray, spans: tuple[slice, ...], scanned: np.ndarray, inside: np.ndarray, cell: float
) -> float:
    """From 0 to 1: whether a region fills its rectangle, and ends there for a reason other than the scan's end."""
    short, long = sorted(np.multiply(own.shape, cell))
    if not FLAT_AREAS[0] < short * long < FLAT_AREAS[1] or long > min(FLAT_LENGTH, 5 * short):
        return 0.0
    wider = tuple(slice(max(span.start - 2, 0), span.stop + 2) for span in spans)
    border = scanned[wider] & ~inside[wider]
    sides = (border[:4].any(0), border[-4:].any(0), border[:, :4].any(1), border[:, -4:].any(1))
    filled = np.count_nonzero(ndimage.binary_fill_holes(own) & scanned[spans]) / np.count_nonzero(scanned[spans])
    return float(filled * np.mean([side.mean() for side in sides]) ** 2 * min(short * long, 1) ** 0.4)


def _small_regions(scan: Scan, floors: Floors, most: int) -> list[_Region]:
    """Superpoints are joined across their faintest borders first. A thing is whole long before it joins the rest."""
    assert scan.colors is not None
    parts, part_of_point = Cloud(scan.points, scan.colors).superpoints(SUPERPOINT_THRESHOLD)
    sums = np.column_stack([np.bincount(part_of_point, weights) for weights in (None, *scan.colors.T)])
    tints = _tints(sums[:, 1:] / sums[:, :1])
    first, slot = np.nonzero(parts.touching > np.arange(len(parts))[:, None])
    second, lengths = parts.touching[first, slot], parts.contacts[first, slot, LENGTH].astype(float)
    borders = np.linalg.norm(tints[first] - tints[second], axis=1)
    tree = merge_tree(parts.bounds, np.column_stack([first, second]), 1 / (1 + borders), lengths, 0.02)
    outer, inner = 1 / np.maximum(tree.absorbed, 0.1) - 1, 1 / np.minimum(tree.formed, 0.7) - 1
    areas, extent = tree.totals(parts.areas[:, None])[:, 0], np.sort(sizes(tree.bounds), 1)
    fits = (areas > SMALL_AREA) & (extent[:, 2] < np.minimum(SMALL_LENGTH, 4 * extent[:, 1])) & (tree.absorbed > 0)
    fits &= tree.bounds[:, 2] > floors.heights_under(tree.bounds) + LOWEST_SHELF
    merits = fits * np.maximum(1 - inner / np.maximum(outer, 1e-3), 0) * np.minimum(outer, 1) * areas**0.2
    order = np.argsort(part_of_point, kind="stable")
    members = np.split(order, sums[:-1, 0].cumsum().astype(int))
    return [
        _Region(
            merits[node], np.concatenate([members[leaf] for leaf in tree.order[tree.starts[node] : tree.stops[node]]])
        )
        for node in np.argsort(-merits, kind="stable")[:most]
    ]
