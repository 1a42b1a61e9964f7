"""Frames for a coloured scan that has no photographs, drawn as if someone had walked round the room with a camera."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.files import read_json
from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.voxels import voxelise
from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.clear_views import HEAD_HEIGHT, VOXEL
from cross3dvg.rendering.cutaway import Footprint
from cross3dvg.rendering.drawing import Drawable
from cross3dvg.rendering.object_views import rendered_frame
from cross3dvg.rendering.rasteriser import rasterise_points
from cross3dvg.rendering.stand_ins import floor_of
from cross3dvg.scans.frames.nerfstudio import FILE_NAME
from cross3dvg.scans.scan import Frame, Scan

NAME_PREFIX = "rendered-"
SIZE, TRIAL_SIZE = (320, 240), (64, 48)
TRIALS_A_FRAME = 12
DOWNWARD_DEGREES = (10, 40)
FARTHEST = 3.0
"""Metres. What lies beyond is too small in the picture to count as shown."""
WORTH_AGAIN = 0.4
"""Each showing of a surface leaves this share of its worth to later frames."""


def render_missing(prepared: PreparedSet, scan_id: str, count: int) -> int:
    """Give a scan without photographs `count` frames, and return how many rendered ones it now has."""
    listing = prepared.frames_path(scan_id) / FILE_NAME
    if any(prepared.frames_path(scan_id).glob("*")):
        records = read_json(listing).get("frames", ()) if listing.is_file() else ()
        if not records or not all(str(record.get("name")).startswith(NAME_PREFIX) for record in records):
            return 0
        if len(records) == count and listing.stat().st_mtime_ns >= prepared.scan_path(scan_id).stat().st_mtime_ns:
            return count
    if (scan := prepared.scan(scan_id)).colors is None:
        return 0
    prepared.write_frames(scan_id, render_frames(scan, count))
    return count


def render_frames(scan: Scan, count: int) -> Iterator[Frame]:
    """Of a scan in the room frame. No label has a say, so the frames give no target away."""
    drawable = Drawable(scan)
    for number, camera in enumerate(_covering_cameras(voxelise(scan.points, VOXEL).points, count)):
        yield rendered_frame(drawable, camera, f"{NAME_PREFIX}{number}")


def _covering_cameras(points: Points, count: int) -> Iterator[Camera]:
    """From random cameras, each time the one that shows most of what the earlier ones did not."""
    trials = _random_cameras(points, TRIALS_A_FRAME * count)
    shown, filled = [], []
    for camera in trials:
        depth, ids = rasterise_points(camera.resized(TRIAL_SIZE), points, 0.6 * VOXEL)
        shown.append(np.unique(ids[depth < FARTHEST]))
        filled.append(float(np.mean(depth < np.inf)))
    worth = np.ones(len(points))
    for _ in range(count):
        best = int(np.argmax([share * (1 + worth[rows].sum()) for share, rows in zip(filled, shown, strict=True)]))
        worth[shown[best]] *= WORTH_AGAIN
        filled[best] = -1
        yield trials[best]


def _random_cameras(points: Points, count: int) -> list[Camera]:
    rng, plan = np.random.default_rng(0), Footprint.of(points)
    places = plan.origin + (rng.choice(np.argwhere(plan.inside), count) + 0.5) * plan.cell
    eyes = np.column_stack([places, np.full(count, floor_of(points) + HEAD_HEIGHT)])
    return [Camera.looking_at(eye, eye + way, SIZE) for eye, way in zip(eyes, _random_ways(rng, count), strict=True)]


def _random_ways(rng: np.random.Generator, count: int) -> Float[np.ndarray, "count 3"]:
    headings, dips = rng.uniform(0, 2 * np.pi, count), np.radians(rng.uniform(*DOWNWARD_DEGREES, count))
    return np.column_stack([np.cos(headings), np.sin(headings), -np.tan(dips)])
