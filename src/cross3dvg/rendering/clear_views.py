"""Where to stand so that nothing hides an object."""

from dataclasses import dataclass

import numpy as np

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.cutaway import Footprint
from cross3dvg.rendering.rasteriser import rasterise_points
from cross3dvg.rendering.stand_ins import Colors, floor_of

VOXEL = 0.07
HEADINGS = np.radians(np.arange(0, 360, 30))
HEAD_HEIGHT = 1.5
ELEVATIONS = np.radians([-35, 40])
"""The eye is at head height, or as near to it as these angles above the object allow."""
NEAREST_STAND = 0.9
STEPS_CLOSER = np.array([1, 0.75, 0.55])
"""In a small room, the eye comes this much closer until it is inside."""
MARGIN, LEAST_MARGIN = 0.03, 0.04
"""Round the object in its picture: a share of its size, plus metres."""
TRIAL_SIDE = 32
MOST_POINTS = 800
DARKEST, PLAIN_DETAIL = 20, 0.05
OPEN_WORTH = 0.35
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

    def views(
        self, target: Points, side: int = 224, floor: float | None = None, colors: Colors | None = None
    ) -> list[ClearView]:
        """Views of an object from all round, best first.

        `target` holds its points, or failing those its box's corners. `floor` is the height of its storey's floor.
        With its points' `colors`, the side with the most detail is preferred, which is mostly the front.
        """
        step = len(target) // MOST_POINTS + 1
        target = np.asarray(target[::step], np.float32)
        lightness = np.zeros(len(target)) if colors is None else np.log(colors[::step].mean(1) + DARKEST)
        low, high = target.min(0), target.max(0)
        center, diagonal = (low + high).astype(float) / 2, float(np.linalg.norm(high - low))
        distance = max(1.25 * diagonal, NEAREST_STAND)
        rise = (self._floor if floor is None else floor) + HEAD_HEIGHT - center[2]
        elevation = np.clip(np.arctan2(rise, distance), *ELEVATIONS)
        ways = np.column_stack([np.cos(HEADINGS), np.sin(HEADINGS), np.full(len(HEADINGS), np.tan(elevation))])
        eyes = center + ways[:, None] * (np.cos(elevation) * distance * STEPS_CLOSER)[:, None]
        inside = self._footprint.inside[self._footprint.cells(eyes.reshape(-1, 3))].reshape(eyes.shape[:2])
        around = self.around(center, distance + VOXEL)
        radius = max(0.6 * diagonal / np.sqrt(len(target)), 0.005)
        # Things mostly face the open part of the room.
        openness = 1 + OPEN_WORTH * np.tanh(ways[:, :2] @ self._footprint.open_side(center))
        views = []
        for steps, is_inside, worth in zip(
            eyes, inside, openness * np.where(inside.any(1), 1, OUTSIDE_WORTH), strict=True
        ):
            camera, area = _filled_by(target, Camera.looking_at(steps[is_inside.argmax()], center, (side, side)))
            trial = camera.resized((TRIAL_SIDE, TRIAL_SIDE))
            own, ids = rasterise_points(trial, target, radius)
            room = rasterise_points(trial, around, 0.6 * VOXEL)[0]
            covered = own < np.inf
            # The thinned room holds the object too, and swollen.
            shown = np.count_nonzero(covered & (room > own - 2.5 * VOXEL))
            share = shown / max(int(covered.sum()), 1)
            backdrop = np.count_nonzero(covered | (room < np.inf)) / own.size
            detail = np.abs(np.diff(lightness[ids], axis=0))[covered[1:] & covered[:-1]].sum() / max(covered.sum(), 1)
            score = share**1.5 * (shown * area) ** 0.35 * (0.6 + 0.4 * backdrop) * (PLAIN_DETAIL + detail)
            views.append(ClearView(camera, share, float(score * worth)))
        return sorted(views, key=lambda view: -view.score)

    def around(self, center: np.ndarray, reach: float) -> Points:
        """The thinned scan, within this far along x and y."""
        start, stop = np.searchsorted(self._along_x, np.array([center[0] - reach, center[0] + reach], np.float32))
        near = self._points[start:stop]
        return near[np.abs(near[:, 1] - center[1]) < reach]


def _filled_by(target: Points, camera: Camera) -> tuple[Camera, float]:
    """The camera zoomed to the target, and the square metres that its picture covers at the target's distance."""
    projected = camera.project(target)
    places = projected[:, :2].clip(-camera.size[0] / 2, 1.5 * camera.size[0])
    low, high = places.min(0), places.max(0)
    half = (max(high - low) * (1 + 2 * MARGIN) + 2 * LEAST_MARGIN * camera.focal / projected[:, 2].mean()) / 2
    middle = (low + high) / 2
    area = (2 * half * projected[:, 2].mean() / camera.focal) ** 2
    return camera.cropped(np.concatenate([middle - half, middle + half]), camera.size), area
