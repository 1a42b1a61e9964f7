"""The upright box that is turned to fit an object's points."""

import numpy as np

from cross3dvg.geometry.boxes import Box, Points

HEADINGS = np.radians(np.arange(-45, 45))
MOST_POINTS = 2000


def tightest_box(points: Points) -> Box:
    """It holds every point. Its heading is within 45° of the walls'."""
    x, y, _ = points[:: len(points) // MOST_POINTS + 1].T[..., None]
    cosines, sines = np.cos(HEADINGS), np.sin(HEADINGS)
    areas = np.ptp(x * cosines + y * sines, axis=0) * np.ptp(y * cosines - x * sines, axis=0)
    return Box.around(points, HEADINGS[areas.argmin()])


def oriented_box(points: Points, found: Box) -> Box:
    return tightest_box(points) if len(points) > 3 else found
