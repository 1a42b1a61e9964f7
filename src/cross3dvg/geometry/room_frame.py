"""The room frame: metres, z up, walls along x and y."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Bounds, Box, centers, sizes
from cross3dvg.geometry.floors import Floors

Places = Float[np.ndarray, "*points 3"]


@dataclass(frozen=True, eq=False)
class RoomFrame:
    """The similarity from an input's own coordinates to the room frame."""

    matrix: Float[np.ndarray, "4 4"] = field(default_factory=lambda: np.eye(4))
    notes: tuple[str, ...] = ()
    """What was decided and why, in words for the user."""
    floors: Floors = field(default_factory=Floors)

    @classmethod
    def from_parts(
        cls,
        rotation: Float[np.ndarray, "3 3"],
        scale: float = 1.0,
        origin: Float[np.ndarray, "3"] | None = None,
        notes: tuple[str, ...] = (),
    ) -> "RoomFrame":
        """The rows of `rotation` are the room's axes, and `origin` is its origin, in the input's coordinates."""
        matrix = np.eye(4)
        matrix[:3, :3] = scale * rotation
        if origin is not None:
            matrix[:3, 3] -= matrix[:3, :3] @ origin
        return cls(matrix, notes)

    @cached_property
    def scale(self) -> float:
        """Metres in one unit of the input."""
        return float(np.linalg.norm(self.matrix[0, :3]))

    @cached_property
    def rotation(self) -> Float[np.ndarray, "3 3"]:
        return self.matrix[:3, :3] / self.scale

    def to_room(self, points: Places) -> Places:
        moved = points @ self.matrix[:3, :3].T
        moved += self.matrix[:3, 3]
        return moved

    def to_input(self, points: Places) -> Places:
        return (points - self.matrix[:3, 3]) @ self.rotation / self.scale

    def pose_to_room(self, pose: Float[np.ndarray, "4 4"]) -> Float[np.ndarray, "4 4"]:
        """A camera-to-world pose stays rigid: only its position is scaled."""
        moved = self.matrix @ pose
        moved[:3, :3] /= self.scale
        return moved

    def box_to_input(self, bounds: Bounds) -> Box:
        bounds = np.asarray(bounds, dtype=float)
        return Box(self.to_input(centers(bounds)), sizes(bounds) / self.scale, self.rotation.T)
