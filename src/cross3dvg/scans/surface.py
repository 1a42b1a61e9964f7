"""What a file holds, before it is cleaned and sampled into a Scan."""

from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Bool, Int, UInt8

from cross3dvg.geometry.boxes import Points
from cross3dvg.scans.materials import MID_GREY, Material

Colors = UInt8[np.ndarray, "points 3"]
Faces = Int[np.ndarray, "faces 3"]


@dataclass(eq=False)
class Surface:
    points: Points
    colors: Colors | None = None
    faces: Faces | None = None
    face_colors: UInt8[np.ndarray, "faces 3"] | None = None
    """Used only where there are no vertex colours."""
    materials: list[Material] = field(default_factory=list)
    """They paint over the other colours."""
    object_ids: Int[np.ndarray, " points"] | None = None
    mist: Bool[np.ndarray, " points"] | None = None
    """Splats that lie on no surface."""
    dropped_rows: Int[np.ndarray, " dropped"] | None = None
    sample_counts: Int[np.ndarray, " faces"] | None = None
    """The points sampled from each face. They follow the vertices in `points`, and have no rows in `colors`."""
    usual_up: str | None = None
    usual_unit: str | None = None
    unit_is_declared: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def sampled(self) -> int:
        return 0 if self.sample_counts is None else int(self.sample_counts.sum())


def join(parts: list[Surface]) -> Surface:
    """The points, faces and colours of a file's several meshes."""
    if len(parts) == 1:
        return parts[0]
    joined = Surface(np.concatenate([part.points for part in parts]))
    if any(part.colors is not None for part in parts):
        joined.colors = np.full(joined.points.shape, MID_GREY, np.uint8)
    faces, first_point, first_face = [], 0, 0
    for part in parts:
        if joined.colors is not None and part.colors is not None:
            joined.colors[first_point : first_point + len(part.points)] = part.colors
        if part.faces is not None:
            faces.append(part.faces + first_point)
            joined.materials += [replace(material, faces=material.faces + first_face) for material in part.materials]
            first_face += len(part.faces)
        first_point += len(part.points)
    joined.faces = np.concatenate(faces) if faces else None
    return joined


def triangulate(sides: Int[np.ndarray, " polygons"]) -> tuple[Faces, Int[np.ndarray, " faces"]]:
    """Fan polygons into triangles: each one's places in the flat list of corners, and the polygon it came from."""
    triangles = np.maximum(sides - 2, 0)
    polygons = np.repeat(np.arange(len(sides)), triangles)
    first = (np.cumsum(sides) - sides)[polygons]
    second = first + 1 + np.arange(len(polygons)) - (np.cumsum(triangles) - triangles)[polygons]
    return np.column_stack([first, second, second + 1]), polygons
