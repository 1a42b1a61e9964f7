"""Where points fall in a photograph, whether they show there, and which photographs show a box best.

Points, boxes and frames must share one frame, in metres: use a scan in the room frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from jaxtyping import Bool, Float, Real, UInt8

from cross3dvg.geometry.boxes import Box, Points
from cross3dvg.scans.frames.capture import Depth, Intrinsics, depth_intrinsics_of
from cross3dvg.scans.images import Pixels
from cross3dvg.scans.scan import Frame, Scan

Item = TypeVar("Item")
OtherPoints = Float[np.ndarray, "_ 3"]
PixelPlaces = Real[np.ndarray, "points 2"]
"""Column and row in the image as stored."""
Mask = Bool[np.ndarray, " points"]

NEAREST = 0.1
TOLERANCE = 0.08
"""Metres by which a visible point may lie behind the depth seen, plus DEPTH_SHARE of its distance."""
DEPTH_SHARE = 0.04
RENDER_SIDE = 96
POINT_WIDTH = 0.05
"""Metres of surface that a point hides."""
MAX_OCCLUDERS = 100_000
MAX_FRAMES_RANKED = 600
POINTS_PER_BOX = 96
CANDIDATES_PER_VIEW = 4
AMPLE_SHARE = 0.25
"""A box that fills this much of a picture gains nothing by filling more."""


@dataclass(frozen=True, eq=False)
class View:
    """A photograph of a box."""

    frame: Frame
    rectangle: tuple[int, int, int, int]
    """Left, top, right and bottom of the box's visible points, in the image as stored."""
    visible_share: float
    score: float

    def crop(self, margin: float = 0.1, image: Pixels | None = None) -> UInt8[np.ndarray, "rows columns 3"]:
        """The upright picture of the box. Pass `image` if the frame's colour has been read already."""
        left, top, right, bottom = self.rectangle
        pad = round(margin * max(right - left, bottom - top))
        image = self.frame.read_color() if image is None else image
        cut = image[max(top - pad, 0) : bottom + pad, max(left - pad, 0) : right + pad]
        return np.rot90(cut, -self.frame.quarter_turns)


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def project(
    frame: Frame, points: Points, intrinsics: Intrinsics | None = None
) -> tuple[PixelPlaces, Float[np.ndarray, " points"]]:
    """Each point's place in the colour image as stored, and its depth. Behind the camera, the place means nothing."""
    to_image = (frame.intrinsics if intrinsics is None else intrinsics) @ np.linalg.inv(frame.pose[:3, :3])
    projected = to_image @ points.T - (to_image @ frame.pose[:3, 3])[:, None]
    return (projected[:2] / np.maximum(projected[2], 1e-6)).T, projected[2]


def upright_pixels(frame: Frame, pixels: PixelPlaces) -> PixelPlaces:
    """The same places in `frame.upright_color()`."""
    width, height = frame.size
    for _ in range(frame.quarter_turns % 4):
        pixels, width, height = np.column_stack([height - 1 - pixels[:, 1], pixels[:, 0]]), height, width
    return pixels


def in_view(pixels: PixelPlaces, depths: Float[np.ndarray, " points"], size: tuple[int, int]) -> Mask:
    """In front of the camera, and on a pixel once rounded."""
    columns, rows = pixels.T
    return (depths > NEAREST) & (columns > -0.5) & (columns < size[0] - 0.5) & (rows > -0.5) & (rows < size[1] - 0.5)


def visible(frame: Frame, points: Points, occluders: OtherPoints | None = None) -> Mask:
    """Which points the photograph shows.

    They are tested against `occluders` if given, else against the frame's depth image, else against each other.
    """
    if occluders is None and frame.read_depth is not None:
        depth = frame.read_depth()
        intrinsics = depth_intrinsics_of(frame, depth)
    else:
        depth, intrinsics = render_depth(frame, points if occluders is None else occluders)
    return in_view(*project(frame, points), frame.size) & _unhidden(frame, points, depth, intrinsics)


def _unhidden(frame: Frame, points: Points, depth: Depth, intrinsics: Intrinsics) -> Mask:
    """Where a sensor has no reading, nothing counts as seen."""
    pixels, depths = project(frame, points, intrinsics)
    height, width = depth.shape
    columns, rows = np.rint(pixels.clip(0, (width - 1, height - 1))).astype(np.intp).T
    seen = depth[rows, columns]
    return (seen > 0) & (depths * (1 - DEPTH_SHARE) - TOLERANCE < seen)


