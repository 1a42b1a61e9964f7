"""From chunks of descriptions to the tensors of one pass through the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cross3dvg.datasets.classes import ClassSet
from cross3dvg.models.paper.glove import WordVectors
from cross3dvg.models.paper.network.pointnet import Cloud
from cross3dvg.models.paper.train.augmentation import disturb_sentences
from cross3dvg.models.paper.train.corpus import Chunk, Corpus
from cross3dvg.models.paper.train.photos import Photos, ScenePhotos
from cross3dvg.models.paper.train.scenes import CachedScenes, Scenes, SceneView, voters
from cross3dvg.models.paper.train.settings import PaperTraining
from cross3dvg.objects.tables import STRUCTURE


class TrueBoxes(NamedTuple):
    bounds: Float[Tensor, "scenes boxes 6"]
    classes: Int[Tensor, "scenes boxes"]
    is_real: Bool[Tensor, "scenes boxes"]
    """False on padding."""


class Sentences(NamedTuple):
    """Listed scene by scene, `counts` of each."""

    counts: list[int]
    vectors: Float[Tensor, "sentences tokens width"]
    lengths: Int[Tensor, " sentences"]
    target_bounds: Float[Tensor, "sentences 6"]
    target_classes: Int[Tensor, " sentences"]


class Batch(NamedTuple):
    cloud: Cloud
    """Points; or seeds, where the backbone is frozen."""
    votes: Float[Tensor, "scenes points 3"]
    voters: Bool[Tensor, "scenes points"]
    boxes: TrueBoxes
    sentences: Sentences | None
    photos: list[ScenePhotos]
    paste: bool
    """Whether the localiser pastes objects between the scenes."""


@dataclass(frozen=True, eq=False)
class Batches:
    settings: PaperTraining
    corpus: Corpus
    classes: ClassSet
    scenes: Scenes | CachedScenes
    words: WordVectors | None
    photos: Photos | None

    def draw(self, chunks: Sequence[Chunk], rng: np.random.Generator) -> Batch:
        views = [self.scenes.draw(chunk[0].scan_id, rng) for chunk in chunks]
        scenes = list(zip(chunks, views, strict=True))
        masks = [voters(view, self.corpus.tables[chunk[0].scan_id], self.classes) for chunk, view in scenes]
        boxes = zip(*(self._boxes(*scene) for scene in scenes), strict=True)
        return Batch(
            Cloud(_stack([view.positions for view in views]), _stack([view.features for view in views])),
            _stack([view.votes for view in views]),
            _stack(masks).bool(),
            TrueBoxes(*(pad_sequence(list(column), batch_first=True) for column in boxes)),
            self._sentences(scenes, self.words, rng) if self.words else None,
            [self.photos.of_chunk(chunk, view.distortion) for chunk, view in scenes] if self.photos else [],
            paste=self.settings.uses_attention and bool(rng.random() < 0.5),
        )

    def _boxes(self, chunk: Chunk, view: SceneView) -> tuple[Tensor, Tensor, Tensor]:
        """The paper's class sets detect wall, floor and ceiling as "others"; ScanRefer's 18 classes leave them out."""
        table = self.corpus.tables[chunk[0].scan_id]
        if self.classes.name == "18":
            targets = {description.object_id for description in chunk}
            objects = enumerate(zip(table.ids, table.labels, strict=True))
            table = table.take([row for row, (key, label) in objects if label not in STRUCTURE or key in targets])
        bounds = torch.from_numpy(view.distortion.of_bounds(table.bounds)).float()
        return bounds, self._classes(table.labels), torch.ones(len(table), dtype=torch.bool)

    def _sentences(
        self, scenes: list[tuple[Chunk, SceneView]], words: WordVectors, rng: np.random.Generator
    ) -> Sentences:
        labels: list[str] = []
        bounds: list[np.ndarray] = []
        for chunk, view in scenes:
            table = self.corpus.tables[chunk[0].scan_id]
            targets = table.take([table.ids.index(description.object_id) for description in chunk])
            labels += targets.labels
            bounds += list(view.distortion.of_bounds(targets.bounds))
        tokens: Sequence[Sequence[str]] = [description.tokens for chunk, _ in scenes for description in chunk]
        if self.settings.uses_attention and self.settings.augment_words:
            tokens = disturb_sentences(tokens, labels, rng)
        counts = [len(chunk) for chunk, _ in scenes]
        return Sentences(counts, *words.look_up(tokens), _stack(bounds), self._classes(labels))

    def _classes(self, labels: Sequence[str]) -> Int[Tensor, " labels"]:
        return torch.tensor([self.classes.index(label) for label in labels])


def _stack(arrays: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(arrays)).float()
