"""Where to stand so that nothing hides an object."""

from dataclasses import dataclass

import numpy as np

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.cutaway import Footprint
from cross3dvg.rendering.rasteriser import rasterise_points
from cross3dvg.rendering.stand_ins import floor_of

VOXEL = 0.07
HEADINGS = np.radians(np.arange(0, 360, 30))
HEAD_HEIGHT = 1.5
ELEVATIONS = np.radians([-40, 50])
"""The eye is at head height, or as near to it as these angles above the object allow."""
NEAREST_STAND = 0.9
STEPS_CLOSER = np.array([1, 0.75, 0.55])
"""In a small room, the eye comes this much closer until it is inside."""
TRIAL_SIDE = 32
MOST_POINTS = 400
OUTSIDE_WORTH = 0.3
"""From outside, one sees the back of whatever hangs on a wall."""


@dataclass(frozen=True, eq=False)
class ClearView:
    camera: Camera
    """Square, upright, and filled by the object."""
    visible_share: float
    score: float


class ViewChooser:
    """For one scan in the room frame, and any number of its objects."""

    def __init__(self, points: Points) -> None:
        thinned = voxelise(points, VOXEL).points
        self._points = thinned[np.argsort(thinned[:, 0])]
        self._along_x = np.ascontiguousarray(self._points[:, 0])
        self._footprint, self._floor = Footprint.of(thinned), floor_of(points)

    def views(self, target: Points, side: int = 224, floor: float | None = None) -> list[ClearView]:
        """Views of an object from all round, best first.

        `target` holds its points, or failing those its box's corners. `floor` is the height of its storey's floor.
        """
        target = np.asarray(target[:: len(target) // MOST_POINTS + 1], np.float32)
        low, high = target.min(0), target.max(0)
        center, diagonal = (low + high).astype(float) / 2, float(np.linalg.norm(high - low))
        distance = max(1.25 * diagonal, NEAREST_STAND)
        rise = (self._floor if floor is None else floor) + HEAD_HEIGHT - center[2]
        elevation = np.clip(np.arctan2(rise, distance), *ELEVATIONS)
        ways = np.column_stack([np.cos(HEADINGS), np.sin(HEADINGS), np.full(len(HEADINGS), np.tan(elevation))])
        eyes = center + ways[:, None] * (np.cos(elevation) * distance * STEPS_CLOSER)[:, None]
        inside = self._footprint.inside[self._footprint.cells(eyes.reshape(-1, 3))].reshape(eyes.shape[:2])
        around = self._around(center, distance + VOXEL)
        radius = max(0.6 * diagonal / np.sqrt(len(target)), 0.005)
        views = []
        for steps, is_inside in zip(eyes, inside, strict=True):
            camera, area = _filled_by(target, Camera.looking_at(steps[is_inside.argmax()], center, (side, side)))
            trial = camera.resized((TRIAL_SIDE, TRIAL_SIDE))
            own, room = rasterise_points(trial, target, radius)[0], rasterise_points(trial, around, 0.6 * VOXEL)[0]
            covered = own < np.inf
            # The thinned room holds the object too, and swollen.
            shown = np.count_nonzero(covered & (room > own - 2.5 * VOXEL))
            share = shown / max(np.count_nonzero(covered), 1)
            backdrop = np.count_nonzero(covered | (room < np.inf)) / own.size
            score = share**1.5 * np.sqrt(shown * area) * (0.6 + 0.4 * backdrop)
            views.append(ClearView(camera, share, float(score * (1 if is_inside.any() else OUTSIDE_WORTH))))
        return sorted(views, key=lambda view: -view.score)

    def _around(self, center: np.ndarray, reach: float) -> Points:
        start, stop = np.searchsorted(self._along_x, np.array([center[0] - reach, center[0] + reach], np.float32))
        near = self._points[start:stop]
        return near[np.abs(near[:, 1] - center[1]) < reach]


def _filled_by(target: Points, camera: Camera) -> tuple[Camera, float]:
    """The camera zoomed to the target, and the square metres that its picture covers at the target's distance."""
    projected = camera.project(target)
    places = projected[:, :2].clip(-camera.size[0] / 2, 1.5 * camera.size[0])
    low, high = places.min(0), places.max(0)
    half = 0.55 * max(*(high - low), 0.08 * camera.focal)
    middle = (low + high) / 2
    area = (2 * half * projected[:, 2].mean() / camera.focal) ** 2
    return camera.cropped(np.concatenate([middle - half, middle + half]), camera.size), area
