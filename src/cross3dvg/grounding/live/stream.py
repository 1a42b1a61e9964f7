"""Depth frames and sweeps go in as they arrive; a scene comes out at any moment."""

from threading import Lock

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from cross3dvg.errors import InputError
from cross3dvg.geometry.conventions import Up, parse_up
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.indexing import by_shape
from cross3dvg.grounding.live.clearing import clear_frame, clear_sweep
from cross3dvg.grounding.live.readings import frame_of, position_of, sweep_of
from cross3dvg.grounding.live.refreshing import Finding, nothing_yet, refresh, remnants
from cross3dvg.grounding.live.voxel_map import REACH, VoxelMap
from cross3dvg.grounding.scene import Scene
from cross3dvg.grounding.threads import one_blas_thread
from cross3dvg.models.protocol import Model
from cross3dvg.scans.frames.fusion import colors_seen, lift

FEWEST_POINTS = 500
TOO_LITTLE = "Too little has been seen to find objects."


class Stream:
    """Made by `Grounder.live`. Readings are in metres, in one world whose `up` is known.

    Any thread may add readings or ask for the scene. Adding never waits for the finder.
    """

    def __init__(self, model: Model, up: Up = "z") -> None:
        self.added = 0
        """How many frames and sweeps have been taken in."""
        self.dropped = 0
        """How many were not, for a bad pose or for holding no reading."""
        self._model, self._up = by_shape(model), parse_up(up)
        self._map: VoxelMap | None = None
        self._finding: Finding | None = None
        self._scene, self._shown = Scene(self._model, *nothing_yet(self._up), notes=(TOO_LITTLE,)), (0, 0)
        self._changing, self._refreshing = Lock(), Lock()

    def add_frame(
        self, depth: ArrayLike, intrinsics: ArrayLike, pose: ArrayLike | None, color: ArrayLike | None = None
    ) -> bool:
        """Take in a depth image, and clear the space that it sees through. False if it was dropped.

        Args:
            depth: Along the optical axis: float metres, or uint16 millimetres. Zero or NaN is no reading.
            intrinsics: The depth image's 3×3 matrix.
            pose: From an OpenCV camera (x right, y down, z ahead) to the world, 4×4.
            color: An RGB image of any size, with the same view.
        """
        frame = frame_of(depth, intrinsics, pose, color)
        if frame is None or frame.read_depth is None:
            return self._drop()
        points = lift(frame.read_depth(), frame.intrinsics, frame.pose)
        if not len(points):
            return self._drop()
        colors = None if color is None else colors_seen(frame, frame.read_color(), points)[0]
        with self._changing:
            if (space := self._map_around(frame.pose[:3, 3])) is not None:
                local = frame.pose.copy()
                local[:3, 3] -= space.anchor
                clear_frame(space, frame.read_depth(), frame.intrinsics, local)
                space.insert(points - space.anchor, colors)
                self.added += 1
                return True
        return self._drop()

    def add_points(self, points: ArrayLike, origin: ArrayLike | None = None) -> bool:
        """Take in a sweep in the world's coordinates: (N, 3), or (N, 6) with colours. False if it was dropped.

        With `origin`, the sensor's position, the space that its rays pass through is cleared.
        """
        (world, colors), sensor = sweep_of(points), None if origin is None else position_of(origin)
        if sensor is not None:
            # A driver's 0 0 0 for no return lands on the sensor.
            is_return = np.abs(world - sensor).max(1) > 1e-3
            world, colors = world[is_return], None if colors is None else colors[is_return]
        if not len(world):
            return self._drop()
        middle = np.median(world[:: len(world) // 100 + 1], axis=0) if sensor is None else sensor
        with self._changing:
            if (space := self._map_around(middle)) is not None:
                local = world - space.anchor
                kept = np.flatnonzero(np.abs(local).max(1) < REACH)
                if sensor is not None:
                    clear_sweep(space, local[kept], sensor - space.anchor)
                space.insert(local[kept], None if colors is None else colors[kept])
                self.added += 1
                return True
        return self._drop()

    def scene(self, previous: Scene | None = None) -> Scene:
        """The room as now seen. Objects keep their ids from one call to the next.

        To keep corrections, pass the corrected scene as `previous`, once.
        """
        with self._refreshing, one_blas_thread():
            earlier = self._scene if previous is None else previous
            if previous is not None or self._shown != (self.added, self.dropped):
                fresh = self._fresh_scene()
                self._scene = earlier if fresh is None else fresh.following(earlier) if len(earlier.table) else fresh
            return self._scene

    def _fresh_scene(self) -> Scene | None:
        """None while too little has been seen."""
        with self._changing:
            space, counts = self._map, (self.added, self.dropped)
            if space is None:
                return None
            if space.drop_cleared():
                self._finding = None
            snapshot = space.snapshot()
        if len(snapshot.points) < FEWEST_POINTS:
            return None
        if self._finding is not None and len(ghosts := remnants(self._finding, snapshot)):
            with self._changing:
                space.clear(ghosts)
                snapshot = space.snapshot()
        try:
            finding, taken_in = refresh(self._model, snapshot, self._up, self._finding)
        except InputError:
            if len(self._scene.table):
                raise
            return None
        with self._changing:
            space.mark_indexed(snapshot, taken_in)
        self._finding, self._shown = finding, counts
        matrix = finding.room.matrix.copy()
        matrix[:3, 3] -= matrix[:3, :3] @ space.anchor
        dropped = (f"Dropped {counts[1]:,} of {sum(counts):,} readings, for a bad pose or no points.",) * bool(
            counts[1]
        )
        return Scene(
            self._model, finding.with_rows(), RoomFrame(matrix, floors=finding.room.floors), finding.scan, dropped
        )

    def _map_around(self, sensor: Float[np.ndarray, "3"]) -> VoxelMap | None:
        """None for a position that cannot be true."""
        if self._map is None and np.abs(sensor).max() < 1e12:
            self._map = VoxelMap(sensor.copy())
        return self._map if self._map is not None and np.abs(sensor - self._map.anchor).max() < REACH - 10 else None

    def _drop(self) -> bool:
        with self._changing:
            self.dropped += 1
        return False
