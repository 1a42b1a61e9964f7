"""A scan's mesh as WebGL wants it: one place on one texture for each vertex, and no triangle longer than a hand."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Points
from cross3dvg.scans.materials import Texture
from cross3dvg.scans.scan import Scan

LONGEST_EDGE = 0.25
"""Metres. The viewer cuts walls away vertex by vertex."""
MAX_SPLIT_FACES = 500_000


@dataclass(frozen=True, eq=False)
class DisplayMesh:
    vertices: Float[np.ndarray, "vertices 8"]
    """Position, colour (which tints any texture), and texture coordinates."""
    faces: Int[np.ndarray, "faces 3"]
    face_textures: Int[np.ndarray, " faces"]
    """Rows of `textures`; one past the last for a face that has none."""
    textures: tuple[Texture, ...]

    @classmethod
    def of(cls, scan: Scan) -> "DisplayMesh":
        """The scan must have colours."""
        count = len(scan.points) - scan.sampled
        assert scan.colors is not None
        vertices = np.hstack([scan.points[:count], scan.colors[:count], np.zeros((count, 2))], dtype=np.float32)
        faces = np.empty((0, 3), int) if scan.faces is None else scan.faces
        textures = tuple(dict.fromkeys(material.texture for material in scan.materials if material.texture))
        face_textures = np.full(len(faces), len(textures))
        if not scan.materials:
            return cls(vertices, faces, face_textures, textures)
        corners = vertices[faces]
        for material in scan.materials:
            corners[material.faces, :, 3:6] = material.color
            if material.texture and material.corner_uvs is not None:
                corners[material.faces, :, 6:] = np.nan_to_num(material.corner_uvs)
                face_textures[material.faces] = textures.index(material.texture)
        # A vertex takes after one of its corners. Those that differ from it, along seams, get vertices of their own.
        vertices[faces] = corners
        differs = (vertices[faces] != corners).any(2)
        faces = faces.astype(int)
        faces[differs] = count + np.arange(differs.sum())
        return cls(np.vstack([vertices, corners[differs]]), faces, face_textures, textures)

    @property
    def points(self) -> Points:
        return self.vertices[:, :3]

    @property
    def colors(self) -> Float[np.ndarray, "vertices 3"]:
        return self.vertices[:, 3:6]

    @property
    def uvs(self) -> Float[np.ndarray, "vertices 2"]:
        return self.vertices[:, 6:]

    def subdivided(self) -> "DisplayMesh":
        """Long triangles are halved across their longest edge, again and again."""
        vertices, faces, textures = self.vertices, self.faces, self.face_textures
        while len(faces) < MAX_SPLIT_FACES:
            corners = vertices[faces, :3]
            lengths = np.square(corners - np.roll(corners, -1, 1)).sum(2)
            long = lengths.max(1) > LONGEST_EDGE**2
            if not long.any():
                break
            from_longest = (lengths[long].argmax(1)[:, None] + np.arange(3)) % 3
            start, end, apex = np.take_along_axis(faces[long], from_longest, 1).T
            middle = len(vertices) + np.arange(len(start))
            vertices = np.vstack([vertices, (vertices[start] + vertices[end]) / 2])
            halves = np.column_stack([start, middle, apex]), np.column_stack([middle, end, apex])
            faces = np.vstack([faces[~long], *halves])
            textures = np.concatenate([textures[~long], textures[long], textures[long]])
        return replace(self, vertices=vertices, faces=faces, face_textures=textures)

    def within(self, extent: Float[np.ndarray, "3"]) -> "DisplayMesh":
        """Only what lies between the origin and `extent`."""
        inside = np.asarray(((self.points >= 0) & (self.points < extent)).all(1))
        kept = inside[self.faces].all(1)
        faces = (inside.cumsum() - 1)[self.faces[kept]]
        return replace(self, vertices=self.vertices[inside], faces=faces, face_textures=self.face_textures[kept])
