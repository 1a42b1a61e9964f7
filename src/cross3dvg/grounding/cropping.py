"""A scan's points in a box. In a building, one object must not cost a pass over all of them."""

from weakref import WeakKeyDictionary

import numpy as np
from jaxtyping import Int

from cross3dvg.geometry.boxes import Box, Points
from cross3dvg.scans.scan import Scan

FEW_POINTS = 500_000
SIDE = 256
"""Squares along each side of the plan, so that a square's number has 16 bits, which NumPy sorts in linear time."""


class _Squares:
    def __init__(self, points: Points) -> None:
        x, y = points[:, 0], points[:, 1]
        self.origin, self.width = (x.min(), y.min()), max(np.ptp(x) / SIDE, np.ptp(y) / SIDE, 0.5)
        numbers = self._steps(x, 0) * np.uint16(SIDE) + self._steps(y, 1)
        self.order = np.argsort(numbers, kind="stable").astype(np.uint32)
        self.starts = np.append(0, np.bincount(numbers, minlength=SIDE**2).cumsum())

    def rows_under(self, box: Box, margin: float) -> Int[np.ndarray, " rows"]:
        bounds = Box(box.center, box.size + 2 * margin, box.rotation).bounds
        (left, right), (near, far) = (self._steps(bounds[[axis, axis + 3]], axis).tolist() for axis in (0, 1))
        runs = [slice(*self.starts[[x * SIDE + near, x * SIDE + far + 1]]) for x in range(left, right + 1)]
        return np.sort(np.concatenate([self.order[run] for run in runs])).astype(np.intp)

    def _steps(self, values: np.ndarray, axis: int) -> np.ndarray:
        return ((values - self.origin[axis]) / self.width).clip(0, SIDE - 1).astype(np.uint16)


_squares: WeakKeyDictionary[Scan, _Squares] = WeakKeyDictionary()


def rows_inside(scan: Scan, box: Box, margin: float = 0.01) -> Int[np.ndarray, " members"]:
    """In rising order."""
    if len(scan.points) <= FEW_POINTS:
        return np.flatnonzero(box.holds(scan.points, margin))
    if scan not in _squares:
        _squares[scan] = _Squares(scan.points)
    rows = _squares[scan].rows_under(box, margin)
    return rows[box.holds(scan.points[rows], margin)]
