"""Fuse posed depth images into one coloured cloud."""

import numpy as np
from jaxtyping import Bool, Float

from cross3dvg.geometry.boxes import Points
from cross3dvg.progress import track
from cross3dvg.scans.frames.capture import Capture, Depth, depth_intrinsics_of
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
VIEWS_PER_MERGE = 50
KEY_BITS = 21

Sums = Float[np.ndarray, "7 voxels"]
"""Of x, y, z, red, green, blue and 1."""


def fuse(capture: Capture) -> Surface:
    """Also drops from the capture the frames that have no depth."""
    with_depth = [frame for frame in capture.frames if frame.read_depth is not None]
    views = evenly(_distinct_views(with_depth), MAX_VIEWS)
    blank, keys, sums = set(), [np.empty(0, np.int64)], [np.empty((7, 0))]
    for frame in track(views, "Fusing depth"):
        points, colors = _lift(frame)
        if not len(points):
            blank.add(frame)
            continue
        keys.append(_voxel_keys(points))
        sums.append(np.vstack([points.T, colors.T, np.ones(len(points))]))
        if len(keys) > VIEWS_PER_MERGE and sum(map(len, keys[1:])) > len(keys[0]):
            keys, sums = ([merged] for merged in _merge(keys, sums))
    usable = [frame for frame in with_depth if frame not in blank]
    capture.note_dropped(len(capture.frames) - len(usable), "without depth")
    capture.frames = usable
    total = _merge(keys, sums)[1]
    if not total.size:
        raise ValueError("has posed photographs, but neither depth nor a mesh: give a scan, with these as its frames")
    means = np.ascontiguousarray((total[:6] / total[6]).T)
    note = f"fused the depth of {len(views) - len(blank):,} of {len(usable):,} frames into {len(means):,} points"
    return Surface(means[:, :3].copy(), means[:, 3:].round().astype(np.uint8), notes=[note])


def _distinct_views(frames: list[Frame]) -> list[Frame]:
    views = frames[:1]
    for frame in frames[1:]:
        change = frame.pose[:3, 2:] - views[-1].pose[:3, 2:]  # In the line of sight, and in position.
        if np.linalg.norm(change, axis=0).max() > MOVE_BETWEEN_VIEWS:
            views.append(frame)
    return views if len(frames) > VIEWS_PER_MERGE else frames


def _lift(frame: Frame) -> tuple[Points, Colors]:
    assert frame.read_depth is not None
    depth = frame.read_depth()
    (fx, _, cx), (_, fy, cy), _ = depth_intrinsics_of(frame, depth)
    step = max(1, round(min(fx, fy) / PIXELS_PER_RADIAN))
    depth = depth[::step, ::step]
    rows, columns = np.nonzero((depth > 0) & (depth < FARTHEST) & ~_floating(depth))
    z = depth[rows, columns].astype(float)
    in_camera = np.column_stack([(columns * step - cx) * z / fx, (rows * step - cy) * z / fy, z])
    points = in_camera @ frame.pose[:3, :3].T + frame.pose[:3, 3]
    image = frame.read_color()
    height, width = image.shape[:2]
    pixels = np.rint(project(frame, points)[0] * np.divide((width, height), frame.size)).astype(np.intp)
    return points, image[pixels[:, 1].clip(0, height - 1), pixels[:, 0].clip(0, width - 1)]


def _floating(depth: Depth) -> Bool[np.ndarray, "depth_height depth_width"]:
    """Pixels that leap from both their neighbours along a row or a column."""
    floating = np.zeros(depth.shape, bool)
    for values, marks in ((depth, floating), (depth.T, floating.T)):
        leaps = np.abs(np.diff(values, axis=0)) > EDGE_STEP * values[1:]
        marks[1:-1] |= leaps[1:] & leaps[:-1]
    return floating


def _voxel_keys(points: Points) -> np.ndarray:
    """Keys repeat every 42 km."""
    cells = np.floor(points / VOXEL).astype(np.int64) & (2**KEY_BITS - 1)
    return cells[:, 0] << 2 * KEY_BITS | cells[:, 1] << KEY_BITS | cells[:, 2]


def _merge(keys: list[np.ndarray], sums: list[Sums]) -> tuple[np.ndarray, Sums]:
    unique, voxels = np.unique(np.concatenate(keys), return_inverse=True)
    return unique, np.array([np.bincount(voxels, row, len(unique)) for row in np.hstack(sums)])
