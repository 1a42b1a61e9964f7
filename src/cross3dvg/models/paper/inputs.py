"""The points that a network reads from a scan, and their features."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int

from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.neighbours import nearest_neighbours, surface_normals
from cross3dvg.models.paper.architecture import FEATURE_WIDTHS, PointFeature
from cross3dvg.models.paper.network.pointnet import Cloud
from cross3dvg.scans.scan import Scan

MEAN_COLOR = np.array([109.8, 97.2, 83.8])
FLOOR_PERCENTILE = 0.99
SCANNER_HEIGHT = 1.5
SORTING_AXIS = np.sqrt([2.0, 3.0, 5.0])

Rows = Int[np.ndarray, " drawn"]
Normals = Float[np.ndarray, "drawn 3"]


@dataclass(frozen=True, eq=False)
class Sample:
    positions: Points
    features: dict[PointFeature, Float[np.ndarray, "points width"]]

    def to_cloud(self, origin: Float[np.ndarray, "3"] | float = 0) -> Cloud:
        """A batch of one scene, with positions measured from `origin`."""
        columns = [self.features[name] for name in FEATURE_WIDTHS if name in self.features]
        features = np.concatenate([self.positions[:, :0], *columns], 1, dtype=np.float32)
        return Cloud(torch.from_numpy(self.positions - origin).float()[None], torch.from_numpy(features)[None])


def draw_rows(points: Points, count: int, rng: np.random.Generator) -> Rows:
    """A uniform draw, with replacement only if there are too few. It does not depend on the order of the points."""
    return np.argsort(points @ SORTING_AXIS)[rng.choice(len(points), count, replace=len(points) < count)]


def sample_of(scan: Scan, rows: Rows, names: Collection[PointFeature]) -> Sample:
    positions = scan.points[rows]
    features: dict[PointFeature, np.ndarray] = {}
    if "color" in names:
        features["color"] = np.zeros_like(positions) if scan.colors is None else (scan.colors[rows] - MEAN_COLOR) / 256
    if "normals" in names:
        features["normals"] = _normals(scan, rows)
    if "height" in names:
        features["height"] = positions[:, 2:] - _floor(scan.points)
    return Sample(positions, features)


def unit_rows(vectors: Points) -> Points:
    """Rows of zeros stay as they are."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)


def _floor(points: Points) -> float:
    return float(np.percentile(points[:, 2], FLOOR_PERCENTILE))


def _normals(scan: Scan, rows: Rows) -> Normals:
    """The mesh's, and estimates for the points that belong to no face."""
    if scan.faces is None:
        return _estimated_normals(scan.points, rows)
    normals = unit_rows(_summed_face_normals(scan.points, scan.faces)[rows])
    if (missing := ~normals.any(1)).any():
        normals[missing] = _estimated_normals(scan.points, rows)[missing]
    return normals


def _summed_face_normals(points: Points, faces: Int[np.ndarray, "faces 3"]) -> Points:
    first, second, third = points[faces.T]
    of_corners = unit_rows(np.cross(second - first, third - first)).repeat(3, 0)
    return np.column_stack([np.bincount(faces.ravel(), axis, len(points)) for axis in of_corners.T])


def _estimated_normals(points: Points, rows: Rows) -> Normals:
    """From each point's neighbours, turned towards the middle of the room, where a scanner would have been."""
    distinct, places = np.unique(rows, return_inverse=True)
    scanner = np.r_[np.median(points[distinct, :2], 0), _floor(points) + SCANNER_HEIGHT]
    offsets = (points[distinct] - scanner).astype(np.float32)
    normals, _ = surface_normals(offsets, nearest_neighbours(offsets, 12, cell=0.1)[0])
    return np.where((normals * offsets).sum(1, keepdims=True) > 0, -normals, normals)[places]
