"""Tell a table's ids and times from its x, and camera poses from points."""

import numpy as np
from jaxtyping import Real

ROWS_EXAMINED = 1000
FEWEST_ROWS = 5
FEWEST_RISING = 20
EPOCH = 1e8
"""Clocks that count from 1970 are far past it."""
TRAJECTORY = (
    "holds the poses of a camera's path, not a scan's points: give the cloud, or the folder of posed depth images"
)

Table = Real[np.ndarray, "rows columns"]


def _head(table: Table) -> np.ndarray:
    head = table[:ROWS_EXAMINED].astype(float)
    return head[np.isfinite(head[:, :4]).all(1)]


def count_row_labels(table: Table) -> int:
    """How many columns of row numbers, ids or times come before x."""
    if table.shape[1] < 4:
        return 0
    head, count = _head(table), 0
    while len(head) >= FEWEST_ROWS and count + 3 < head.shape[1] and _labels_rows(head[:, count], head[:, count + 1 :]):
        count += 1
    return count


def _labels_rows(column: np.ndarray, rest: np.ndarray) -> bool:
    steps = np.diff(column)
    if column.min() > EPOCH and (steps >= 0).all() and np.abs(rest[:, :3]).max() < EPOCH / 10:
        return True
    if (column % 1).any() or column.min() < 0:
        return False
    if len(column) > FEWEST_RISING and (steps > 0).all():
        return not (np.diff(rest[:, :3], axis=0) >= 0).all()  # Else they are points along a line.
    # Ids in any order, which may start again where tables were joined. A whole-number x would have such a y and z.
    is_distinct = len(np.unique(column)) > len(column) / 3
    fractional = int((rest[:, :3] % 1).any(0).sum())
    return is_distinct and fractional >= (2 if len(column) > FEWEST_RISING else 3)


def check_not_trajectory(table: Table) -> None:
    if table.shape[1] < 8 or len(head := _head(table)) < 2:
        return
    # TUM and EuRoC: a time, a position and a quaternion. A normal and a zero would have unit length too.
    is_timed = (
        (np.diff(head[:, 0]) > 0).all() and _have_unit_length(head[:, 4:8]) and not _have_unit_length(head[:, 4:7])
    )
    # KITTI: the rows of a 3×4 or 4×4 matrix.
    is_matrix = head.shape[1] in (12, 16) and all(_have_unit_length(head[:, start : start + 3]) for start in (0, 4, 8))
    if is_timed or is_matrix:
        raise ValueError(TRAJECTORY)


def _have_unit_length(vectors: np.ndarray) -> bool:
    return bool(np.abs(np.linalg.norm(vectors, axis=1) - 1).max() < 0.005)
