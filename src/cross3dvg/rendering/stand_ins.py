"""What to draw where something is missing: tints for a scan without colour, and blocks for a table without a scan."""

import numpy as np
from jaxtyping import UInt8

from cross3dvg.geometry.boxes import CORNER_SIGNS, Points, centers, sizes
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.scans.scan import Scan

HEIGHT_TINTS = np.array([(228, 225, 217), (172, 190, 206), (200, 208, 218), (232, 232, 230)])
TINT_HEIGHTS = (0.04, 0.2, 1.1, 2.0)
BOX_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
BOX_FACES = BOX_SIDES[:, [(0, 1, 2), (0, 2, 3)]].reshape(12, 3)
"""Triangles over `Box.corners`, facing outwards."""

Colors = UInt8[np.ndarray, "points 3"]


def floor_of(points: Points) -> float:
    return float(np.percentile(points[:: len(points) // 50_000 + 1, 2], 3))


def height_tints(points: Points) -> Colors:
    height = points[:, 2] - floor_of(points)
    return np.column_stack([np.interp(height, TINT_HEIGHTS, tints).astype(np.uint8) for tints in HEIGHT_TINTS.T])


def exposed(colors: UInt8[np.ndarray, "*places 3"], like: Colors) -> UInt8[np.ndarray, "*places 3"]:
    """Scans are often dim. The colours are lifted by as much as takes the median of `like` towards mid-grey."""
    median = np.clip(np.median(like[:: len(like) // 10_000 + 1]) / 255, 0.01, 0.99)
    gamma = np.clip(np.log(0.58) / np.log(median), 0.55, 1)
    return (255 * np.linspace(0, 1, 256) ** gamma).round().astype(np.uint8)[colors]


def blocks(table: ObjectTable) -> Scan:
    """A mesh of the confident objects as solid boxes, on a sheet of floor."""
    solid = np.array([canonical(label) not in STRUCTURE for label in table.labels], bool)
    solid &= table.scores >= 0.3 * table.scores.max(initial=0)
    low, high = table.bounds[:, :3].min(0), table.bounds[:, 3:].max(0)
    ground = np.concatenate([low - [0.4, 0.4, 0.03], [*(high[:2] + 0.4), low[2] - 0.02]])
    bounds = np.vstack([table.bounds[solid], ground])
    corners = centers(bounds)[:, None] + CORNER_SIGNS * sizes(bounds)[:, None] / 2
    colors = np.vstack([0.76 * table.colors[solid] + 60, HEIGHT_TINTS[0]])
    colors = np.where(np.isnan(colors), HEIGHT_TINTS[1], colors).astype(np.uint8)
    faces = BOX_FACES + 8 * np.arange(len(bounds))[:, None, None]
    return Scan(corners.reshape(-1, 3), colors.repeat(8, 0), faces.reshape(-1, 3))
