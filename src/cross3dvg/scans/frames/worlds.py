"""nerfstudio's converters move the cameras to another world. A scan kept elsewhere may lie in either."""

from dataclasses import replace

import numpy as np

from cross3dvg.geometry.boxes import Points
from cross3dvg.scans.colors import sample_rows
from cross3dvg.scans.frames.capture import Capture, up_from_cameras
from cross3dvg.scans.geometry_files import read_surface
from cross3dvg.scans.placing import transformed

TREE_POINTS = 100_000
DEPTH_FRAMES = 5


def match_world(capture: Capture, points: Points | None = None) -> None:
    """Move the cameras back to where they were before the conversion, unless they fit the points as they are."""
    back = capture.to_original_world
    if back is None or not capture.frames:
        return
    if points is not None and len(seen := _seen_by(capture)):
        from scipy.spatial import KDTree

        tree = KDTree(points[:: max(1, len(points) // TREE_POINTS)])
        as_stored, moved_back = (np.median(tree.query(guess)[0]) for guess in (seen, transformed(seen, back)))
        if as_stored < moved_back:
            return
    capture.frames = [replace(frame, pose=back @ frame.pose) for frame in capture.frames]
    capture.usual_up, capture.to_original_world = up_from_cameras(capture.frames), None


def _seen_by(capture: Capture) -> np.ndarray:
    """Some points of the room in the cameras' world, if the capture holds any."""
    with_depth = [frame for frame in capture.frames if frame.read_depth is not None]
    if with_depth:
        from cross3dvg.scans.frames.fusion import lift_frame

        seen = np.concatenate([lift_frame(frame) for frame in with_depth[:: -(-len(with_depth) // DEPTH_FRAMES)]])
    else:
        seen = np.empty((0, 3)) if capture.geometry is None else read_surface(capture.geometry).points
    seen = sample_rows(seen)
    return seen[np.isfinite(seen).all(1)]
