"""A part of a scan, such as one object or one storey, with its triangles and textures."""

from dataclasses import replace

import numpy as np
from jaxtyping import Bool, Int

from cross3dvg.scans.scan import Scan

MARGIN = 0.05


def part_of(scan: Scan, rows: Int[np.ndarray, " members"]) -> Scan:
    """These rows of the points, and the triangles that lie among them."""
    member = np.zeros(len(scan.points), bool)
    member[rows] = True
    faces, materials = None, []
    if scan.faces is not None and len(rows) and (kept := _faces_among(scan, scan.faces, member)).any():
        member[scan.faces[kept]] = True
        faces, face_numbers = (member.cumsum() - 1)[scan.faces[kept]], kept.cumsum() - 1
        for material in scan.materials:
            if (covered := kept[material.faces]).any():
                uvs = None if material.corner_uvs is None else material.corner_uvs[covered]
                materials.append(replace(material, faces=face_numbers[material.faces[covered]], corner_uvs=uvs))
    return replace(
        scan,
        points=scan.points[member],
        colors=None if scan.colors is None else scan.colors[member],
        faces=faces,
        materials=tuple(materials),
        dropped_rows=None,
        sampled=0 if faces is None else int(member[len(member) - scan.sampled :].sum()),
    )


def _faces_among(scan: Scan, faces: np.ndarray, member: np.ndarray) -> Bool[np.ndarray, " faces"]:
    """A fine triangle goes with most of its corners, and a coarse one with the point nearest its middle."""
    if not scan.sampled:
        return member[faces].sum(1) >= 2
    from scipy.spatial import KDTree

    low, high = scan.points[member].min(0) - MARGIN, scan.points[member].max(0) + MARGIN
    middles = scan.points[faces].mean(1)
    near = np.flatnonzero(((scan.points >= low) & (scan.points <= high)).all(1))
    among = ((middles >= low) & (middles <= high)).all(1)
    among[among] = member[near[KDTree(scan.points[near], balanced_tree=False).query(middles[among])[1]]]
    return among
