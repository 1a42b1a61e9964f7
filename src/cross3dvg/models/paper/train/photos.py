"""The image-text vectors of a corpus's frames and descriptions, computed before training."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor

from cross3dvg.datasets.descriptions import Description
from cross3dvg.errors import InputError
from cross3dvg.models.paper.architecture import Architecture
from cross3dvg.models.paper.encoder import ImageTextEncoder
from cross3dvg.models.paper.train.augmentation import Distortion
from cross3dvg.models.paper.train.corpus import Chunk, Corpus
from cross3dvg.models.paper.views import cameras_of, choose_frames, photo_prompt, usable
from cross3dvg.progress import log, track


class ScenePhotos(NamedTuple):
    cameras: Float[Tensor, "frames 2 3"]
    vectors: Float[Tensor, "frames width"]
    texts: Float[Tensor, "sentences width"] | None
    undoing: Float[Tensor, "4 3"]
    """From the augmented scan back to the cameras' coordinates."""

    def chosen_for(
        self, centers: Float[Tensor, "proposals 3"], architecture: Architecture
    ) -> Int[Tensor, "proposals chosen"]:
        restored = centers.detach().double() @ self.undoing[:3] + self.undoing[3]
        return choose_frames(restored, self.cameras, architecture.frames, architecture.frame_cosine)


class Photos:
    def __init__(self, corpus: Corpus, architecture: Architecture) -> None:
        self.corpus, self.weighting = corpus, architecture.frame_weighting
        bare = [scan_id for scan_id in corpus.descriptions if not corpus.prepared.frames_path(scan_id).is_dir()]
        if len(bare) == len(corpus.descriptions):
            raise InputError(f"{corpus.prepared.folder}: the multi-view model needs frames, and these scans have none")
        if bare:
            log.warning("%d scans have no frames, such as %s", len(bare), bare[0])
        encoder = ImageTextEncoder(architecture.encoder)
        self.encoder_name, self.width = encoder.name, encoder.width
        self.frames: dict[str, tuple[Tensor, Tensor]] = {}
        self.texts: dict[str, Tensor] = {}
        for scan_id in track(corpus.descriptions, "Encoding frames and descriptions"):
            frames = usable(corpus.prepared.frames(scan_id))
            vectors = encoder.embed_frames(frames) if frames else np.zeros((0, self.width), np.float32)
            self.frames[scan_id] = cameras_of(frames), torch.as_tensor(vectors)
            prompts = sorted({self._prompt(description) for description in corpus.descriptions[scan_id]})
            if self.weighting != "none":
                self.texts.update(zip(prompts, torch.as_tensor(encoder.embed_texts(prompts, keep=True)), strict=True))

    def of_chunk(self, chunk: Chunk, distortion: Distortion) -> ScenePhotos:
        texts = torch.stack([self.texts[self._prompt(description)] for description in chunk]) if self.texts else None
        return ScenePhotos(*self.frames[chunk[0].scan_id], texts, torch.from_numpy(distortion.undoing()))

    def _prompt(self, description: Description) -> str:
        if self.weighting != "object-name":
            return description.text
        table = self.corpus.tables[description.scan_id]
        return photo_prompt(table.labels[table.ids.index(description.object_id)])
