"""What a file holds, before it is cleaned and sampled into a Scan."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Int, UInt8

from cross3dvg.geometry.boxes import Points
from cross3dvg.scans.materials import Material, Texture
from cross3dvg.scans.storage import Location, read_bytes, referenced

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
    dropped_rows: Int[np.ndarray, " dropped"] | None = None
    sampled: int = 0
    usual_up: str | None = None
    usual_unit: str | None = None
    notes: list[str] = field(default_factory=list)

    def load_texture(self, folder: Location, reference: str) -> Texture | None:
        """A missing or broken texture costs the colours, not the scan."""
        file = referenced(folder, reference)
        if file is None:
            self.notes.append(f"the texture {reference!r} is not in the scan's folder, so its colours are missing")
            return None
        try:
            return Texture(read_bytes(file))
        except (OSError, ValueError, SyntaxError) as error:
            self.notes.append(f"the texture {reference!r} cannot be read, so its colours are missing: {error}")
            return None


def triangulate(sides: Int[np.ndarray, " polygons"]) -> tuple[Faces, Int[np.ndarray, " faces"]]:
    """Fan polygons into triangles: each one's places in the flat list of corners, and the polygon it came from."""
    sides = sides.astype(np.intp)
    triangles = np.maximum(sides - 2, 0)
    polygons = np.repeat(np.arange(len(sides)), triangles)
    first = (np.cumsum(sides) - sides)[polygons]
    second = first + 1 + np.arange(len(polygons)) - (np.cumsum(triangles) - triangles)[polygons]
    return np.column_stack([first, second, second + 1]), polygons
