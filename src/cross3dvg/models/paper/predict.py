"""The paper's models behind the Grounder: the detector runs once a scan, the localiser once a sentence."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import centers, iou
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.models.paper.architecture import WEIGHTS_FILE
from cross3dvg.models.paper.forward import Detections, ForwardPasses
from cross3dvg.models.paper.suppression import SAME_OBJECT, leaders, pooled
from cross3dvg.models.protocol import Ranker, Ranking
from cross3dvg.models.runs import RunRecord
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Frame, Scan

NO_VIEWPOINT = "The paper's models take no viewpoint, so it was ignored."
NO_CORRECTIONS = "The paper's models choose by what they detected, so names given and objects added were ignored."
ADDED = 0
"""Every feature of an object that a user added."""

log = logging.getLogger(__name__)


class PaperModel:
    def __init__(self, folder: Path, record: RunRecord) -> None:
        self.folder, self.passes = folder, ForwardPasses(folder, record)
        self.network, self.architecture = self.passes.network, self.passes.architecture
        self.checksum = zlib.crc32((folder / WEIGHTS_FILE).read_bytes())
        self.seed = 42
        """Of the draw of points."""

    def find(self, scan: Scan) -> ObjectTable:
        """Every proposal, since the localiser reads them all. Those that repeat a better one have score 0."""
        found = self.passes.detect(scan, self.seed)
        scores = found.objectness * _survivors(found)
        features = {"proposal": found.features, "is_object": found.is_object}
        features["checksum"] = np.full(len(scores), self.checksum)
        if self.architecture.uses_frames:
            wanted = self.choosable(found.is_object, scores)
            vectors, names = self.passes.look(scan.frames, centers(found.bounds), wanted)
            features |= {"frame_vectors": vectors, "frame_names": names}
            if not names.size:
                log.warning("%s has no frames, so the multi-view model goes by its points alone.", scan.name)
        labels = tuple(self.network.class_names[index] for index in found.classes)
        no_colors = np.full((len(labels), 3), np.nan)
        table = ObjectTable((0,) * len(labels), labels, found.bounds, scores, no_colors, features)
        return replace(table.take(np.lexsort((-found.objectness, -scores))), ids=tuple(range(len(table))))

    def encode(self, objects: ObjectTable, frames: Sequence[Frame]) -> Ranker:
        if "proposal" not in objects.features:
            raise InputError(f"{self.folder}: the paper's models need a scan's points, not another model's objects")
        if not self._found_here(objects):
            raise InputError(f"{self.folder}: the scene was saved by another model; index its scan again")
        return _SceneRanker(self, objects)

    def choosable(self, is_object: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The proposals that an answer may name: those called objects, or all if there is none."""
        allowed = is_object & (scores > 0) if self.architecture.nms else is_object
        return allowed if allowed.any() else np.ones_like(allowed)

    def _found_here(self, objects: ObjectTable) -> bool:
        """A saved scene may be anyone's, and features mean something only to the weights that made them."""
        rows, shapes = len(objects), {name: part.shape for name, part in objects.features.items()}
        expected = {"proposal": (rows, self.network.head.width), "is_object": (rows,), "checksum": (rows,)}
        if self.architecture.uses_frames:
            chosen = shapes.get("frame_names", ())[-1:]
            expected |= {"frame_names": (rows, *chosen), "frame_vectors": (rows, *chosen, self.network.view_width)}
        return expected.items() <= shapes.items() and set(objects.features["checksum"]) - {ADDED} == {self.checksum}


def _survivors(found: Detections) -> np.ndarray:
    order = np.argsort(-found.objectness, kind="stable")
    same = (iou(found.bounds[:, None], found.bounds) > SAME_OBJECT) & (found.classes[:, None] == found.classes)
    return leaders(order[found.holds_points[order]], same) == np.arange(len(order))


class _SceneRanker:
    facings = None

    def __init__(self, model: PaperModel, objects: ObjectTable) -> None:
        self.model, self.features = model, objects.features
        if not model.architecture.uses_words:
            return
        is_object = self.features["is_object"]
        self.context = model.passes.relate(self.features["proposal"], centers(objects.bounds), is_object)
        self.choosable = model.choosable(is_object, objects.scores)
        self.same = iou(objects.bounds[:, None], objects.bounds) > SAME_OBJECT
        self.notes = (NO_CORRECTIONS,) if (objects.scores == 1).any() else ()
        self.frames = {row: tuple(names.tolist()) for row, names in enumerate(self.features.get("frame_names", ()))}

    def __call__(self, sentences: Sequence[str], viewpoint: Viewpoint | None) -> list[Ranking]:
        if not self.model.architecture.uses_words:
            raise InputError(
                f"{self.model.folder}: a detector alone lists objects but cannot read a sentence; "
                "train a model from it with 'cross3dvg train paper --start-from'"
            )
        logits = self.model.passes.logits(self.context, self.features.get("frame_vectors"), sentences)
        probabilities = softmax(np.where(self.choosable, logits, -np.inf), axis=1)
        notes = (*self.notes, NO_VIEWPOINT) if viewpoint else self.notes
        return [Ranking(pooled(row, self.same), frames=self.frames, notes=notes) for row in probabilities]
