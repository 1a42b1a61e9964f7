"""The paper's models behind the Grounder: the detector runs once a scan, the localiser once a sentence."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from cross3dvg.datasets.descriptions import tokenize
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import Bounds, centers, iou
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.models.paper.inputs import draw_rows, sample_of
from cross3dvg.models.paper.network.language import Reading
from cross3dvg.models.paper.network.localisers import Candidates
from cross3dvg.models.paper.runs import WEIGHTS_FILE, PaperRun
from cross3dvg.models.paper.suppression import SAME_OBJECT, holds_points, leaders, pooled
from cross3dvg.models.paper.views import cameras_of, choose_frames, photo_prompt, pool_frames, usable
from cross3dvg.models.protocol import Ranker, Ranking
from cross3dvg.models.runs import RunRecord
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Frame, Scan

if TYPE_CHECKING:
    from cross3dvg.models.image_text import ImageTextEncoder

SENTENCES_AT_ONCE = 16

log = logging.getLogger(__name__)
_say_once = cache(log.warning)


class PaperModel:
    def __init__(self, folder: Path, record: RunRecord) -> None:
        run = PaperRun.read(folder, record)
        self.folder, self.network, self.words = folder, run.network, run.words
        self.architecture = run.network.architecture
        self.checksum = zlib.crc32((folder / WEIGHTS_FILE).read_bytes())
        self.seed = 42
        """Of the draw of points."""

    @torch.no_grad()
    def find(self, scan: Scan) -> ObjectTable:
        """Every proposal, since the localiser reads them all. Those that repeat a better one have score 0."""
        rows = draw_rows(scan.points, self.architecture.points, np.random.default_rng(self.seed))
        sample = sample_of(scan, rows, self.architecture.point_features)
        # The network sees only offsets between points, which single precision would lose far from the origin.
        origin = sample.positions[0]
        cloud = sample.to_cloud(origin)
        proposals = self.network.detect(cloud)
        bounds = proposals.bounds(self.network.mean_sizes)[0].numpy()
        classes = proposals.class_logits[0].argmax(-1).numpy()
        objectness = proposals.objectness[0].double().softmax(-1)[:, 1].numpy()
        scores = objectness * _survivors(bounds, classes, objectness, cloud.positions[0].numpy())
        bounds = bounds + np.tile(origin, 2).astype(float)
        features = {"proposal": proposals.features[0].numpy(), "is_object": proposals.is_object[0].numpy()}
        features["checksum"] = np.full(len(scores), self.checksum)
        if self.architecture.uses_frames:
            features |= self._frame_features(scan, bounds, self.choosable(features["is_object"], scores))
        labels = tuple(self.network.class_names[index] for index in classes)
        table = ObjectTable((0,) * len(labels), labels, bounds, scores, np.full((len(labels), 3), np.nan), features)
        return replace(table.take(np.lexsort((-objectness, -scores))), ids=tuple(range(len(table))))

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

    @cached_property
    def encoder(self) -> "ImageTextEncoder":
        from cross3dvg.models.image_text import ImageTextEncoder

        encoder = ImageTextEncoder(self.architecture.encoder)
        if encoder.width != self.network.view_width:
            raise InputError(
                f"{self.architecture.encoder}: its vectors are {encoder.width} wide, "
                f"but {self.folder} was trained on {self.network.view_width}"
            )
        return encoder

    def _found_here(self, objects: ObjectTable) -> bool:
        """A saved scene may be anyone's, and features mean something only to the weights that made them."""
        rows, shapes = self.architecture.proposals, {name: part.shape for name, part in objects.features.items()}
        expected = {"proposal": (rows, self.network.head.width), "is_object": (rows,), "checksum": (rows,)}
        if self.architecture.uses_frames:
            chosen = shapes.get("frame_names", ())[-1:]
            expected |= {"frame_names": (rows, *chosen), "frame_vectors": (rows, *chosen, self.network.view_width)}
        return shapes == expected and bool((objects.features["checksum"] == self.checksum).all())

    def _frame_features(self, scan: Scan, bounds: Bounds, choosable: np.ndarray) -> dict[str, np.ndarray]:
        """Each proposal's frames. Only those of choosable proposals are looked at: no other score counts."""
        frames = usable(scan.frames)
        if not frames:
            log.warning("%s has no frames, so the multi-view model goes by its points alone.", scan.name)
        count, least_cosine = self.architecture.frames, self.architecture.frame_cosine
        chosen = choose_frames(torch.from_numpy(centers(bounds)), cameras_of(frames), count, least_cosine).numpy()
        vectors = np.zeros((len(frames), self.network.view_width), np.float16)
        if len(needed := np.unique(chosen[choosable])):
            vectors[needed] = self.encoder.embed_frames([frames[row] for row in needed])
        names = np.array([frame.name for frame in frames], dtype=str)
        return {"frame_vectors": vectors[chosen], "frame_names": names[chosen]}


