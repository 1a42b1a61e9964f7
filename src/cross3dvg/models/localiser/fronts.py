"""Which way things face, where a true table leaves little doubt. The network learns the other cases from these."""

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import centers, sizes
from cross3dvg.models.localiser.geometry import unit
from cross3dvg.objects.labels import canonical, kind_with_front
from cross3dvg.objects.tables import ObjectTable

AT_A_WALL, AT_A_TABLE, AT_A_SCREEN = 0.15, 0.15, 0.8
"""Metres between boxes."""
THICKEST_WALL = 0.6
DEEPER_THAN_WIDE = ("bed", "toilet")
OBLONG = 1.25


def plain_fronts(table: ObjectTable) -> Float[np.ndarray, "objects 2"]:
    """Unit vectors; zero where the table does not say."""
    labels = [canonical(label) for label in table.labels]
    middle, size = centers(table.bounds)[:, :2], sizes(table.bounds)[:, :2] + 0.01
    low, high = table.bounds[:, :2], table.bounds[:, 3:5]
    gaps = np.linalg.norm(np.maximum(np.maximum(low[:, None] - high, low - high[:, None]), 0), axis=2)
    walls = np.array([label == "wall" for label in labels]) & (size.min(1) < THICKEST_WALL)
    tables = np.array([label.endswith(("table", "desk")) for label in labels])
    users = np.array([label.endswith(("chair", "keyboard")) for label in labels])
    room_middle, fronts = (low.min(0) + high.max(0)) / 2, np.zeros((len(table), 2), np.float32)
    for row, label in enumerate(labels):
        thin_axis = int(size[row].argmin())
        is_oblong = size[row].max() > OBLONG * size[row].min()
        if label.endswith("chair") and len(near := np.flatnonzero(tables & (gaps[row] < AT_A_TABLE))) == 1:
            # A chair faces the side of the table that it stands at.
            fronts[row] = unit(((middle[near[0]] - middle[row]) / (size[near[0]] / 2 + 0.2)) ** 5, 1e-3)
        elif label == "monitor":
            if is_oblong and (users & (gaps[row] < AT_A_SCREEN)).any():
                user = np.where(users, np.linalg.norm(middle - middle[row], axis=1), np.inf).argmin()
                fronts[row, thin_axis] = np.sign(middle[user, thin_axis] - middle[row, thin_axis])
        elif kind_with_front(label):
            # Other things stand with their backs to a wall. In a corner, their proportions say which wall.
            behind = np.flatnonzero(walls & (gaps[row] < AT_A_WALL))
            axes = size[behind].argmin(1)
            if is_oblong:
                behind = behind[axes == (1 - thin_axis if label in DEEPER_THAN_WIDE else thin_axis)]
            if len(behind) == 1:
                axis = size[behind[0]].argmin()
                away = middle[row, axis] - middle[behind[0], axis]
                fronts[row, axis] = np.sign(away if abs(away) > 0.1 else room_middle[axis] - middle[row, axis])
    return fronts
