"""What every reader returns."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float, Int, UInt8

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.scans.materials import Material


@dataclass(frozen=True, eq=False)
class Frame:
    """A posed photograph, with an OpenCV camera. Its images are read only when asked for."""

    name: str
    pose: Float[np.ndarray, "4 4"]
    """Camera to the scan's frame."""
    intrinsics: Float[np.ndarray, "3 3"]
    """Of the colour image as stored."""
    size: tuple[int, int]
    """Width and height of the colour image as stored."""
    read_color: Callable[[], UInt8[np.ndarray, "height width 3"]]
    read_depth: Callable[[], Float[np.ndarray, "depth_height depth_width"]] | None = None
    """Metres along the optical axis, 0 for no reading."""
    depth_intrinsics: Float[np.ndarray, "3 3"] | None = None
    quarter_turns: int = 0
    """Clockwise turns that put the stored image upright."""
    may_be_sideways: bool = False
    """Set where the turns cannot be known until up is. `Scan.in_room_frame` then settles them."""

    def turned_upright(self, up_axis: int) -> "Frame":
        """A phone stores its pictures the same way however it was held."""
        right, down = self.pose[up_axis, :2]
        return replace(self, quarter_turns=int(np.argmax([-down, -right, down, right])), may_be_sideways=False)

    def upright_color(self) -> UInt8[np.ndarray, "rows columns 3"]:
        return np.rot90(self.read_color(), -self.quarter_turns)


@dataclass(eq=False)
class _Unpainted:
    paint: Callable[[], np.ndarray]

    @cached_property
    def colors(self) -> np.ndarray:
        return self.paint()


class _PaintedAtFirstUse:
    """A field that may hold the means to its value. Decoding textures takes most of a mesh's reading time."""

    def __get__(self, scan: Any, owner: type) -> Any:
        if scan is None:
            return None
        if isinstance(held := vars(scan)["colors"], _Unpainted):
            held = vars(scan)["colors"] = held.colors
        return held

    def __set__(self, scan: Any, colors: Any) -> None:
        vars(scan)["colors"] = colors


@dataclass(frozen=True, eq=False)
class Scan:
    """Finite points on a room's surfaces. It never holds the labels that a file may store."""

    points: Points
    colors: UInt8[np.ndarray, "points 3"] | None = _PaintedAtFirstUse()  # type: ignore[assignment]
    faces: Int[np.ndarray, "faces 3"] | None = None
    """Triangles over the first rows of `points`; any later rows were sampled from them."""
    frames: tuple[Frame, ...] = ()
    name: str = "array"
    usual_up: str | None = None
    """The format's convention, such as "+y": a prior, not a fact."""
    usual_unit: str | None = None
    notes: tuple[str, ...] = ()
    """What the reader dropped or assumed, in words for the user."""
    materials: tuple[Material, ...] = ()
    """Textures and flat colours on `faces`. Faces that none covers have their vertices' colours."""
    dropped_rows: Int[np.ndarray, " dropped"] | None = None
    """The input's rows or vertices that are not in `points`, in rising order. The others keep their order."""
    sampled: int = 0
    """How many of the last rows of `points` were sampled from `faces`, and so are not in the input."""
    unit_is_declared: bool = False
    """Whether the file itself states `usual_unit`, which is then a fact."""

    def painted_by(self, paint: Callable[[], np.ndarray]) -> "Scan":
        """The same scan, with colours that `paint` gives when they are first asked for."""
        return self._with(colors=_Unpainted(paint))

    def _with(self, **changes: Any) -> "Scan":
        """Unlike `replace`, this does not ask for the colours."""
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def input_rows(self, rows: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " own"]:
        """Where rows of `points` are in the user's array, or among the file's vertices. Sampled ones are left out."""
        rows = rows[rows < len(self.points) - self.sampled].astype(np.intp)
        if self.dropped_rows is None:
            return rows
        kept_before = self.dropped_rows - np.arange(len(self.dropped_rows))
        return rows + np.searchsorted(kept_before, rows, "right")

    def in_room_frame(self, room: RoomFrame) -> "Scan":
        frames = tuple(replace(frame, pose=room.pose_to_room(frame.pose)) for frame in self.frames)
        frames = tuple(frame.turned_upright(2) if frame.may_be_sideways else frame for frame in frames)
        return self._with(points=room.to_room(self.points), frames=frames, usual_up="+z", usual_unit="m")