def _survivors(bounds: Bounds, classes: np.ndarray, objectness: np.ndarray, points: np.ndarray) -> np.ndarray:
    order = np.argsort(-objectness, kind="stable")
    same = (iou(bounds[:, None], bounds) > SAME_OBJECT) & (classes[:, None] == classes)
    return leaders(order[holds_points(bounds, points)[order]], same) == np.arange(len(bounds))


class _SceneRanker:
    @torch.no_grad()
    def __init__(self, model: PaperModel, objects: ObjectTable) -> None:
        self.model, self.features = model, objects.features
        if not model.words:
            return
        offsets = centers(objects.bounds) - centers(objects.bounds[0])
        rows = self.features["proposal"], offsets, self.features["is_object"]
        self.context = model.network.localiser.prepare(Candidates(*(torch.tensor(part)[None] for part in rows)))
        self.choosable = torch.tensor(model.choosable(self.features["is_object"], objects.scores))
        self.same = iou(objects.bounds[:, None], objects.bounds) > SAME_OBJECT
        self.frames = {row: tuple(names.tolist()) for row, names in enumerate(self.features.get("frame_names", ()))}

    def __call__(self, sentences: Sequence[str], viewpoint: Viewpoint | None) -> list[Ranking]:
        if viewpoint:
            _say_once("The paper's models take no viewpoint; it is ignored.")
        starts = range(0, len(sentences), SENTENCES_AT_ONCE)
        logits = torch.cat([self._logits(sentences[start : start + SENTENCES_AT_ONCE]) for start in starts])
        probabilities = logits.double().masked_fill(~self.choosable, -torch.inf).softmax(1).numpy()
        return [Ranking(pooled(row, self.same), frames=self.frames) for row in probabilities]

    @torch.no_grad()
    def _logits(self, sentences: Sequence[str]) -> Float[Tensor, "sentences proposals"]:
        network, words = self.model.network, self.model.words
        if not words:
            raise InputError(
                f"{self.model.folder}: a detector alone lists objects but cannot read a sentence; "
                "train a model from it with 'cross3dvg train paper --start-from'"
            )
        reading = network.language(*words.look_up([tokenize(sentence) for sentence in sentences]))
        views = self._views(sentences, reading) if network.architecture.uses_frames else None
        return network.localiser(self.context, [len(sentences)], reading, views)[0]

    def _views(self, sentences: Sequence[str], reading: Reading) -> Float[Tensor, "sentences proposals width"]:
        vectors = torch.tensor(self.features["frame_vectors"]).float()
        weighting = self.model.architecture.frame_weighting
        if weighting == "none" or not vectors.numel():
            return pool_frames(vectors, None).expand(len(sentences), -1, -1)
        if weighting == "object-name":
            # Training knows the target's name. Here there is only the sentence, so its predicted class stands in.
            sentences = [photo_prompt(self.model.network.class_names[row.argmax()]) for row in reading.class_logits]
        return pool_frames(vectors, torch.as_tensor(self.model.encoder.embed_texts(sentences)))