def render_depth(frame: Frame, points: Points) -> tuple[Depth, Intrinsics]:
    """A small depth image of the points, infinite where there are none, and its intrinsics."""
    from cross3dvg.rendering.camera import Camera
    from cross3dvg.rendering.rasteriser import rasterise_points

    width, height = (max(1, round(RENDER_SIDE * side / max(frame.size))) for side in frame.size)
    camera = Camera(frame.pose, frame.intrinsics, frame.size).resized((width, height))
    return rasterise_points(camera, points, POINT_WIDTH / 2)[0], camera.intrinsics


def best_views(scan: Scan, boxes: Sequence[Box], count: int = 3) -> list[list[View]]:
    """For each box, up to `count` photographs that show it whole, large and unhidden, best first. Reads no image."""
    frames = evenly(scan.frames, MAX_FRAMES_RANKED)
    if not frames or not len(boxes):
        return [[] for _ in boxes]
    targets = np.stack([points_in(box, scan.points) for box in boxes])
    hopes = np.stack([_scores(frame, targets)[0] for frame in frames], axis=1)
    ranked = np.argsort(-hopes, axis=1, kind="stable")[:, : CANDIDATES_PER_VIEW * count + CANDIDATES_PER_VIEW]
    shortlisted = np.zeros(hopes.shape, bool)
    np.put_along_axis(shortlisted, ranked, True, axis=1)
    shortlisted &= hopes > 0
    chosen = np.flatnonzero(shortlisted.any(0))
    occluders = _between(scan.points, np.vstack([*targets, *(frames[index].pose[:3, 3] for index in chosen)]))
    views: list[list[View]] = [[] for _ in boxes]
    for index in chosen:
        frame, asking = frames[index], np.flatnonzero(shortlisted[:, index])
        shown = visible(frame, targets[asking].reshape(-1, 3), occluders).reshape(len(asking), -1)
        for box, score, rectangle, share in zip(asking, *_scores(frame, targets[asking], shown), strict=True):
            if score > 0:
                views[box].append(View(frame, tuple(rectangle.tolist()), float(share), float(score)))
    return [sorted(found, key=lambda view: -view.score)[:count] for found in views]


def points_in(box: Box, points: Points) -> Float[np.ndarray, "POINTS_PER_BOX 3"]:
    """An empty box is stood in for by its corners."""
    inside = _within(points, box.corners, 0.01)
    inside = inside[(np.abs((inside - box.center) @ box.rotation) <= box.size / 2 + 0.01).all(1)]
    inside = inside if len(inside) else box.corners
    return inside[np.linspace(0, len(inside) - 1, POINTS_PER_BOX).round().astype(int)]


def _within(points: Points, around: OtherPoints, margin: float) -> OtherPoints:
    for axis, (low, high) in enumerate(zip(around.min(0) - margin, around.max(0) + margin, strict=True)):
        points = points[(points[:, axis] >= low) & (points[:, axis] <= high)]
    return points


def _between(points: Points, ends: OtherPoints) -> OtherPoints:
    near = _within(points, ends, POINT_WIDTH)
    return near[:: len(near) // MAX_OCCLUDERS + 1]


def _scores(
    frame: Frame, targets: Float[np.ndarray, "boxes points 3"], shown: Bool[np.ndarray, "boxes points"] | None = None
) -> tuple[Float[np.ndarray, " boxes"], np.ndarray, Float[np.ndarray, " boxes"]]:
    """Each box's score, rectangle and visible share. Without `shown`, as if nothing hid anything."""
    pixels, depths = project(frame, targets.reshape(-1, 3))
    if shown is None:
        shown = in_view(pixels, depths, frame.size).reshape(targets.shape[:2])
    places = pixels.T.reshape(2, *targets.shape[:2])
    low = np.rint(np.where(shown, places, max(frame.size)).min(2)).T
    high = np.rint(np.where(shown, places, -1).max(2)).T + 1
    filled = np.maximum(high - low, 0).prod(1) / np.prod(frame.size)
    share = shown.mean(1)
    return share * np.sqrt(np.minimum(filled / AMPLE_SHARE, 1)), np.hstack([low, high]).astype(int), share
