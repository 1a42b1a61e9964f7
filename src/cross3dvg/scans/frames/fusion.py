"""Fuse posed depth images, or a lidar's sweeps, into one coloured cloud."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.voxels import keys_from, origin_around
from cross3dvg.progress import track
from cross3dvg.scans.frames.capture import Capture, Depth, Intrinsics, Pose, depth_intrinsics_of
from cross3dvg.scans.images import Pixels
from cross3dvg.scans.limits import MAX_POINTS, check_count
from cross3dvg.scans.materials import MID_GREY
from cross3dvg.scans.placing import transformed
from cross3dvg.scans.projection import evenly, project
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.surface import Colors, Surface

VOXEL = 0.02
FARTHEST = 6.0
"""Metres. Consumer depth cameras are little but noise beyond it."""
PIXELS_PER_RADIAN = 150
"""Rays this dense land one voxel apart at three metres."""
EDGE_STEP = 0.05
"""A change in depth between neighbours, as a share of it, past which a pixel floats between two surfaces."""
MOVE_BETWEEN_VIEWS = 0.1
"""Metres or radians. A camera that has moved less shows nothing new."""
MAX_VIEWS = 1500
FEW_VIEWS = 50
POINTS_PER_MERGE = 500_000
BEYOND_THE_PICTURE = 0.02
"""As a share of its size: how far outside a photograph a point still takes the colour at its edge."""
SAME_PLACE, PROBES, LEAST_OVERLAP = 0.1, 500, 0.5
"""A sensor stood still if half of one reading's points lie within 10 cm of another's."""

Sums = Float[np.ndarray, "8 voxels"]
"""Of x, y, z and 1; and, over the points that have a colour, of red, green, blue and 1."""


class Fusion:
    """The mean position and colour in each voxel. Memory grows with the space, not with what is added."""

    def __init__(self) -> None:
        self._origin: np.ndarray | None = None
        self._keys = [np.empty(0, np.int64)]
        self._sums: list[Sums] = [np.empty((8, 0))]
        self._unmerged = 0

    def add(self, points: Points, colors: Colors | None, colored: Bool[np.ndarray, " points"] | None = None) -> None:
        if not len(points):
            return
        if self._origin is None:
            self._origin = origin_around(points[0], VOXEL)
        sums = np.zeros((8, len(points)))
        sums[:3], sums[3] = points.T, 1
        if colors is not None:
            sums[7] = 1 if colored is None else colored
            sums[4:7] = colors.T * sums[7]
        self._keys.append(keys_from(np.ascontiguousarray(points), self._origin, VOXEL))
        self._sums.append(sums)
        self._unmerged += len(points)
        if self._unmerged > max(POINTS_PER_MERGE, len(self._keys[0])):
            self._merge()

    def surface(self) -> Surface:
        self._merge()
        sums, colors = self._sums[0], None
        if sums[7].any():
            means = np.where(sums[7] > 0, sums[4:7] / np.maximum(sums[7], 1), MID_GREY)
            colors = np.ascontiguousarray(means.T.round(), np.uint8)
        return Surface(np.ascontiguousarray((sums[:3] / sums[3]).T), colors)

    def _merge(self) -> None:
        keys, voxels = np.unique(np.concatenate(self._keys), return_inverse=True)
        check_count(len(keys), MAX_POINTS, "points")
        rows = (np.concatenate([sums[row] for sums in self._sums]) for row in range(8))
        self._sums = [np.array([np.bincount(voxels, row, len(keys)) for row in rows], float)]
        self._keys, self._unmerged = [keys], 0


def fuse(capture: Capture) -> Surface:
    """Also drops from the capture the frames that have no depth."""
    with_depth = [frame for frame in capture.frames if frame.read_depth is not None]
    if len(with_depth) > 1 and all(np.array_equal(frame.pose, with_depth[0].pose) for frame in with_depth):
        check_stood_still([lift_frame(frame) for frame in evenly(with_depth, 3)])
    views = evenly(_distinct_views(with_depth), MAX_VIEWS)
    fusion, blank = Fusion(), set()
    for frame in track(views, "Fusing depth"):
        if len(points := lift_frame(frame)):
            fusion.add(points, *colors_seen(frame, frame.read_color(), points))
        else:
            blank.add(frame)
    usable = [frame for frame in with_depth if frame not in blank]
    capture.note_dropped(len(capture.frames) - len(usable), "without depth")
    capture.frames = usable
    surface = fusion.surface()
    if not (count := len(surface.points)):
        advice = "has posed photographs, but neither depth nor a mesh: give a scan, with these as its frames"
        raise ValueError("; ".join([advice, *capture.notes]))
    surface.notes.append(
        f"fused the depth of {len(views) - len(blank):,} of {len(usable):,} frames into {count:,} points"
    )
    return surface


def has_moved(pose: Pose, before: Pose) -> bool:
    change = pose[:3, 2:] - before[:3, 2:]  # In the line of sight, and in position.
    return bool(np.linalg.norm(change, axis=0).max() > MOVE_BETWEEN_VIEWS)


def _distinct_views(frames: list[Frame]) -> list[Frame]:
    views = frames[:1]
    for frame in frames[1:]:
        if has_moved(frame.pose, views[-1].pose):
            views.append(frame)
    return views if len(frames) > FEW_VIEWS else frames


def check_stood_still(readings: Sequence[np.ndarray]) -> None:
    """Readings that all have one pose come from a tripod, or from a sensor whose movement was not recorded."""
    from scipy.spatial import KDTree

    readings = [points for points in readings if len(points)]
    for points in readings[1:]:
        distances = KDTree(readings[0]).query(points[:: max(1, len(points) // PROBES)])[0]
        if np.mean(distances < SAME_PLACE) < LEAST_OVERLAP:
            raise ValueError(
                "the sensor moved, but the recording does not say how, so its readings cannot be joined: "
                "record its poses too, or give the map that a SLAM program makes of it"
            )


def lift_frame(frame: Frame) -> Points:
    assert frame.read_depth is not None
    depth = frame.read_depth()
    return lift(depth, depth_intrinsics_of(frame, depth), frame.pose)


def lift(depth: Depth, intrinsics: Intrinsics, pose: Pose) -> Points:
    """The points that a depth image shows, in the world."""
    (fx, _, cx), (_, fy, cy), _ = intrinsics
    step = max(1, round(min(fx, fy) / PIXELS_PER_RADIAN))
    depth = depth[::step, ::step]
    rows, columns = np.nonzero((depth > 0) & (depth < FARTHEST) & ~_floating(depth))
    z = depth[rows, columns].astype(float)
    return transformed(np.column_stack([(columns * step - cx) * z / fx, (rows * step - cy) * z / fy, z]), pose)


def colors_seen(frame: Frame, image: Pixels, points: Points) -> tuple[Colors, Bool[np.ndarray, " points"]]:
    """Each point's colour in the frame's image, and whether it lies in the image at all."""
    height, width = image.shape[:2]
    places, depths = project(frame, points)
    across, down = places[:, 0] / frame.size[0], places[:, 1] / frame.size[1]
    inside = (np.maximum(np.abs(across - 0.5), np.abs(down - 0.5)) < 0.5 + BEYOND_THE_PICTURE) & (depths > 0)
    rows, columns = np.rint(down * height).clip(0, height - 1), np.rint(across * width).clip(0, width - 1)
    return image[rows.astype(np.intp), columns.astype(np.intp)], inside


def _floating(depth: Depth) -> Bool[np.ndarray, "depth_height depth_width"]:
    """Pixels that leap from both their neighbours along a row or a column."""
    floating = np.zeros(depth.shape, bool)
    for values, marks in ((depth, floating), (depth.T, floating.T)):
        leaps = np.abs(np.diff(values, axis=0)) > EDGE_STEP * values[1:]
        marks[1:-1] |= leaps[1:] & leaps[:-1]
    return floating
