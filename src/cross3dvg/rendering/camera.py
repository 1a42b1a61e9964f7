"""A pinhole camera, as OpenCV has it: x points right, y down and z ahead, and pixels' middles are whole numbers."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from cross3dvg.geometry.boxes import Points

Vector = Float[np.ndarray, "3"]


@dataclass(frozen=True, eq=False)
class Camera:
    pose: Float[np.ndarray, "4 4"]
    """Camera to world."""
    intrinsics: Float[np.ndarray, "3 3"]
    size: tuple[int, int]
    """Width and height."""

    @classmethod
    def looking_at(cls, eye: Vector, target: Vector, size: tuple[int, int], degrees: float = 60.0) -> "Camera":
        """Upright in a world whose z points up. `degrees` is the field of view across the width."""
        ahead = np.subtract(target, eye, dtype=float)
        x, y, z = ahead = ahead / np.linalg.norm(ahead)
        level = np.hypot(x, y)
        x, y = (x / level, y / level) if level > 1e-9 else (0.0, 1.0)
        pose = np.eye(4)
        pose[:3] = np.column_stack([(y, -x, 0), (z * x, z * y, -level), ahead, eye])
        focal = size[0] / 2 / np.tan(np.radians(degrees) / 2)
        return cls(pose, np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]), size)

    @property
    def eye(self) -> Vector:
        return self.pose[:3, 3]

    @property
    def focal(self) -> float:
        """Pixels in a metre, one metre ahead."""
        return float(self.intrinsics[0, 0])

    @property
    def matrix(self) -> Float[np.ndarray, "3 4"]:
        """From the world to (column × depth, row × depth, depth)."""
        return self.intrinsics @ np.linalg.inv(self.pose)[:3]

    def project(self, points: Points) -> Points:
        """Column, row and depth. Behind the camera, column and row mean nothing."""
        matrix = self.matrix
        projected = points @ matrix[:, :3].T + matrix[:, 3]
        projected[:, :2] /= np.maximum(projected[:, 2:], 1e-6)
        return projected

    def cropped(self, rectangle: Float[np.ndarray, "4"], size: tuple[int, int]) -> "Camera":
        """The camera whose picture, of this size, is the part between these left, top, right and bottom edges."""
        scale = np.divide(size, rectangle[2:] - rectangle[:2])
        zoom = np.diag([*scale, 1])
        zoom[:2, 2] = -rectangle[:2] * scale - 0.5
        return Camera(self.pose, zoom @ self.intrinsics, size)

    def resized(self, size: tuple[int, int]) -> "Camera":
        return self.cropped(np.array([0, 0, *self.size]) - 0.5, size)
