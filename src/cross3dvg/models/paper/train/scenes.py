"""Scans as training sees them: sampled, augmented and with their votes, or else read from the backbone's cache."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from safetensors.torch import save

from cross3dvg.datasets.classes import OTHERS, ClassSet
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.geometry.boxes import Points, centers, enclosing
from cross3dvg.models.paper.inputs import draw_rows, sample_of
from cross3dvg.models.paper.network.pointnet import Backbone, Cloud
from cross3dvg.models.paper.train.augmentation import Distortion
from cross3dvg.models.paper.train.settings import PaperTraining
from cross3dvg.objects.tables import STRUCTURE, ObjectTable

CACHE_FORMAT = 1


class SceneView(NamedTuple):
    """One augmented copy of a scan: its points, or the backbone's seeds."""

    positions: Float[np.ndarray, "points 3"]
    features: Float[np.ndarray, "points width"]
    object_ids: Int[np.ndarray, " points"]
    votes: Float[np.ndarray, "points 3"]
    """The middle of each point's object."""
    distortion: Distortion


@dataclass(frozen=True, eq=False)
class Scenes:
    prepared: PreparedSet
    settings: PaperTraining

    def draw(self, scan_id: str, rng: np.random.Generator) -> SceneView:
        scan, object_ids = self.prepared.labelled_scan(scan_id)
        rows = draw_rows(scan.points, self.settings.points, rng)
        distortion = Distortion.draw(rng) if self.settings.augment_points else Distortion()
        sample = distortion.of_sample(sample_of(scan, rows, self.settings.point_features))
        positions, features = (part[0].numpy() for part in sample.to_cloud())
        return SceneView(positions, features, object_ids[rows], _middles(positions, object_ids[rows]), distortion)


def _middles(points: Points, object_ids: Int[np.ndarray, " points"]) -> Points:
    middles = np.empty_like(points)
    for object_id in np.unique(object_ids):
        rows = np.flatnonzero(object_ids == object_id)
        middles[rows] = centers(enclosing(points[rows]))
    return middles


def voters(view: SceneView, table: ObjectTable, classes: ClassSet) -> Bool[np.ndarray, " points"]:
    """The points whose votes are learnt. ScanRefer's 18 classes let "others" vote; the paper's sets do not."""
    silent = [
        label in STRUCTURE if classes.name == "18" else classes.class_of(label) == OTHERS for label in table.labels
    ]
    return np.isin(view.object_ids, [object_id for object_id, mute in zip(table.ids, silent, strict=True) if not mute])


class CachedScenes:
    """A frozen backbone's output for a few augmented copies of each scan, one file a copy."""

    def __init__(self, scenes: Scenes, backbone: Backbone) -> None:
        settings = scenes.settings
        self.scenes, self.backbone, self.variants = scenes, backbone, settings.cached_variants
        recipe = CACHE_FORMAT, sorted(settings.point_features), settings.points, settings.augment_points, settings.seed
        key = hashlib.sha256(save(backbone.state_dict()) + repr(recipe).encode()).hexdigest()[:16]
        self.folder = (settings.cache or settings.out / "cache") / key

    @torch.no_grad()
    def fill(self, scan_id: str, device: torch.device) -> None:
        for variant in range(self.variants):
            if (path := self._path(scan_id, variant)).exists():
                continue
            rng = np.random.default_rng([self.scenes.settings.seed, zlib.crc32(scan_id.encode()), variant])
            view = self.scenes.draw(scan_id, rng)
            cloud = Cloud(*(torch.from_numpy(part)[None].to(device) for part in (view.positions, view.features)))
            seeds, picked = self.backbone.to(device).eval()(cloud)
            rows, features = picked[0].cpu().numpy(), seeds.features[0].half().cpu().numpy()
            points = view.positions[rows], features, view.object_ids[rows], view.votes[rows]
            with replacing(path) as scratch:
                np.savez(scratch, *points, view.distortion.linear, view.distortion.shift)

    def draw(self, scan_id: str, rng: np.random.Generator) -> SceneView:
        path = self._path(scan_id, int(rng.integers(self.variants)))
        try:
            with path.open("rb") as file:
                positions, features, object_ids, votes, linear, shift = np.load(file).values()
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path}: this cache file is damaged; delete it and run the command again") from error
        return SceneView(positions, features, object_ids, votes, Distortion(linear, shift))

    def _path(self, scan_id: str, variant: int) -> Path:
        """A scan that is prepared again, or whose objects are edited, gets new files."""
        prepared = self.scenes.prepared
        changed = max(path.stat().st_mtime_ns for path in (prepared.scan_path(scan_id), prepared.table_path(scan_id)))
        return self.folder / f"{scan_id}-{prepared.scan_path(scan_id).stat().st_size}-{changed}-{variant}.npz"
